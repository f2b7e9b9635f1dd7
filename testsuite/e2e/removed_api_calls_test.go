package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

func flowSchema(version, name string) string {
	return fmt.Sprintf("{apiVersion: flowcontrol.apiserver.k8s.io/%s, kind: FlowSchema, metadata: {name: %s}, spec: {priorityLevelConfiguration: {name: catch-all}}}\n", version, name)
}

func TestPlanNamesWhoUsesAnAPIThatAHopRemoves(t *testing.T) {
	s := newSceneBehind(t, lab.Oldest)
	const (
		schemas = "/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas"
		called  = "removed-api-called API flowcontrol.apiserver.k8s.io/v1beta3/flowschemas"
		young   = "api-calls-not-checked the API server's metrics"
	)
	hop := func(version string) string {
		return fmt.Sprintf("{name: to-%s, version: %s, run: {exec: [\"true\"]}}", strings.Split(version, ".")[1], version)
	}
	hops := []string{hop(lab.Older), hop(lab.Old), hop(lab.New)}
	file := s.upgrade(hops...)

	// Neither the control plane nor refit calls the API, even for a release that has it.
	s.write("charts/flows/Chart.yaml", "{apiVersion: v2, name: flows, version: 1.0.0}")
	s.write("charts/flows/templates/kept.yaml", flowSchema("v1beta3", "kept"))
	s.write("charts/flows/templates/dropped.yaml", flowSchema("v1beta3", "dropped"))
	s.write("charts/flows/templates/settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: flows}}")
	s.install("flows")
	s.must(s.RestartControlPlane(s.ctx, lab.Oldest))
	mended := s.upgrade(append([]string{helmStep(release("flows", ""))}, hops...)...)
	s.refit(2, "plan", mended).wantOutput("release-uses-removed-api", "no object changes")
	// The plan still finds what has drifted beside such an object, and whose it is.
	s.tool("kubectl", "delete", "configmap", "flows", "--namespace", platform)
	s.refit(2, "plan", mended).wantOutput("ConfigMap flows", "FlowSchema kept: it was not tried")
	s.write("charts/flows/templates/added.yaml", flowSchema("v1beta3", "catch-all"))
	s.refit(2, "plan", mended).wantOutput("FlowSchema catch-all: it exists and lacks this release's label")
	s.write("charts/flows/templates/added.yaml", flowSchema("v1", "added"))
	s.write("charts/flows/templates/kept.yaml", flowSchema("v1", "kept"))
	s.write("charts/flows/templates/dropped.yaml", "")
	wantText(t, s.wantFindings(0, mended, young), "started less than an hour ago")
	wantEqual(t, "the metrics of v1beta3", regexp.MustCompile(`.*version="v1beta3".*`).FindString(s.tool("kubectl", "get", "--raw", "/metrics")), "")
	s.tool("kubectl", "delete", "secrets", "--namespace", platform, "--selector=owner=helm")

	// A recent write blocks. An old one doesn't, and nor does a scanner's list.
	s.tool("kubectl", "get", "--raw", schemas)
	s.tool("kubectl", "apply", "--server-side", "--field-manager=tuner", "-f", s.write("tuned.yaml", flowSchema("v1beta3", "tuned")))
	wantText(t, s.wantFindings(2, file, called, young), "1.32 removes it, in step to-32", `"tuner" (tuned, last at`, "1 APPLY", "1 LIST", "to flowcontrol.apiserver.k8s.io/v1.")
	s.tool("kubectl", "patch", "flowschema/tuned", "--type=merge", `--patch={"metadata": {"managedFields": [{"manager": "tuner", "operation": "Apply", "time": "2024-01-01T00:00:00Z",
 "apiVersion": "flowcontrol.apiserver.k8s.io/v1beta3", "fieldsType": "FieldsV1", "fieldsV1": {"f:spec": {"f:matchingPrecedence": {}}}}]}}`)
	wantText(t, s.wantFindings(0, file, young, called), "Nothing shows that this goes on", "last at 2024-01-01")

	// A manifest that is applied again in the stable version is no longer named.
	s.tool("kubectl", "apply", "-f", s.write("manual.yaml", flowSchema("v1beta3", "manual")))
	wantText(t, s.wantFindings(2, file, called, young), `"kubectl-client-side-apply" (manual`)
	s.tool("kubectl", "apply", "-f", s.write("manual.yaml", flowSchema("v1", "manual")))
	wantNoText(t, s.wantFindings(0, file, young, called), "manual")

	watch, err := s.Client.FlowcontrolV1beta3().FlowSchemas().Watch(s.ctx, metav1.ListOptions{})
	s.must(err)
	defer watch.Stop()
	s.tool("kubectl", "create", "-f", s.write("lease.yaml", `{apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {renewTime: "`+metav1.NowMicro().UTC().Format(metav1.RFC3339Micro)+`"},
 metadata: {name: apiserver-other, namespace: kube-system, labels: {apiserver.kubernetes.io/identity: kube-apiserver}}}`))
	wantText(t, s.wantFindings(2, file, called, young), "Open watches: 1.", "only one of the 2 API servers")
}
