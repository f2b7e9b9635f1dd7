package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// revert saves the way back far from the run's own files.
func (s *scene) revert(wantedText ...string) string {
	s.t.Helper()
	file, printed := filepath.Join(s.t.TempDir(), "back.yaml"), s.refit(0, "revert", s.name).stdout()
	wantText(s.t, printed, wantedText...)
	s.must(os.WriteFile(file, []byte(printed), 0o600))
	return file
}

func (s *scene) kubelets() (all []string) {
	for _, node := range s.nodes() {
		all = append(all, node.Name+"="+node.Status.NodeInfo.KubeletVersion)
	}
	return slices.Sorted(slices.Values(all))
}

func TestRevertPutsReleasesAndKubeletsBack(t *testing.T) {
	s := newSceneAt(t, lab.Old, lab.Node{Name: "worker-1", Version: lab.Old}, lab.Node{Name: "worker-2", Version: "v1.32.9"},
		lab.Node{Name: "ahead", Version: lab.New}, lab.Node{Name: "master-1", Role: lab.ControlPlane, Version: lab.Old})
	s.must(s.InstallRelease(s.ctx, platform, "ingress", s.path("charts/ingress"), "tag=1.5", "owner=ana"))
	s.install("metrics")
	s.mapChart("outgrown")
	chart := s.read("charts/outgrown/Chart.yaml")
	s.write("charts/outgrown/Chart.yaml", `{apiVersion: v2, name: outgrown, version: 0.0.1, kubeVersion: "<1.34.0-0"}`)
	s.install("outgrown")
	s.write("charts/outgrown/Chart.yaml", chart)
	s.applyByHand("infra", "-var=kubernetes_version="+lab.Old)
	values := func() string { return s.helmGet("values", "ingress") + s.helmGet("values", "metrics") }
	before := values()
	// The command goes by its argument, so a copy of the run's own would upgrade again.
	s.nodeCommand(`REFIT_VERSION=v${1#--to=}; [ "$2" = '${{ mine }}: #' ]`)
	file := s.upgrade(helmStep(release("outgrown", newTag)),
		`terraform: {dir: infra, vars: {kubernetes_version: "${{ version }}"}, allowDestroy: [terraform_data.control_plane], expect: {controlPlaneVersion: "${{ version }}"}}`,
		`nodes: {upgrade: {exec: [./node.sh, "--to=${{ version.bare }}", "$${{ mine }}: #"]}}`,
		helmStep(release("ingress", newTag), release("metrics", newTag)), "run: {exec: [echo]}")
	s.run(0, file)
	s.refit(0, "report", s.name).wantOutput("control plane: "+lab.Old+" → "+lab.New, "node worker-2: v1.32.9 → "+lab.New, "release platform/ingress: revision 1 (ingress ", "→ revision 2 (ingress ")
	s.run(0, file)
	s.run(2, s.upgrade(helmStep(release("missing", newTag))))

	back := s.revert("The control plane stays at "+lab.New, "What Terraform applied", "Node master-1: refit takes no control-plane node back", "Later runs are passed over",
		"Release platform/outgrown: its earlier chart (outgrown 0.0.1) has kubeVersion")
	s.refit(0, "plan", back)
	s.run(0, back).wantOutput("2 taken back, 0 unchanged")

	wantEqual(t, "the kubelets", s.kubelets(), []string{"ahead=" + lab.New, "master-1=" + lab.New, "worker-1=" + lab.Old, "worker-2=v1.32.9"})
	wantEqual(t, "the values", values(), before)
	wantEqual(t, "the live tags", []string{s.tag("ingress"), s.tag("metrics")}, []string{"1.5", "1.0"})
	var order []string
	for _, r := range s.status().Versions.Releases {
		order = append(order, r.Name)
	}
	wantEqual(t, "the order of the releases", order, []string{"metrics", "ingress"})
	s.run(0, back)
	s.wantStarted("master-1", "worker-1", "worker-2", "worker-2", "worker-1")
}

func TestRevertAfterRunsThatDidNotSucceed(t *testing.T) {
	s := newScene(t, workers(3)...)
	worker := s.serve()
	s.install("ingress", "metrics")
	before := s.kubelets()
	failing := func(scope string) string {
		return s.upgrade("helm: {rollback: " + scope + ", releases: [" + release("ingress", newTag) + ", " + release("metrics", neverReady+", timeout: 2s") + "]}")
	}

	s.run(1, s.upgrade(helmStep(release("ingress", newTag))+"\nvalidate: {timeout: 1s, checks: [{name: never, exec: [\"false\"]}]}"))
	nothing := s.refit(2, "revert", s.name).wantOutput("nothing to take back")
	wantEqual(t, "the file after a run that was rolled back", nothing.stdout(), "")

	s.run(1, failing("never"))
	failed := s.status().RunID
	s.run(0, s.revert("(failed)", "Release platform/metrics, to revision 1", "Release platform/ingress, to revision 3"))
	s.refit(0, "revert", s.name).wantOutput("UNDOES THE WAY BACK")
	wantEqual(t, "the live tags", []string{s.tag("ingress"), s.tag("metrics")}, []string{"1.0", "1.0"})

	for _, phase := range []spec.Phase{spec.PhaseCancelled, spec.PhaseTerminated} {
		s.write("started", "")
		s.pause("worker-2")
		run := s.start("run", s.upgrade(rollNodes))
		run.awaitStart("worker-2")
		s.refit(2, "revert", s.name).wantOutput("still open")
		if phase == spec.PhaseCancelled {
			s.tool("temporal", "workflow", "cancel", "--workflow-id", s.workflowID())
		} else {
			s.terminate(s.workflowID())
		}
		s.resume("worker-2")
		run.wantSettled(1)

		worker.kill() // so that only the history can tell
		back := s.revert("("+string(phase)+")", "only: [worker-1, worker-2]")
		worker = s.startWorker()
		s.run(0, back)

		wantEqual(t, "the kubelets", s.kubelets(), before)
		wantNoText(t, s.refit(0, "revert", s.name).wantOutput("UNDOES THE WAY BACK").stdout(), "An earlier run")
	}
	s.refit(0, "revert", s.name, "--run", failed).wantOutput("There are later runs")
}
