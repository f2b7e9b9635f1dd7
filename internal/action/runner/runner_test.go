package runner

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/action/command"
	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
)

// The test binary is the runner too, as refit's is.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == Argument {
		if err := Serve(os.Args[2], os.Stdin, new(command.Command)); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

type fixture struct {
	*testing.T
	*Folder
	dir string
}

func setup(t *testing.T) fixture {
	t.Parallel()
	folder, err := OpenFolder(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	// Start doesn't wait for a runner that loses the claim, so one may still be trying to write it.
	t.Cleanup(func() {
		require.Eventually(t, func() bool { return os.RemoveAll(folder.path) == nil }, time.Minute, 10*time.Millisecond)
	})
	return fixture{t, folder, t.TempDir()}
}

// A gated script logs its start, and runs until the test opens the gate or ends.
const gated = `echo $$ >> starts; until [ -e gate ] || [ ! -d "$PWD" ]; do sleep 0.02; done`

func (f fixture) job(script string) Job {
	return Job{Key: "key", Cluster: "prod", NotAfter: time.Now().Add(time.Hour), Task: &command.Command{
		Args: []string{"sh", "-c", script}, Dir: contract.Dir(f.dir), Timeout: time.Hour,
	}}
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) starts() int {
	data, _ := os.ReadFile(filepath.Join(f.dir, "starts"))
	return strings.Count(string(data), "\n")
}

func (f fixture) until(done func() bool) {
	f.Helper()
	f.must(await.Quietly(f.Context(), 10*time.Millisecond, func() (bool, error) { return done(), nil }))
}

func (f fixture) openGate() { f.must(os.WriteFile(filepath.Join(f.dir, "gate"), nil, 0o600)) }

func (f fixture) end(want contract.WorkPhase) contract.WorkResult {
	f.Helper()
	state, err := f.Await(f.Context(), "key", nil)
	if err != nil || state.Phase != want {
		f.Fatalf("the work is %+v (%v), want %s", state, err, want)
	}
	return state.Result
}

func TestManyStartsRunTheWorkOnce(t *testing.T) {
	f := setup(t)
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() {
			if err := f.Start(t.Context(), f.job(gated)); err != nil && fault.KindOf(err) != fault.Transient {
				t.Error(err)
			}
		})
	}
	group.Wait()
	f.until(func() bool { return f.starts() > 0 })
	for cluster, want := range map[string]bool{"prod": true, "staging": false} {
		if busy, err := f.Busy(cluster); busy != want || err != nil {
			t.Errorf("busy for %s is %v (%v)", cluster, busy, err)
		}
	}
	f.must(f.Stop(t.Context(), "key")) // lets a command finish
	f.openGate()
	result := f.end(contract.WorkEnded)
	f.must(f.Start(t.Context(), f.job(gated)))
	if result.Error != "" || f.starts() != 1 {
		t.Errorf("started %d times, and ended with %q", f.starts(), result.Error)
	}
}

func TestForbiddenWorkNeverStarts(t *testing.T) {
	f := setup(t)
	f.must(f.Stop(t.Context(), "key"))
	job := f.job("echo >> starts")
	input, err := job.encode()
	f.must(err)
	f.must(Serve(string(f.work("key")), bytes.NewReader(input), new(command.Command)))
	if f.end(contract.WorkForbidden); f.starts() != 0 {
		t.Error("the command ran")
	}
}

func TestAJobIsReadAsFormatOneWroteIt(t *testing.T) {
	const written = `{"key":"k","cluster":"prod","notAfter":"2026-01-02T03:04:05Z",` +
		`"command":{"args":["true"],"dir":"/srv","env":["A=b"],"kubeconfig":"eA==","timeout":1000000000},"secrets":{"hunter22":"[redacted]"}}`
	job, err := decodeJob(strings.NewReader(written), []Task{new(command.Command)})
	require.NoError(t, err)
	again, err := job.encode()
	require.NoError(t, err)
	require.JSONEq(t, written, string(again))

	_, err = decodeJob(strings.NewReader(written), nil)
	require.EqualError(t, err, "it is of a kind that this version of refit doesn't know")
}

func TestALateStartIsRefused(t *testing.T) {
	f := setup(t)
	job := f.job("echo >> starts")
	job.NotAfter = time.Now().Add(-time.Second)
	err := f.Start(t.Context(), job)
	if f.end(contract.WorkNotStarted); fault.KindOf(err) != fault.Transient || f.starts() != 0 {
		t.Errorf("started %d times: %v", f.starts(), err)
	}
}

func TestACommandThatOutlivesItsRunnerIsAwaitedAndThenUnknown(t *testing.T) {
	f := setup(t)
	f.must(f.Start(t.Context(), f.job(gated+"; echo > finished")))
	f.until(func() bool { return f.starts() == 1 })
	c, err := read[contract.WorkClaim](f.work("key").file("claim"))
	f.must(err)
	f.must(syscall.Kill(c.PID, syscall.SIGKILL))
	f.until(func() bool { return syscall.Kill(c.PID, 0) != nil })
	if state, err := f.Inspect("key"); state.Phase != contract.WorkRunning {
		t.Fatalf("with its command alive the work is %s (%v)", state.Phase, err)
	}
	f.openGate()
	f.end(contract.WorkLost)
	if _, err := os.Stat(filepath.Join(f.dir, "finished")); err != nil {
		t.Errorf("given up before the command had finished: %v", err)
	}
	if _, err := os.Stat(f.work("key").scratch()); err == nil {
		t.Error("the kubeconfig was left behind")
	}
}

func TestAFailureQuotesTheEndOfTheOutputWithoutSecrets(t *testing.T) {
	f := setup(t)
	job := f.job(`seq 1 100000; echo "$API_TOKEN and cluster-secret" >&2; exit 7`)
	env := []string{"API_TOKEN=env-secret"}
	job.Task.(*command.Command).Env, job.Secrets = env, redact.Secrets{}
	job.Secrets.AddEnvironment(env)
	job.Log = contract.LogLabel{Cluster: "prod eu", RunID: "01a2", Key: "key", Step: "nodes", Node: "worker-1"}
	job.Secrets.AddCredentials(redact.Unnamed, "cluster-secret")
	f.must(f.Start(t.Context(), job))
	want := "sh ended with exit status 7. Its output ends:\n"
	for i := 99987; i <= 100000; i++ {
		want += fmt.Sprintf("  %d\n", i)
	}
	want += "  [$API_TOKEN] and [redacted]\nAll of it is shown by: refit logs 'prod eu' --run 01a2 --node worker-1"
	if got := f.end(contract.WorkEnded).Error; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestATimeoutEndsTheWholeProcessGroup(t *testing.T) {
	f := setup(t)
	job := f.job("sleep 600 & wait")
	job.Task.(*command.Command).Timeout = 200 * time.Millisecond
	f.must(f.Start(t.Context(), job))
	if got, want := f.end(contract.WorkEnded).Error, "sh was stopped at its timeout of 200ms, and printed nothing"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	// The background process has inherited this lock.
	f.until(func() bool {
		alive, err := locked(f.work("key").file("alive"))
		return err == nil && !alive
	})
}

func TestWorkersSeeEachOther(t *testing.T) {
	f := setup(t)
	again, err := OpenFolder(f.path)
	f.must(err)
	leave, err := f.Attend("prod")
	f.must(err)
	if again.ID != f.ID || !again.Attended("prod") || again.Attended("staging") {
		t.Error("a second handle on the folder doesn't see the first one's worker as it is")
	}
	if leave(); again.Attended("prod") {
		t.Error("the folder is attended after the worker has left")
	}
}

func TestPruneKeepsRecentWork(t *testing.T) {
	f := setup(t)
	f.must(f.Stop(t.Context(), "old"))
	f.must(f.Stop(t.Context(), "recent"))
	longAgo := time.Now().Add(-keepFor - time.Hour)
	f.must(os.Chtimes(string(f.work("old")), longAgo, longAgo))
	f.must(f.Prune())
	for key, want := range map[string]contract.WorkPhase{"old": contract.WorkNotStarted, "recent": contract.WorkForbidden} {
		if state, err := f.Inspect(key); state.Phase != want {
			t.Errorf("%s is %s (%v), want %s", key, state.Phase, err, want)
		}
	}
}
