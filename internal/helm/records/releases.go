package records

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/kube"
)

// A Secret holds 1 MiB, which no real release unpacks to this.
const maxRecord = 64 << 20

// Stored is a release as its records have it.
type Stored struct {
	Namespace, Name string
	// Revisions has the newest one, and then the one that a rollback would use, if that is another.
	Revisions []StoredRevision
}

// StoredRevision is what preflight needs of one record.
type StoredRevision struct {
	Number  int
	Objects []manifest.Object
	// Chart, ChartVersion and KubeVersion are from the chart's own metadata.
	Chart, ChartVersion, KubeVersion string
	// ApplyMethod is set only by Helm 4: "ssa" for server-side apply, or "csa".
	ApplyMethod string
	// Unreadable is true for a record that can't be decoded.
	Unreadable bool
}

// ReadReleases reads one release, or with no namespace and name, all but those in except, as NAMESPACE/NAME.
// It doesn't use Helm's storage, which drops Helm 4's fields, and loads every revision at once.
func ReadReleases(ctx context.Context, c *kube.Cluster, namespace, name string, except ...string) ([]Stored, error) {
	options := metav1.ListOptions{LabelSelector: "owner=helm,status!=superseded", Limit: 50}
	if name != "" {
		options.LabelSelector += ",name=" + name
	}
	found := map[string]*partlyRead{}
	err := eachRecord(ctx, c, namespace, name, options, func(secret *corev1.Secret) {
		key := secret.Namespace + "/" + secret.Labels["name"]
		if slices.Contains(except, key) {
			return
		}
		if found[key] == nil {
			found[key] = &partlyRead{Stored: Stored{Namespace: secret.Namespace, Name: secret.Labels["name"]}}
		}
		found[key].add(secret)
	})
	if err != nil {
		return nil, fmt.Errorf("listing Helm's records: %w", err)
	}
	var all []Stored
	for _, key := range slices.Sorted(maps.Keys(found)) {
		s := found[key]
		if s.newest.Number == 0 || s.uninstalled {
			continue
		}
		s.Revisions = []StoredRevision{s.newest}
		if s.good.Number > 0 && s.good.Number != s.newest.Number {
			s.Revisions = append(s.Revisions, s.good)
		}
		all = append(all, s.Stored)
	}
	return all, nil
}

type partlyRead struct {
	Stored
	newest, good StoredRevision
	uninstalled  bool
}

func (s *partlyRead) add(secret *corev1.Secret) {
	number, _ := strconv.Atoi(secret.Labels["version"]) // without one it is not Helm's
	status := release.Status(secret.Labels["status"])
	newest, good := number > s.newest.Number, status == release.StatusDeployed && number > s.good.Number
	if !newest && !good {
		return
	}
	r, err := decodeRecord(secret.Data["release"])
	r.Number, r.Unreadable = number, err != nil
	if newest {
		s.newest, s.uninstalled = r, status == release.StatusUninstalled
	}
	if good {
		s.good = r
	}
}

func decodeRecord(data []byte) (StoredRevision, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, data)
	if err != nil {
		return StoredRevision{}, err
	}
	var plain io.Reader = bytes.NewReader(data)
	if unpacked, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		plain = unpacked
	}
	var record struct {
		Manifest string
		Chart    struct {
			Metadata struct{ Name, Version, KubeVersion string }
		}
		Hooks       []*release.Hook
		ApplyMethod string `json:"apply_method"`
	}
	err = json.NewDecoder(io.LimitReader(plain, maxRecord)).Decode(&record)
	return StoredRevision{
		Objects: manifest.ObjectsAndHooks(record.Manifest, record.Hooks), ApplyMethod: record.ApplyMethod,
		Chart: record.Chart.Metadata.Name, ChartVersion: record.Chart.Metadata.Version, KubeVersion: record.Chart.Metadata.KubeVersion,
	}, err
}
