package e2e

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	platform = "platform"
	// newTag is a release's fields for a change that works; neverReady for one that doesn't.
	newTag     = `values: {tag: "2.0"}`
	neverReady = `values: {tag: "2.0", nodeSelector: {no-such: node}}`
)

// install installs releases from the example's charts of the same names, at tag 1.0.
func (s *scene) install(names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.must(s.InstallRelease(s.ctx, platform, name, s.path("charts/"+name)))
	}
}

func release(name, fields string) string {
	return fmt.Sprintf("{name: %s, namespace: %s, chart: ./charts/%[1]s, %[3]s}", name, platform, fields)
}

func helmStep(releases ...string) string {
	return "helm: {releases: [" + strings.Join(releases, ", ") + "]}"
}

// helmRecords returns the revisions of one release, or with "" of all.
func (s *scene) helmRecords(name string) []corev1.Secret {
	s.t.Helper()
	selector := "owner=helm"
	if name != "" {
		selector += ",name=" + name
	}
	list, err := s.Client.CoreV1().Secrets("").List(s.ctx, metav1.ListOptions{LabelSelector: selector})
	s.must(err)
	return list.Items
}

func (s *scene) wantRevisions(name string, want int) {
	s.t.Helper()
	wantEqual(s.t, "the revisions of "+name, len(s.helmRecords(name)), want)
}

func (s *scene) helmGet(what, name string, flags ...string) string {
	s.t.Helper()
	out, err := s.Helm(s.ctx, append([]string{"get", what, name, "--namespace", platform}, flags...)...)
	s.must(err)
	return out
}

func (s *scene) podSpec(name string) corev1.PodSpec {
	s.t.Helper()
	deployment, err := s.Client.AppsV1().Deployments(platform).Get(s.ctx, name, metav1.GetOptions{})
	s.must(err)
	return deployment.Spec.Template.Spec
}

func (s *scene) tag(name string) string {
	s.t.Helper()
	_, tag, _ := strings.Cut(s.podSpec(name).Containers[0].Image, ":")
	return tag
}

// awaitNewTag waits until the run has written a release's new manifest.
func (p *process) awaitNewTag(name string) {
	p.s.t.Helper()
	p.await("the upgrade of "+name, func() error { return unless(p.s.tag(name) == "2.0", "it has its old tag") })
}

// wantRolledBack wants each release deployed as it was installed, in Helm's records and live.
func (s *scene) wantRolledBack(names ...string) {
	s.t.Helper()
	for _, name := range names {
		records := s.helmRecords(name)
		wantEqual(s.t, "the status of "+name, records[len(records)-1].Labels["status"], "deployed")
		wantEqual(s.t, "the manifest of "+name, s.helmGet("manifest", name), s.helmGet("manifest", name, "--revision=1"))
		wantEqual(s.t, "the live tag of "+name, s.tag(name), "1.0")
		wantEqual(s.t, "the live nodeSelector of "+name, s.podSpec(name).NodeSelector, nil)
	}
}
