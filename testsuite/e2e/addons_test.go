package e2e

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

const (
	certManager = "mirror.example.invalid:5000/jetstack/cert-manager-controller"
	// moveControlPlane stands for a step that would. It only notes that it has started, and fails.
	moveControlPlane = "{name: control-plane, run: {exec: [sh, -c, 'echo yes >moved; false']}}"
)

// deployImage is as from plain manifests.
func (s *scene) deployImage(name, image string) {
	s.t.Helper()
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "default", Name: name, Replicas: 1, Change: func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Containers[0].Image = image
	}}))
}

func TestAReleasesBoundsBlockUnlessAnEarlierStepLiftsThem(t *testing.T) {
	s := newSceneAt(t, lab.Old, workers(1)...)
	chart, template := s.read("charts/metrics/Chart.yaml"), s.read("charts/metrics/templates/deployment.yaml")
	s.write("charts/metrics/Chart.yaml", chart+"kubeVersion: <1.34.0-0\n")
	s.write("charts/metrics/templates/deployment.yaml", strings.Replace(template, "example.invalid/metrics", certManager, 1))
	s.must(s.InstallRelease(s.ctx, platform, "metrics", s.path("charts/metrics"), "tag=v1.18.2"))
	const byImage, byChart = "addon-unsupported add-on platform/cert-manager", "addon-unsupported release platform/metrics"
	to := func(tag string) string { return helmStep(release("metrics", "values: {tag: "+tag+"}")) }

	wantText(t, s.wantFindings(2, s.upgrade(moveControlPlane), byImage, byChart),
		`has kubeVersion "<1.34.0-0", and step control-plane takes the control plane to 1.34`, "The least version is 1.19 for 1.34")
	s.wantFindings(0, s.upgradeWith("waive: ["+byImage+", "+byChart+"]", moveControlPlane), byImage, byChart)
	s.wantFindings(2, s.upgrade(to("v1.19.1"), moveControlPlane), byChart)

	s.write("charts/metrics/Chart.yaml", chart+"kubeVersion: <1.36.0-0\n")
	s.wantFindings(0, s.upgrade(to("v1.19.1"), moveControlPlane))
	s.wantFindings(2, s.upgrade(to("v1.18.3"), moveControlPlane), byImage)
	s.wantFindings(2, s.upgrade(moveControlPlane, to("v1.19.1")), byImage, byChart)

	hops := s.write("hops.yaml", "{apiVersion: refit/v1, kind: Upgrade, cluster: "+s.name+", version: v1.36.0, steps: [{eachMinor: {steps: [{"+to("v1.19.1")+"}, "+moveControlPlane+"]}}]}")
	wantText(t, s.wantFindings(2, hops, byImage, byChart), "cert-manager 1.19.1 (Deployment platform/metrics) supports Kubernetes only up to 1.35", "1.21 for 1.36")

	s.write("rows.yaml", "addons: [{name: cert-manager, versions: [{version: 1.30, min: 1.34}]}]")
	wantText(t, s.wantFindings(2, s.upgradeWith("addons: [rows.yaml]", to("v1.30.0"), moveControlPlane), "addon-too-new add-on platform/cert-manager"),
		"needs Kubernetes 1.34 or later, and step helm installs it on 1.33")
}

func TestAddonsFromPlainManifestsAndAUsersRows(t *testing.T) {
	s := newSceneAt(t, lab.Old, workers(1)...)
	s.deployImage("certs", certManager+":v1.18.2-eksbuild.1")
	s.deployImage("flux", "example.invalid/fluxcd/source-controller:v1.6.2")
	s.deployImage("argo", "example.invalid/argoproj/argocd:latest")
	s.deployImage("billing", "example.invalid/acme/billing:4.2.0")
	const certs, flux, unknown = "addon-unsupported add-on default/cert-manager", "addon-untested add-on default/flux", "addon-support-unknown add-ons"

	file := s.upgrade(moveControlPlane)
	wantText(t, s.wantFindings(2, file, certs, unknown, flux),
		"cert-manager 1.18.2 (Deployment default/certs) supports Kubernetes only up to 1.33",
		"flux 2.6 (Deployment default/flux) is tested only up to Kubernetes 1.33", "2.7 for 1.34", "argo-cd in Deployment default/argo has an image with no version")

	own := s.upgradeWith("addons: [rows.yaml]", moveControlPlane)
	const rows = "addons:\n  - {name: cert-manager, versions: [{version: 1.18, max: 1.34}]}\n  - {name: billing, images: [acme/billing], versions: [{version: 4.2, max: 1.33}, {version: 5.0, max: 1.35}]}\n"
	s.write("rows.yaml", rows)
	wantText(t, s.wantFindings(2, own, "addon-unsupported add-on default/billing", unknown, flux), "5.0 for 1.34", "See rows.yaml")
	s.write("rows.yaml", strings.Replace(rows, "max: 1.33", "maximum: 1.33", 1))
	wantText(t, s.wantFindings(2, own, "addons-file-unusable file rows.yaml"), `line 3: "maximum" is not a field here`)

	// Credentials that may read only the nodes.
	s.tool("kubectl", "create", "clusterrole", "node-reader", "--verb=get,list", "--resource=nodes,leases,namespaces")
	s.tool("kubectl", "create", "clusterrolebinding", "node-reader", "--clusterrole=node-reader", "--user=node-reader")
	limited := s.write("limited.kubeconfig", strings.ReplaceAll(s.tool("kubectl", "config", "view", "--raw"), "\n  user:\n", "\n  user:\n    as: node-reader\n"))
	wantText(t, s.findingsOf(0, file, "--kubeconfig", limited)["add-ons"], "warning addons-not-checked")

	// A step that names the add-on is trusted to upgrade it, until the control plane's turn comes.
	const idle = "{name: cert-manager, run: {exec: ['true']}}"
	wantText(t, s.wantFindings(0, s.upgrade(idle, moveControlPlane), unknown, certs, flux), "Nothing is wrong if step cert-manager upgrades it")
	s.serve()
	s.run(2, s.upgrade(moveControlPlane)).wantOutput("addon-unsupported")
	s.run(1, s.upgrade(idle, moveControlPlane)).wantOutput("the step was not started", "supports Kubernetes only up to 1.33")
	wantEqual(t, "what the control plane's step wrote", s.read("moved"), "")

	working := s.upgrade("run: {exec: [kubectl, set, image, -n, default, deployment/certs, '*="+certManager+":v1.19.1']}", moveControlPlane)
	s.run(1, working)
	wantEqual(t, "what the control plane's step wrote", s.read("moved"), "yes\n")
}
