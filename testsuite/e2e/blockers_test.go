package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	helmrelease "helm.sh/helm/v3/pkg/release"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/refit-project/refit/internal/contract"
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

// apart has the blockers that one plan can't name beside all the others: why not, and the test that meets each.
var apart = map[string]struct{ why, test string }{
	"file-invalid":                    {"nothing else is checked", "TestPlanShowsWhatEachStepWouldDo"},
	"file-not-filled-in":              {"only the rolls are checked", "TestInitThenPlanThenRun"},
	"cluster-unreachable":             {"nothing in the cluster is checked", "TestPlanShowsWhatEachStepWouldDo"},
	"cluster-named-twice":             {"only a fleet has it", "TestOnePlanChecksEveryClusterOfAFleet"},
	"source-missing":                  {"no step is checked", "TestOnePlanNamesEveryBlockerAndChangesNothing"},
	"version-downgrade":               {"skew and removed APIs need a version that is ahead", "TestOnePlanNamesEveryBlockerAndChangesNothing"},
	"downgrade-control-plane":         {"a file that takes nodes back can't take others forward", "TestADowngradeIsRefusedBeforeAnyChange"},
	"downgrade-on-server":             {"a file that takes nodes back can't take others forward", "TestADowngradeIsRefusedBeforeAnyChange"},
	"downgrade-too-far":               {"a file that takes nodes back can't take others forward", "TestADowngradeIsRefusedBeforeAnyChange"},
	"version-unreached":               {"it needs a file with only Helm steps", "TestExitZeroMeansThatTheClusterShowsIt"},
	"hop-needs-release":               {"it needs eachMinor", "TestHopsThatCannotBeMadeAreRefused"},
	"hops-impossible":                 {"it needs eachMinor", "TestHopsThatCannotBeMadeAreRefused"},
	"release-destroys":                {"it needs a release that can be upgraded", "TestAnUpgradeDeletesNoDataWithoutConsent"},
	"release-revision-unusable":       {"it needs a release with a history", "TestGoingBackToARevision"},
	"terraform-plan-failed":           {"it blocks as the first step, and node-not-ready only before any apply", "TestLaterTerraformStepsAreGuardedUpFront"},
	"volume-on-replaced-node":         {"it needs a step that removes machines", "TestAMachineTakesNoDataWithItWithoutConsent"},
	"nodes-skip-unknown":              {"it blocks only beside a node of nearly that name", "TestASkipThatMissesItsNodeIsRefused"},
	"chart-new-major":                 {"it needs a repository", "TestAnotherChartAnOlderOneOrANewMajorNeedsConsent"},
	"preset-would-fail":               {"it needs a machine to log in to", "TestKubeadmFromInitToAMendedNode"},
	"snapshot-would-fail":             {"it needs a machine to log in to", "TestPlanForeseesWhatWouldStopASnapshot"},
	"skew-template-too-new":           {"it needs a plan of kops' provider", "TestAKopsClusterWithNoGroupLabels"},
	"addon-unsupported":               {"it has a scene of its own", "TestAddonsFromPlainManifestsAndAUsersRows"},
	"addon-too-new":                   {"it needs a release that can be upgraded", "TestAReleasesBoundsBlockUnlessAnEarlierStepLiftsThem"},
	"addons-file-unusable":            {"no add-on is judged beside it", "TestAddonsFromPlainManifestsAndAUsersRows"},
	"rights-missing":                  {"it blocks only a run", "TestChartsWorkerRollsItsOwnCluster"},
	"worker-cannot-move":              {"only a worker inside the cluster finds it", "TestChartsWorkerRollsItsOwnCluster"},
	"release-runs-worker":             {"only a worker inside the cluster finds it", "TestChartsWorkerRollsItsOwnCluster"},
	"terraform-backend-unclear":       {"a checkout has had no init", "TestBackendOfTheLastInitIsNotTakenIfThereIsAChoice"},
	"terraform-workspace-unclear":     {"it takes a plan, which the other blockers prevent", "TestWorkspaceIsNeverGuessed"},
	"terraform-state-in-old-checkout": {"only a worker has old checkouts", "TestRunKeepsItsCommitThoughTheRefMovesAndWorkersChange"},
}

// coexistingBlockers goes by the page of findings, which another test keeps in step with the code.
func coexistingBlockers(t *testing.T) (ids []string) {
	t.Helper()
	page, err := os.ReadFile("../../docs/findings.md")
	lab.Must(t, err)
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z0-9-]+)` \\| blocker").FindAllStringSubmatch(string(page), -1) {
		if _, excused := apart[row[1]]; !excused {
			ids = append(ids, row[1])
		}
	}
	var tests []byte
	names, _ := filepath.Glob("*_test.go")
	for _, name := range names {
		code, err := os.ReadFile(name)
		lab.Must(t, err)
		tests = append(tests, code...)
	}
	for id, excuse := range apart {
		if !bytes.Contains(tests, []byte("func "+excuse.test+"(")) {
			t.Errorf("%s is not seeded, since %s, and %s is gone", id, excuse.why, excuse.test)
		}
	}
	return ids
}

// lockAndHold leaves the marks of another run.
func (s *scene) lockAndHold(node string) {
	s.t.Helper()
	other := contract.Owner{WorkflowID: "other", RunID: "1"}
	_, err := s.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Create(s.ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "refit-lock", Annotations: map[string]string{contract.MarkAnnotation: contract.EncodeMark(contract.LockMark{Owner: other})}},
	}, metav1.CreateOptions{})
	s.must(err)
	s.patchNode(node, fmt.Sprintf(`{"metadata": {"labels": {%q: %q}, "annotations": {%q: %q}}}`,
		contract.OwnerLabel, other.Key(), contract.MarkAnnotation, contract.EncodeMark(contract.NodeMark{Owner: other, Held: true})))
}

const seededSteps = `source: {git: %s, ref: main}
steps:
  - nodes: {selector: kubernetes.io/hostname=worker-1, upgrade: {exec: [./missing.sh]}}
    version: 1.34
  - nodes: {drain: {emptyDir: refuse}, groupBy: nothing, upgrade: {exec: [./node.sh]}}
  - nodes: {drain: {singleReplica: surge}, expect: reboot, upgrade: {job: {image: example.invalid/up, namespace: nowhere}}}
  - nodes: {selector: kubernetes.io/hostname=worker-1, upgrade: {ssh: {script: "true", config: no-way.conf}}}
  - nodes: {selector: kubernetes.io/hostname=worker-1, upgrade: {ssh: {script: "true", config: nowhere.conf}}}
  - nodes: {selector: kubernetes.io/hostname=worker-1, upgrade: {systemUpgrade: {plan: nowhere.yaml}}}
  - nodes: {selector: nothing, upgrade: {exec: [./node.sh]}}
  - terraform: {dir: pool, vars: {image: two}, backendConfig: [secret_suffix=pool, config_path=%s]}
  - terraform: {dir: nowhere, binary: terragrunt, varFiles: [nowhere.tfvars]}
  - terraform: {dir: unsaved}
  - nodes: {selector: auto=yes, upgrade: {managed: {}}}
  - helm:
      releases:
        - {name: older, namespace: platform, chart: ./older/app, valuesFiles: [empty.yaml]}
        - {name: renamed, namespace: platform, chart: ./charts/gates}
        - {name: absent, namespace: platform, chart: ./nowhere, valuesFiles: [nowhere.yaml]}
        - {name: failed, namespace: platform, chart: ./charts/gates, crds: apply}
    validate:
      checks:
        - {name: syntax, resource: {apiVersion: v1, kind: Node, expr: "object.a =="}}
        - {name: forbidden, resource: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, expr: "true"}}
`

func TestOnePlanNamesEveryBlockerAndChangesNothing(t *testing.T) {
	s := newSceneAt(t, lab.Old, append(controlPlanes(1), workers(2)...)...)
	s.must(s.Audit(s.ctx, "--runtime-config=admissionregistration.k8s.io/v1beta1=true"))
	// The planner may write, so nothing but refit keeps it from that.
	planner := s.account("planner", `{apiGroups: ["", apps, batch, policy, autoscaling, coordination.k8s.io, storage.k8s.io, apiextensions.k8s.io,
  admissionregistration.k8s.io, upgrade.cattle.io], resources: ["*"], verbs: ["*"]}, {nonResourceURLs: [/metrics], verbs: [get]}`)
	reader := s.account("reader", `{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}`)
	plan := func(code int, file, kubeconfig string) (ids []string) {
		t.Helper()
		for _, f := range decode[spec.Plan](s.refit(code, "plan", file, "--kubeconfig", kubeconfig, "--output=json")).Findings {
			if f.Object == "" || f.Message == "" || f.Remedy == "" {
				t.Errorf("an incomplete finding: %+v", f)
			}
			if code == 0 || f.Severity == spec.SeverityBlocker {
				ids = append(ids, string(f.ID)+map[bool]string{true: "?"}[f.NotChecked])
			}
		}
		return slices.Compact(ids)
	}
	s.install("ingress", "metrics")
	s.shopApp("cart", 3, 2, nil)
	healthy := s.upgrade(rollNodes, helmStep(release("ingress", newTag)))
	wantEqual(t, "the findings on a healthy cluster that has just started", plan(0, healthy, planner), []string{"api-calls-not-checked?"})
	wantEqual(t, "those of a reader", plan(0, healthy, reader), []string{"api-calls-not-checked?", "replacements-not-checked?", "rights-missing"})
	wantEqual(t, "the blockers of a downgrade", plan(2, s.write("older.yaml", strings.Replace(s.read("upgrade-1.yaml"), lab.New, "v1.32.0", 1)), planner), []string{"version-downgrade"})
	wantEqual(t, "those with no source", plan(2, s.upgradeWith("source: {dir: nowhere}", rollNodes), planner), []string{"source-missing"})

	s.write("pool/main.tf", "terraform {\n  backend \"kubernetes\" {}\n}\n"+poolModule)
	s.tool("terraform", "-chdir="+s.path("pool"), "init", "-backend-config=secret_suffix=pool", "-backend-config=config_path="+s.Kubeconfig)
	s.applyByHand("pool", "-var=image=one")
	readersModule := s.upgrade("terraform: {dir: pool, vars: {image: two}, backendConfig: [secret_suffix=pool, config_path=" + reader + "]}")
	wantEqual(t, "the blockers in a state that may only be read", plan(2, readersModule, reader), []string{"terraform-destroys"})
	noState := s.upgrade("terraform: {dir: pool, vars: {image: two}, backendConfig: [secret_suffix=none, config_path=" + reader + "]}")
	wantEqual(t, "those where init would write a first state", plan(2, noState, reader), []string{"terraform-plan-failed?"})

	s.shopApp("ledger", 2, 2, nil)
	s.shopApp("cache", 1, 0, mounting(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}))
	s.shopApp("batch", 1, 0, annotated("karpenter.sh/do-not-disrupt", "true"))
	s.shopApp("policy", 1, 0, func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType })
	s.tool("kubectl", "create", "priorityclass", "retired", "--value=0")
	s.shopApp("classless", 1, 0, func(d *appsv1.Deployment) { d.Spec.Template.Spec.PriorityClassName = "retired" })
	s.tool("kubectl", "delete", "priorityclass", "retired")
	s.tool("kubectl", "label", "node", "worker-1", "disk=floppy")
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "shop", Name: "homeless", Replicas: 1, NodeSelector: map[string]string{"disk": "floppy"}}))
	s.tool("kubectl", "label", "node", "worker-1", "disk-")
	s.shopApp("search", 2, 1, nil)
	s.tool("kubectl", "-n", "shop", "patch", "pod", s.podsOf("search")[0].Name, "--subresource=status", "--patch", `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`)
	s.await("the budget to count the sick pod", func() error {
		budget, err := s.Client.PolicyV1().PodDisruptionBudgets("shop").Get(s.ctx, "search", metav1.GetOptions{})
		s.must(err)
		return unless(budget.Status.DisruptionsAllowed == 0, "it is %+v", budget.Status)
	})
	s.barePod("debug", "worker-1")
	s.must(s.Deploy(s.ctx, lab.Workload{Namespace: "shop", Name: "large", Replicas: 6, MinAvailable: 5, Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("12")}}))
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
	watch, err := s.Client.AdmissionregistrationV1beta1().ValidatingAdmissionPolicies().Watch(s.ctx, metav1.ListOptions{})
	s.must(err)
	defer watch.Stop()
	s.copyRecord(1, 2, helmrelease.StatusPendingUpgrade)
	for _, name := range []string{"ingress", "metrics"} {
		s.rewriteRecord(name, 1, func(r *helmrelease.Release) {
			r.Manifest += "\n---\n{apiVersion: admissionregistration.k8s.io/v1beta1, kind: ValidatingAdmissionPolicy, metadata: {name: rules}}\n"
		})
	}
	s.rewriteRecord("metrics", 1, func(r *helmrelease.Release) { r.Name, r.Info.Status = "failed", helmrelease.StatusFailed })
	s.write("charts/gates/Chart.yaml", "{apiVersion: v2, name: gates, version: 1.0.0}")
	s.write("charts/gates/crds/gate.yaml", definition("Gate", "v1", "height"))
	s.tool("kubectl", "create", "-f", s.write("gate.yaml", definition("Gate", "v1", "width")))
	defer s.tool("kubectl", "delete", "crd/gates.folder.example.com") // the lab keeps CRDs
	s.tool("kubectl", "annotate", "crd/gates.folder.example.com", "meta.helm.sh/release-name=gates", "meta.helm.sh/release-namespace=other")
	s.patchNode("ancient", `{"status": {"nodeInfo": {"bootID": ""}}}`, "status")
	s.lockAndHold("ancient")
	s.installEditions("older", "renamed")
	s.rewriteRecord("older", 1, func(r *helmrelease.Release) { r.Config = map[string]any{"left": "over"} })
	s.write("empty.yaml", "{}")
	s.editionChart("older/app", "0.9.0", "older", "kubeVersion: <1.30.0")
	s.tool("kubectl", "apply", "-f", s.write("others.yaml", `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: second-history, namespace: platform, labels: {owner: helm, name: older}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: argocd-manager, namespace: kube-system}}`))
	s.tool("kubectl", "-n", platform, "label", "configmap/older-app", "argocd.argoproj.io/instance=older")
	s.write("no-way.conf", "ProxyCommand false\n")
	s.write("unsaved/main.tf", "")
	s.write("unsaved/errored.tfstate", "{}")
	s.commit(".")
	s.env = append(s.env, "TF_WORKSPACE=default", "TG_ALL=true")
	seeded := s.write("seeded.yaml", strings.NewReplacer(lab.New, "v1.35.0", "steps:\n", fmt.Sprintf(seededSteps, s.dir, planner)).Replace(s.read("upgrade-1.yaml")))

	want := coexistingBlockers(t)
	want[slices.Index(want, "check-failed")] += "?"
	wantEqual(t, "the blockers", plan(2, seeded, planner), want)
	s.tool("kubectl", "delete", "-f", s.path("plan.yaml"))

	requests, err := s.Requests("system:serviceaccount:default:planner")
	s.must(err)
	asked := map[string]int{}
	for _, r := range requests {
		asked[r.Verb+" "+r.ObjectRef.Resource]++
		if !slices.Contains([]string{"get", "list", "watch"}, r.Verb) && r.ObjectRef.Resource != "selfsubjectaccessreviews" && !strings.Contains(r.RequestURI, "dryRun=All") {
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
