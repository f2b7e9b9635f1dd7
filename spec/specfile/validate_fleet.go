package specfile

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/spec"
)

const (
	maxFleetClusters = 1000
	maxWaves         = 50
	maxConcurrent    = 100
	maxWaveSoak      = spec.Duration(30 * 24 * time.Hour)
	// maxFleetBytes leaves room for a fleet's progress in the same Temporal payload.
	maxFleetBytes = 512 << 10
	// maxSoakBytes bounds a wave's soak, which starts a workflow with a copy of the upgrade for each cluster at once.
	maxSoakBytes = 16 << 20
)

func (d *decoder) validateFleet(f spec.Fleet) {
	d.validateHeader("apiVersion", f.APIVersion, spec.APIVersion)
	d.validateHeader("kind", f.Kind, spec.KindFleet)
	if f.Name == "" {
		d.invalid("name", "missing; name the fleet, such as autumn")
	} else if len(validation.IsDNS1123Label(f.Name)) > 0 {
		d.invalid("name", "%s is not a valid fleet name; %s", excerpt.Quoted(f.Name), labelRule)
	}
	d.validateTemplate()
	if len(f.Waves) == 0 {
		d.invalid("waves", "missing; list at least one wave, with its name and its clusters")
	}
	waves, clusters := map[string]string{}, map[string]string{}
	for i, wave := range f.Waves {
		path := item("waves", i)
		d.validateWave(wave, path, waves)
		for j, cluster := range wave.Clusters {
			if len(clusters) == maxFleetClusters {
				d.invalid(item(path+".clusters", j), "is one too many, since a fleet has at most %d clusters; split it into several", maxFleetClusters)
				return
			}
			d.validateFleetCluster(cluster, item(path+".clusters", j), clusters)
		}
	}
}

func (d *decoder) validateTemplate() {
	switch {
	case d.template == nil:
		d.invalid("upgrade", "missing; write the upgrade that each cluster gets, with its steps")
	case d.template.kind != mapNode:
		d.invalid("upgrade", "found %s; write the upgrade's own fields here, such as version and steps", d.template.describe())
	default:
		for _, e := range d.template.entries {
			if slices.Contains([]string{"apiVersion", "kind", "cluster"}, e.key) {
				d.reject(e.line, child("upgrade", e.key), "is set by the fleet; remove it")
			}
		}
	}
}

func (d *decoder) validateWave(wave spec.Wave, path string, named map[string]string) {
	if wave.Name == "" {
		d.invalid(path+".name", "missing; name the wave, such as staging")
	} else {
		d.validateName("wave", wave.Name, path, named)
	}
	if len(wave.Clusters) == 0 {
		d.invalid(path+".clusters", "is empty; list the wave's clusters, or remove the wave")
	}
	if wave.MaxConcurrent > maxConcurrent {
		d.invalid(path+".maxConcurrent", "is %d, and the limit is %d; lower it", wave.MaxConcurrent, maxConcurrent)
	}
	if wave.Soak > maxWaveSoak {
		d.invalid(path+".soak", "is %s, and the limit is %s; shorten it", wave.Soak, maxWaveSoak)
	}
}

// validateFleetCluster adds the cluster's path to named, under its name.
func (d *decoder) validateFleetCluster(cluster spec.FleetCluster, path string, named map[string]string) {
	d.validateClusterName(cluster.Name, path+".name")
	if first, twice := named[cluster.Name]; twice && cluster.Name != "" {
		d.invalid(path, "%s is also %s, on line %d; name each cluster once", excerpt.Quoted(cluster.Name), first, d.lines[first])
	} else {
		named[cluster.Name] = path
	}
	if strings.Contains(cluster.Name, opening) {
		d.invalid(path+".name", "can't hold %s; give the context another name", opening)
	}
	if d.template == nil || d.template.kind != mapNode || len(cluster.Params) == 0 {
		return
	}
	declared := declaredParams(d.template)
	for _, name := range slices.Sorted(maps.Keys(cluster.Params)) {
		switch at, near := child(path+".params", name), nearest(name, declared); {
		case strings.Contains(cluster.Params[name], opening):
			d.invalid(at, "a param's value can't hold %s; write the expression where the param is used", opening)
		case slices.Contains(declared, name):
		case near != "":
			d.invalid(at, "unknown param; did you mean %q?", near)
		default:
			d.invalid(at, "unknown param; add it under upgrade.params, with the value that the other clusters get")
		}
	}
}

func declaredParams(template *node) (names []string) {
	for _, section := range template.entries {
		if section.key == "params" {
			for _, param := range section.value.entries {
				names = append(names, param.key)
			}
		}
	}
	return names
}

func (d *decoder) validateFleetSize(f spec.Fleet) {
	if encoded, _ := EncodeFleet(f); len(encoded) > maxFleetBytes { // what has been decoded can be encoded
		d.invalid("", "the fleet takes %d bytes as JSON, and the limit is %d KiB; %s", len(encoded), maxFleetBytes>>10, shrink)
	}
	for i, wave := range f.Waves {
		if size := len(f.Upgrade.RawMessage); wave.Soak > 0 && size*len(wave.Clusters) > maxSoakBytes {
			d.invalid(item("waves", i)+".soak", "is for %d clusters and an upgrade of %d bytes, which together pass the limit of %d MiB; split the wave, or %s",
				len(wave.Clusters), size, maxSoakBytes>>20, shrink)
		}
	}
}
