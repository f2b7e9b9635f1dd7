package e2e

import (
	"fmt"
	"strings"
	"testing"

	helmrelease "helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// revision is a release that goes back.
func revision(name string, number int, fields ...string) string {
	return fmt.Sprintf("{name: %s, namespace: %s, revision: %d, %s}", name, platform, number, strings.Join(fields, ", "))
}

func (s *scene) helmUpgrade(name string, flags ...string) {
	s.t.Helper()
	_, err := s.Helm(s.ctx, append([]string{"upgrade", name, s.path("charts/" + name), "--namespace", platform}, flags...)...)
	s.must(err)
}

func TestGoingBackToARevision(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	const password = "correct-horse-battery"
	s.mapChart("db")
	s.write("charts/db/templates/token.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: token}\nstringData: {token: x{{ randAlphaNum 20 }}}\n")
	s.write("charts/db/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
	s.write("charts/db/charts/sub/templates/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: sub, annotations: {helm.sh/resource-policy: keep}}}")
	s.write("charts/db/values.yaml", `{tag: "1.0"}`)
	s.write("charts/db/templates/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {tag: '{{ .Values.tag }}'}}")
	s.hook("db", "migrate", "pre-upgrade", "before-hook-creation", quickHook)
	s.hook("db", "restore", "pre-rollback", "before-hook-creation", quickHook)
	s.must(s.InstallRelease(s.ctx, platform, "db", s.path("charts/db"), "password="+password))
	values, manifest, token := s.helmGet("values", "db"), s.helmGet("manifest", "db"), s.inPlatform("get", "secret/token", "--output=jsonpath={.data}")
	s.write("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 2.0.0}")
	s.write("charts/db/charts/sub/templates/map.yaml", "")
	s.write("charts/db/templates/data.yaml", claimObject("data", ""))
	s.helmUpgrade("db", "--set-string=tag=2.0", "--no-hooks")

	s.run(2, s.upgrade(helmStep(revision("db", 7)))).wantOutput(
		"release-revision-unusable", "Revision 7 doesn't exist", "2 (db-2.0.0, deployed), 1 (db-1.0.0)")
	s.run(2, s.upgrade(helmStep(revision("db", 1)))).wantOutput("release-destroys", "allowDestroy: ['PersistentVolumeClaim/data']")
	s.wantMap("db", "2.0", "superseded deployed")

	file := s.upgrade(helmStep(revision("db", 1, "allowDestroy: [PersistentVolumeClaim/data]")))
	plan := s.refit(0, "plan", file, "--context", lab.Context).wantOutput("db 2.0.0 → db 1.0.0, as in revision 1", "remove PersistentVolumeClaim data", "change ConfigMap db")
	run := s.run(0, file)
	s.wantMap("db", "1.0", "superseded superseded deployed")
	wantEqual(t, "the values", s.helmGet("values", "db"), values)
	wantEqual(t, "the manifest", s.helmGet("manifest", "db"), manifest)
	wantEqual(t, "the random token", s.inPlatform("get", "secret/token", "--output=jsonpath={.data}"), token)
	wantEqual(t, "the objects of either revision", len(s.living("pvc/data", "configmap/sub")), 1)
	wantEqual(t, "the hooks that ran", s.inPlatform("get", "jobs", "--output=name"), "job.batch/restore\n")
	wantNoText(t, plan.output()+run.output(), password)
	for _, history := range s.histories(s.workflowID()) {
		wantNoText(t, s.plainText(history), password)
	}

	s.inPlatform("delete", "secret/sh.helm.release.v1.db.v1", "secret/sh.helm.release.v1.db.v2") // as pruning does
	s.run(0, file).wantOutput("1 unchanged")
	s.wantMap("db", "1.0", "deployed")
	s.run(2, s.upgrade(helmStep(revision("db", 2)))).wantOutput("Revision 2 is gone from Helm's history", "3 (db-1.0.0, deployed)")
}

func TestGoingBackSurvivesAKillAndIsUndoneWithItsStep(t *testing.T) {
	s := newScene(t, workers(1)...)
	worker := s.serve()
	s.mapChart("one")
	s.hook("one", "restore", "pre-rollback", "before-hook-creation", gatedHook)
	s.install("one")
	s.mapChart("two")
	s.install("two")
	s.write("charts/one/templates/restore.yaml", "")
	s.write("charts/one/templates/added.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: added}}")
	s.helmUpgrade("one", "--set-string=tag=2.0")
	file := s.upgrade(helmStep(revision("one", 1)))
	run := s.start("run", file)
	restore := run.awaitJob("restore")

	worker.kill()
	s.startWorker()

	run.await("the retry", func() error { return mentions(s.statuses("one"), "failed") })
	s.openHookGate()
	run.wantSettled(0)
	s.wantMap("one", "1.0", "superseded superseded failed deployed")
	wantEqual(t, "the hook that was running", s.jobUID("restore"), restore)
	wantEqual(t, "the objects that only revision 2 has", len(s.living("configmap/added")), 0)
	s.run(2, s.upgrade(helmStep(revision("one", 3)))).wantOutput("Revision 3 was never deployed successfully")

	s.hook("two", "migrate", "pre-upgrade", "before-hook-creation", "backoffLimit: 0, activeDeadlineSeconds: 1, "+strings.Replace(gatedHook, "open", "shut", 1))
	s.run(1, s.upgrade(helmStep(revision("one", 2), release("two", newTag)))).wantOutput("platform/one was rolled back to revision 4")
	s.wantMap("one", "1.0", "superseded superseded failed superseded superseded deployed")
	wantEqual(t, "the objects that only revision 2 has", len(s.living("configmap/added")), 0)
}

func TestGoingBackFromABrokenRevisionToAnOutgrownOne(t *testing.T) {
	s := newScene(t, workers(1)...)
	group := s.name + ".revisions.example.com"
	s.write("charts/ingress/templates/more.yaml", workload("StatefulSet", platform, "ordered", "replicas: 2,", "nodeSelector: {{ toJson .Values.nodeSelector }},")+
		claimObject("data", "")+"---\n"+lab.OpenCRD("Widget", group))
	s.hook("ingress", "smoke", "test", "before-hook-creation", quickHook)
	s.install("ingress")
	s.inPlatform("wait", "--for=jsonpath={.status.readyReplicas}=2", "--timeout=2m", "statefulset/ordered")
	s.helmUpgrade("ingress", "--set-string=tag=2.0,nodeSelector.no-such=node")
	s.await("a broken pod", func() error {
		pod, err := s.Client.CoreV1().Pods(platform).Get(s.ctx, "ordered-1", metav1.GetOptions{})
		return unless(err == nil && len(pod.Spec.NodeSelector) > 0, "there is none")
	})
	// The lab can neither enlarge a claim nor serve an old API, so the past is written into the record.
	var manifest string
	s.rewriteRecord("ingress", 1, func(r *helmrelease.Release) {
		manifest = strings.Replace(r.Manifest, "1Gi", "512Mi", 1)
		r.Manifest = strings.Replace(manifest, ", x-kubernetes-preserve-unknown-fields: true", "", 1) + "---\n{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: tidy}}\n"
		r.Chart.Metadata.KubeVersion = "<1.25"
	})
	s.inPlatform("label", "deployment/ingress", "helm.toolkit.fluxcd.io/name=edge", "helm.toolkit.fluxcd.io/namespace=flux-system")
	back := helmStep(revision("ingress", 1, "test: true, timeout: 2m"))

	said := s.wantFindings(2, s.upgrade(back), "release-refused release platform/ingress", "release-uses-removed-api release platform/ingress",
		"crds-in-rollback release platform/ingress", "other-owner-release release platform/ingress")
	wantText(t, said, "the kubeVersion of revision 1 is <1.25", "CronJob tidy in revision 1, which step helm goes back to", "widgets."+group)
	wantNoText(t, said, "PersistentVolumeClaim")

	s.rewriteRecord("ingress", 1, func(r *helmrelease.Release) {
		r.Manifest, r.Chart.Metadata.KubeVersion = manifest, ""
		r.Hooks[0].LastRun.Phase = helmrelease.HookPhaseSucceeded
	})
	s.run(0, s.upgrade(back))
	s.wantRolledBack("ingress")
	wantEqual(t, "the ready pods", s.inPlatform("get", "statefulset/ordered", "--output=jsonpath={.status.readyReplicas}"), "2")
	wantEqual(t, "the claim's size", s.inPlatform("get", "pvc/data", "--output=jsonpath={.spec.resources.requests.storage}"), "1Gi")
	wantEqual(t, "whether the test ran again", s.jobUID("smoke") != "", true)
	s.run(0, s.upgrade(back)).wantOutput("1 unchanged")
}

func TestAnEarlierStepDoesNotPruneTheRevisionToGoBackTo(t *testing.T) {
	s := newScene(t).withEnv("HELM_MAX_HISTORY=1")
	s.installMaps("one")
	s.helmUpgrade("one", "--set-string=tag=1.5")

	s.run(0, s.upgrade(helmStep(release("one", newTag)), helmStep(revision("one", 1))))

	s.wantMap("one", "1.0", "superseded superseded superseded deployed")
}
