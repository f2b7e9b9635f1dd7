package charts

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"io"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// Check loads the release's chart, and returns its name and version.
func Check(dir contract.Dir, r spec.Release) (string, error) {
	c, err := Load(dir, r)
	return Name(c), err
}

// Load is called for each use, since Helm changes the chart it is given.
func Load(dir contract.Dir, r spec.Release) (*chart.Chart, error) {
	c, err := loader.Load(dir.Path(r.Chart))
	if err != nil {
		return nil, err
	}
	if c.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which can't be installed", c.Name())
	}
	if err := action.CheckDependencies(c, c.Metadata.Dependencies); err != nil {
		return nil, fmt.Errorf("%w (helm dependency build fetches them)", err)
	}
	return c, nil
}

// Name returns NAME-VERSION, or nothing for a nil chart.
func Name(c *chart.Chart) string {
	if c == nil || c.Metadata == nil {
		return ""
	}
	return c.Name() + "-" + c.Metadata.Version
}

// Digest identifies what a revision was rendered from.
func Digest(c *chart.Chart, config map[string]any, kubernetes string) string {
	h := hashOf(c.Raw)                    // these include the subcharts
	_ = json.NewEncoder(h).Encode(config) // it was decoded from JSON
	_, _ = io.WriteString(h, kubernetes)
	return hex.EncodeToString(h.Sum(nil))
}

func hashOf(files []*chart.File) hash.Hash {
	h := sha256.New()
	for _, file := range files {
		_, _ = fmt.Fprintf(h, "%q %d\n%s", file.Name, len(file.Data), file.Data)
	}
	return h
}

// Describe returns what a release's local chart says of itself, or nothing if it can't be loaded.
func Describe(dir contract.Dir, r spec.Release) spec.ChartVersion {
	loaded, _ := Load(dir, r)
	return VersionOf(loaded)
}

// VersionOf is empty for a nil chart.
func VersionOf(c *chart.Chart) spec.ChartVersion {
	if c == nil || c.Metadata == nil {
		return spec.ChartVersion{}
	}
	return spec.ChartVersion{Chart: c.Name(), Version: c.Metadata.Version, AppVersion: c.AppVersion(), KubeVersion: c.Metadata.KubeVersion}
}
