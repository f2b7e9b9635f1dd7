package component

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// byHand is helm upgrade, with these objects beside the chart's ConfigMap.
func (a app) byHand(added string, objects ...string) error {
	lab.Must(a, os.WriteFile(filepath.Join(a.dir, "templates", "more.yaml"), []byte(strings.Join(objects, "\n---\n")), 0o600))
	_, err := a.lab.Helm(a.Context(), "upgrade", "-n", "apps", "app", a.dir, "--set", "added="+added)
	return err
}

// marked is what a step would note of the release now.
func (a app) marked() contract.ReleaseBefore {
	state, err := helm.Inspect(a.Context(), a.cluster, "apps", "app")
	lab.Must(a, err)
	return state.Mark(backTo(0), spec.RollbackStep)
}

func backTo(revision int) spec.Release {
	return spec.Release{Namespace: "apps", Name: "app", Revision: revision, Timeout: spec.Duration(time.Minute)}
}

func (a app) goBack(c helm.Client, r spec.Release, mark contract.ReleaseBefore) error {
	_, err := c.Upgrade(a.Context(), "", r, mark)
	return err
}

func (a app) hasMap(name string) bool {
	_, err := a.cluster.Client.CoreV1().ConfigMaps("apps").Get(a.Context(), name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		lab.Must(a, err)
	}
	return err == nil
}

func (a app) wantHistory(want string) {
	a.Helper()
	list, err := a.cluster.Client.CoreV1().Secrets("apps").List(a.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})
	lab.Must(a, err)
	var got []string
	for _, record := range list.Items {
		got = append(got, record.Labels["version"]+" "+record.Labels["status"])
	}
	if strings.Join(got, ", ") != want {
		a.Fatalf("the revisions are %q, want %q", got, want)
	}
}

const extraMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}"

// Its writes are: create its record, patch one object, delete the other, supersede the old record, and mark its own as deployed.
func TestTheWayBackCutAtAnyWriteCarriesOnOrIsUndone(t *testing.T) {
	for write := 2; write <= 5; write++ {
		for _, undone := range []bool{false, true} {
			t.Run(fmt.Sprint("write ", write, ", undone ", undone), func(t *testing.T) {
				a := installApp(t)
				lab.Must(t, a.byHand("new", extraMap))
				mark := a.marked()
				wantError(t, a.goBack(a.client(us, map[int]func() error{write: lost}), backTo(1), mark), fault.Transient, "lost the step")

				if undone {
					_, err := a.client(us, nil).RollBack(t.Context(), mark)
					lab.Must(t, err)
					a.want(4, "deployed", "new")
				} else {
					lab.Must(t, a.goBack(a.client(us, nil), backTo(1), mark))
					a.want(4, "deployed", "")
				}

				a.wantHistory("1 superseded, 2 superseded, 3 failed, 4 deployed")
				if a.hasMap("extra") != undone {
					t.Errorf("the ConfigMap of revision 2 exists: %t", !undone)
				}
			})
		}
	}
}

func TestTheWayBackFromAFailedUpgradeIsGuardedAndLeavesNothingOfIt(t *testing.T) {
	a := installApp(t)
	lab.Must(t, a.byHand("new", extraMap))
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	const invalid = "{apiVersion: v1, kind: Service, metadata: {name: portless}}"
	if a.byHand("newer", claim, strings.Replace(extraMap, "extra", "half", 1), invalid) == nil {
		t.Fatal("the upgrade by hand was to fail")
	}
	mark, r := a.marked(), backTo(1)

	wantError(t, a.goBack(a.client(us, nil), r, mark), fault.Refused, "PersistentVolumeClaim apps/data would be deleted")
	a.want(3, "failed", "newer")

	r.AllowDestroy = []string{"PersistentVolumeClaim/data"}
	lab.Must(t, a.goBack(a.client(us, nil), r, mark))
	a.want(4, "deployed", "")
	if a.hasMap("extra") || a.hasMap("half") {
		t.Error("a ConfigMap of revision 2 or 3 is left")
	}
}

func TestAWayBackThatIsRefusedLeavesARevisionDeployed(t *testing.T) {
	a := installApp(t)
	lab.Must(t, a.byHand("old", extraMap))
	lab.Must(t, a.byHand("new", "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, immutable: true, data: {a: b}}"))

	wantError(t, a.goBack(a.client(us, nil), backTo(2), a.marked()), fault.Failed, "could not be taken back to revision 2")

	a.wantHistory("1 superseded, 2 superseded, 3 deployed, 4 failed")
}

func TestTheWayBackTakesOverNobodyElsesObject(t *testing.T) {
	a := installApp(t)
	lab.Must(t, a.byHand("old", extraMap))
	lab.Must(t, a.byHand("new"))
	_, err := a.cluster.Client.CoreV1().ConfigMaps("apps").Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "extra"}}, metav1.CreateOptions{})
	lab.Must(t, err)

	wantError(t, a.goBack(a.client(us, nil), backTo(2), a.marked()), fault.Failed, "ConfigMap apps/extra exists, and is not this release's")

	a.want(3, "deployed", "new")
}

func TestPruningSparesTargetsAndWhereTheRunStarted(t *testing.T) {
	a := installApp(t)
	for _, added := range []string{"two", "three", "four"} {
		lab.Must(t, a.byHand(added))
	}
	t.Setenv("HELM_MAX_HISTORY", "1")
	first, second := a.client(us, nil), a.client(us, nil)
	first.Keep, second.Seq = []int{2}, 2

	_, err := a.upgrade(first, a.marked())
	lab.Must(t, err)
	a.wantHistory("2 superseded, 4 superseded, 5 deployed")

	lab.Must(t, a.goBack(second, backTo(2), a.marked()))
	a.wantHistory("2 superseded, 4 superseded, 5 superseded, 6 deployed")
	a.want(6, "deployed", "two")
}
