package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	helmrelease "helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/upgrader"
)

// account makes a service account with these RBAC rules, and returns its kubeconfig.
func (s *scene) account(name, rules string) string {
	s.t.Helper()
	s.tool("kubectl", "apply", "-f", s.write(name+".yaml", fmt.Sprintf(`---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s, namespace: default}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}, rules: [%[2]s]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: default}]}
`, name, rules)))
	config, err := clientcmd.LoadFromFile(s.Kubeconfig)
	s.must(err)
	config.AuthInfos["admin"].Token = strings.TrimSpace(s.tool("kubectl", "create", "token", name, "--namespace=default"))
	s.must(clientcmd.WriteToFile(*config, s.path(name)))
	return s.path(name)
}

const policyWebhook = `apiVersion: v1
kind: Service
metadata: {name: policy, namespace: shop}
spec: {selector: {app: policy}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
  - name: policy.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: policy, namespace: shop}}
    objectSelector: {matchLabels: {checked: "true"}}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
`

func TestOnePlanNamesEveryBlockerAndChangesNothing(t *testing.T) {
	s := newSceneAt(t, lab.Old, append(controlPlanes(1), workers(2)...)...)
	s.must(s.Audit(s.ctx, "--runtime-config=admissionregistration.k8s.io/v1beta1=true"))
	const everything, metrics = `{apiGroups: ["*"], resources: ["*"], verbs: `, `, {nonResourceURLs: [/metrics], verbs: [get]}`
	planner, reader := s.account("planner", everything+`["*"]}`+metrics), s.account("reader", everything+"[get, list, watch]}")
	plan := func(code int, file, kubeconfig string) (ids []string) {
		t.Helper()
		for _, f := range decode[spec.Plan](s.refit(code, "plan", file, "--kubeconfig", kubeconfig, "--output=json")).Findings {
			if f.Object == "" || f.Message == "" || f.Remedy == "" {
				t.Errorf("an incomplete finding: %+v", f)
			}
			if code == 0 || f.Severity == spec.SeverityBlocker {
				ids = append(ids, f.ID+map[bool]string{true: "?"}[f.NotChecked])
			}
		}
		return slices.Compact(ids)
	}
	s.install("ingress", "metrics")
	s.shopApp("cart", 3, 2, nil)
	healthy := s.upgrade(rollNodes, helmStep(release("ingress", newTag)))
	wantEqual(t, "the findings on a healthy cluster", plan(0, healthy, planner), nil)
	wantEqual(t, "those of a reader", plan(0, healthy, reader), []string{"api-calls-not-checked?", "rights-missing"})

	s.shopApp("ledger", 2, 2, nil)
	s.shopApp("cache", 1, 0, mounting(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}))
	s.shopApp("batch", 1, 0, annotated("karpenter.sh/do-not-disrupt", "true"))
	s.shopApp("policy", 1, 0, nil)
	s.barePod("debug", "worker-1")
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "shop", Name: "large", Replicas: 3, Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20")}}))
	s.must(s.AddNodes(s.ctx, lab.Node{Name: "ancient", Version: "v1.30.0"}, lab.Node{Name: "down", Version: "v1.36.0"}, controlPlanes(2)[1],
		lab.Node{Name: "fargate", Version: lab.Old, Labels: map[string]string{"eks.amazonaws.com/compute-type": "fargate", "auto": "yes"}}))
	for _, node := range []string{"ancient", "fargate", "master-2"} {
		s.patchNode(node, `{"spec": {"taints": [{"key": "apart", "effect": "NoSchedule"}]}}`)
	}
	s.patchNode("worker-2", `{"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}`)
	s.must(s.SetNodeReady(s.ctx, "down", false))
	s.tool("kubectl", "apply", "--server-side", "--force-conflicts", "-f", s.write("kind.yaml", upgrader.BareCRD), "-f", s.write("webhook.yaml", policyWebhook))
	s.tool("kubectl", "wait", "--for=condition=Established", "--timeout=2m", "crd/plans.upgrade.cattle.io")
	s.tool("kubectl", "apply", "-f", s.write("plan.yaml", idlePlan))
	s.tool("kubectl", "-n", "shop", "create", "poddisruptionbudget", "again", "--selector=app=cart", "--max-unavailable=1")
	s.tool("kubectl", "get", "--raw", "/apis/admissionregistration.k8s.io/v1beta1/validatingadmissionpolicies")
	s.copyRecord(1, 2, helmrelease.StatusPendingUpgrade)
	for _, name := range []string{"ingress", "metrics"} {
		s.rewriteRecord(name, 1, func(r *helmrelease.Release) {
			r.Manifest += "\n---\n{apiVersion: admissionregistration.k8s.io/v1beta1, kind: ValidatingAdmissionPolicy, metadata: {name: rules}}\n"
		})
	}
	seeded := s.write("seeded.yaml", strings.Replace(s.read("upgrade-1.yaml"), "steps:\n", `steps:
  - nodes: {selector: kubernetes.io/hostname=worker-1, upgrade: {exec: [./missing.sh]}}
    version: 1.34
  - nodes: {drain: {emptyDir: refuse}, groupBy: nothing, upgrade: {exec: [./node.sh]}}
  - terraform: {dir: nowhere}
  - helm: {releases: [{name: absent, namespace: platform, chart: ./nowhere, valuesFiles: [nowhere.yaml]}]}
`, 1))
	s.write("seeded.yaml", strings.Replace(s.read("seeded.yaml"), lab.New, "v1.35.0", 1))

	wantEqual(t, "the blockers", plan(2, seeded, planner), strings.Fields(`budget-allows-no-eviction budgets-overlap chart-unusable group-label-unknown
		node-do-not-disrupt node-not-ready node-not-upgraded-in-place other-owner-plan pod-do-not-disrupt pod-with-emptydir pod-without-controller
		program-missing quorum-at-risk release-blocked-by-removed-api release-missing release-pending release-uses-removed-api removed-api-called
		room-too-little skew-kubelet-too-new skew-kubelet-too-old skew-minor-skipped terraform-dir-missing values-unusable webhook-only-pod`))
	s.tool("kubectl", "delete", "-f", s.path("plan.yaml"))

	requests, err := s.Requests("system:serviceaccount:default:planner")
	s.must(err)
	asked := map[string]int{}
	for _, r := range requests {
		asked[r.Verb+" "+r.ObjectRef.Resource]++
		if !slices.Contains([]string{"get", "list", "watch"}, r.Verb) && r.ObjectRef.Resource != "selfsubjectaccessreviews" {
			t.Errorf("a plan asked to %s %s", r.Verb, r.RequestURI)
		}
	}
	if asked["list nodes"] == 0 || asked["get nodes"]+asked["get pods"] > 0 {
		t.Errorf("want lists, and no request for one node or pod: %v", asked)
	}
}

func TestAWaiverHoldsThroughTheRunAndIsReported(t *testing.T) {
	s := newScene(t, controlPlanes(2)...)
	s.serve()
	partly := s.upgradeWith("waive: [quorum-at-risk node master-1, quorum-at-risk master-2]", rollNodes)
	var found []string
	for _, f := range decode[spec.Plan](s.refit(2, "plan", partly, "--context", lab.Context, "--output=json")).Findings {
		found = append(found, fmt.Sprint(f.Severity, " ", f.ID, " ", f.Object))
	}
	wantEqual(t, "the findings", found, []string{
		"blocker quorum-at-risk node master-2", "warning waiver-unused waiver quorum-at-risk master-2", "waived quorum-at-risk node master-1",
	})

	s.run(0, s.upgradeWith("waive: [quorum-at-risk]", rollNodes))

	s.wantUpgraded("master-1", "master-2")
	s.refit(0, "report", s.name).wantOutput("Waivers", "quorum-at-risk, node master-2: Taking it down")
}
