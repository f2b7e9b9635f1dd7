package specfile

import (
	"fmt"
	"maps"

	"github.com/refit-project/refit/internal/base/secretscan"
	"github.com/refit-project/refit/spec"
)

// ClusterTemplate is a fleet's upgrade as one cluster gets it.
type ClusterTemplate struct {
	Template
	Cluster spec.FleetCluster
}

// DecodeClusterTemplates is DecodeTemplate for a fleet's file, with params as in DecodeFleet. Of clusters that
// have the same params of their own it returns the first. It objects to no secret and no empty param.
func DecodeClusterTemplates(data []byte, given map[string]string) (templates []ClusterTemplate, _ error) {
	f, d, err := readFleet(data)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for i, wave := range f.Waves {
		for j, cluster := range wave.Clusters {
			own := fmt.Sprintf("%q", cluster.Params)
			if seen[own] {
				continue
			}
			seen[own] = true
			params := map[string]string{}
			maps.Copy(params, given)
			maps.Copy(params, cluster.Params)
			inner, u, err := decodeTemplate(d.template, cluster.Name, params)
			if err != nil { // which checkUpgrade words with the fleet's own paths
				return nil, d.checkUpgrade(cluster, item(item("waves", i)+".clusters", j), given, new(secretscan.Finder))
			}
			templates = append(templates, ClusterTemplate{Template{u, inner.paramUses()}, cluster})
		}
	}
	return templates, nil
}
