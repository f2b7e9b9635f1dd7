package component

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// The chart draws a random value, so it never renders the same twice.
const template = `apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data:
  random: {{ randAlphaNum 8 | quote }}
  {{- with .Values.added }}
  added: {{ . | quote }}
  {{- end }}
`

type app struct {
	*testing.T
	lab     *lab.Cluster
	cluster *kube.Cluster
	dir     string
}

var before = contract.ReleaseBefore{Namespace: "apps", Name: "app", Good: 1, Newest: 1, Timeout: time.Minute}

func installApp(t *testing.T) app {
	l, c := borrow(t, 0)
	dir := t.TempDir()
	lab.Must(t, os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	lab.Must(t, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"), 0o600))
	lab.Must(t, os.WriteFile(filepath.Join(dir, "templates", "app.yaml"), []byte(template), 0o600))
	lab.Must(t, l.InstallRelease(t.Context(), "apps", "app", dir))
	return app{t, l, c, dir}
}

// client runs hooks[n] in place of the permit for its nth write.
func (a app) client(owner contract.Owner, hooks map[int]func() error) helm.Client {
	var count atomic.Int32 // Helm creates objects side by side
	return helm.Client{Cluster: a.cluster, Owner: owner, Seq: 1, Log: zap.NewNop(), Permit: func(context.Context) error {
		if hook := hooks[int(count.Add(1))]; hook != nil {
			return hook()
		}
		return nil
	}}
}

func (a app) upgrade(c helm.Client, before contract.ReleaseBefore) (bool, error) {
	r := spec.Release{Namespace: "apps", Name: "app", Chart: ".", Timeout: spec.Duration(time.Minute), Values: map[string]json.RawMessage{"added": []byte(`"new"`)}}
	return c.Upgrade(a.Context(), contract.Dir(a.dir), r, before)
}

func (a app) want(revision int, status, added string) {
	a.Helper()
	state, err := helm.Inspect(a.Context(), a.cluster, "apps", "app")
	lab.Must(a, err)
	live, err := a.cluster.Client.CoreV1().ConfigMaps("apps").Get(a.Context(), "app", metav1.GetOptions{})
	lab.Must(a, err)
	if state.Newest != revision || state.Status != status || live.Data["added"] != added {
		a.Fatalf("revision %d is %s with added=%q, want %d %s with %q", state.Newest, state.Status, live.Data["added"], revision, status, added)
	}
}

func lost() error { return fault.Transientf("lost the step") }

// An upgrade's writes are: create its record, patch the object, supersede the
// old record, and mark its own as deployed.
func TestAnUpgradeCutAtAnyWriteIsRolledBack(t *testing.T) {
	for write := 2; write <= 4; write++ {
		t.Run(fmt.Sprint("write ", write), func(t *testing.T) {
			a := installApp(t)
			_, err := a.upgrade(a.client(us, map[int]func() error{write: lost}), before)
			wantError(t, err, fault.Transient, "lost the step")
			a.want(2, "pending-upgrade", map[bool]string{true: "new"}[write > 2])
			_, err = a.client(us, nil).RollBack(t.Context(), before)
			lab.Must(t, err)
			a.want(3, "deployed", "")
		})
	}
}

func TestAnUpgradeCutAtAnyWriteCarriesOnWithTheOldOverrides(t *testing.T) {
	for write := 2; write <= 4; write++ {
		t.Run(fmt.Sprint("write ", write), func(t *testing.T) {
			a := installApp(t)
			_, err := a.lab.Helm(t.Context(), "upgrade", "-n", "apps", "app", a.dir, "--set", "old=override")
			lab.Must(t, err)
			overridden := before
			overridden.Good, overridden.Newest = 2, 2
			_, err = a.upgrade(a.client(us, map[int]func() error{write: lost}), overridden)
			wantError(t, err, fault.Transient, "lost the step")

			_, err = a.upgrade(a.client(us, nil), overridden)

			lab.Must(t, err)
			a.want(4, "deployed", "new")
			values, err := a.lab.Helm(t.Context(), "get", "values", "-n", "apps", "app", "--output", "json")
			if want := `{"added":"new","old":"override"}`; err != nil || strings.TrimSpace(values) != want {
				t.Errorf("the values are %s (%v), want %s", values, err, want)
			}
		})
	}
}

func TestARollbackThatWasCutStillRemovesWhatTheUpgradeAdded(t *testing.T) {
	a := installApp(t)
	_, err := a.upgrade(a.client(us, nil), before)
	lab.Must(t, err)
	_, err = a.client(us, map[int]func() error{2: lost}).RollBack(t.Context(), before)
	wantError(t, err, fault.Transient, "lost the step")
	a.want(3, "pending-rollback", "new")
	for range 2 {
		_, err = a.client(us, nil).RollBack(t.Context(), before)
		lab.Must(t, err)
		a.want(3, "deployed", "")
	}
}

func TestARepairThatWasCutAfterItsFirstWriteCarriesOn(t *testing.T) {
	a := installApp(t)
	_, err := a.upgrade(a.client(us, map[int]func() error{3: lost}), before)
	wantError(t, err, fault.Transient, "lost the step")
	repair := func(hooks map[int]func() error) error {
		shown, err := helm.Diagnose(t.Context(), a.cluster, "apps", "app")
		if err != nil || !shown.Stuck {
			t.Fatalf("the release is not shown as stuck: %v", err)
		}
		_, err = a.client(contract.Owner{}, hooks).Repair(t.Context(), shown, time.Minute)
		return err
	}
	wantError(t, repair(map[int]func() error{2: lost}), fault.NeedsPerson, "was not restored")
	a.want(2, "failed", "new")

	lab.Must(t, repair(nil))

	a.want(3, "deployed", "")
}

func TestALateWriteCannotOverwriteARepairedRecord(t *testing.T) {
	a := installApp(t)
	// The last write has its permit, and is overtaken by the whole cleanup.
	_, err := a.upgrade(a.client(us, map[int]func() error{4: func() error {
		_, err := a.client(us, nil).RollBack(t.Context(), before)
		return err
	}}), before)
	wantError(t, err, fault.Transient, "record changed meanwhile")
	a.want(3, "deployed", "")
	record, err := a.cluster.Client.CoreV1().Secrets("apps").Get(t.Context(), "sh.helm.release.v1.app.v2", metav1.GetOptions{})
	if err != nil || record.Labels["status"] != "failed" {
		t.Errorf("revision 2 is %q (%v), want it failed", record.Labels["status"], err)
	}
}

func TestSomeoneElsesRevisionIsNeitherRolledBackNorOverwritten(t *testing.T) {
	a := installApp(t)
	_, err := a.upgrade(a.client(us, nil), before)
	lab.Must(t, err)
	_, err = a.lab.Helm(t.Context(), "upgrade", "-n", "apps", "app", a.dir, "--set", "added=theirs")
	lab.Must(t, err)
	_, err = a.upgrade(a.client(us, nil), before)
	wantError(t, err, fault.Failed, "someone else made revision 3")
	back, err := a.client(us, nil).RollBack(t.Context(), before)
	if err != nil || len(back.Undone) > 0 || len(back.Notes) != 1 || !strings.Contains(back.Notes[0], "was not rolled back") {
		t.Errorf("got %+v, error %v", back, err)
	}
	a.want(3, "deployed", "theirs")
}

func TestTheSameInputsAddNoRevisionEvenIfTheChartIsRandom(t *testing.T) {
	a := installApp(t)
	first, err := a.upgrade(a.client(us, nil), before)
	lab.Must(t, err)
	next := before
	next.Good, next.Newest = 2, 2
	second, err := a.upgrade(a.client(them, nil), next)
	if err != nil || !first || second {
		t.Errorf("changed: %v, then %v (%v)", first, second, err)
	}
	a.want(2, "deployed", "new")
}

func TestAnAnnotationOnTheRecordIsNoConflict(t *testing.T) {
	a := installApp(t)
	annotate := a.lab.Command("kubectl", "-n", "apps", "annotate", "secret", "sh.helm.release.v1.app.v2", "seen=true")
	_, err := a.upgrade(a.client(us, map[int]func() error{2: annotate.Run}), before)
	lab.Must(t, err)
	a.want(2, "deployed", "new")
}

func TestARejectedSecretIsNotQuoted(t *testing.T) {
	a := installApp(t)
	secret := func(port string) {
		manifest := `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {dsn: "user:{{ "generated" | upper }}@db", port: ` + port + `}}`
		lab.Must(t, os.WriteFile(filepath.Join(a.dir, "templates", "secret.yaml"), []byte(manifest), 0o600))
	}
	secret(`"5432"`)
	_, err := a.upgrade(a.client(them, nil), before)
	lab.Must(t, err)
	secret("5433")
	next := before
	next.Good, next.Newest = 2, 2

	_, err = a.upgrade(a.client(us, nil), next)

	wantError(t, err, fault.Failed, "cannot unmarshal number")
	for _, leak := range []string{"GENERATED", base64.StdEncoding.EncodeToString([]byte("user:GENERATED@db")), "NTQzMg"} {
		if strings.Contains(err.Error(), leak) {
			t.Errorf("the error has %s: %v", leak, err)
		}
	}
}

func TestOldRevisionsGoButNeverTheOneThatARollbackNeeds(t *testing.T) {
	a := installApp(t)
	for range 2 {
		_, err := a.lab.Helm(t.Context(), "upgrade", "-n", "apps", "app", a.dir, "--set", "added=old")
		lab.Must(t, err)
	}
	t.Setenv("HELM_MAX_HISTORY", "1")
	third := before
	third.Good, third.Newest = 3, 3
	_, err := a.upgrade(a.client(us, nil), third)
	lab.Must(t, err)

	left, err := a.cluster.Client.CoreV1().Secrets("apps").List(t.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})
	if err != nil || len(left.Items) != 2 {
		t.Errorf("%d revisions are left (%v), want the good one and the new one", len(left.Items), err)
	}
	_, err = a.client(us, nil).RollBack(t.Context(), third)
	lab.Must(t, err)
	a.want(5, "deployed", "old")
}
