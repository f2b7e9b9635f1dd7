package checker

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// A Release is a Helm release of a chart with the value "tag" and one Deployment of the release's name.
type Release struct {
	Revisions map[uint64]Revision
	// Live is the tag of the Deployment's image.
	Live string
}

// A Revision is one of Helm's records.
type Revision struct {
	Status, Tag string
	// Version is the Secret's resource version.
	Version uint64
}

func (r Revision) pending() bool { return strings.HasPrefix(r.Status, "pending") }

func (r Release) pending() bool {
	for _, revision := range r.Revisions {
		if revision.pending() {
			return true
		}
	}
	return false
}

// recorded is the tag of the newest deployed revision.
func (r Release) recorded() (tag string) {
	var newest uint64
	for n, revision := range r.Revisions {
		if revision.Status == "deployed" && n > newest {
			newest, tag = n, revision.Tag
		}
	}
	return tag
}

func readReleases(ctx context.Context, client kubernetes.Interface) (map[string]Release, error) {
	secrets, err := client.CoreV1().Secrets("").List(ctx, metav1.ListOptions{LabelSelector: "owner=helm"})
	if err != nil {
		return nil, err
	}
	deployments, err := client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	live := map[string]string{}
	for _, d := range deployments.Items {
		_, live[d.Name], _ = strings.Cut(d.Spec.Template.Spec.Containers[0].Image, ":")
	}
	releases := map[string]Release{}
	for _, secret := range secrets.Items {
		revision, err := decode(secret.Data["release"])
		if err != nil {
			return nil, fmt.Errorf("reading Secret %s: %w", secret.Name, err)
		}
		revision.Version = number(secret.ResourceVersion)
		name := secret.Labels["name"]
		if _, ok := releases[name]; !ok {
			releases[name] = Release{Revisions: map[uint64]Revision{}, Live: live[name]}
		}
		releases[name].Revisions[number(secret.Labels["version"])] = revision
	}
	return releases, nil
}

func decode(payload []byte) (Revision, error) {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(payload)))
	if err != nil {
		return Revision{}, err
	}
	var record struct {
		Info   struct{ Status string }
		Config struct{ Tag string }
	}
	err = json.NewDecoder(reader).Decode(&record)
	return Revision{Status: record.Info.Status, Tag: record.Config.Tag}, err
}
