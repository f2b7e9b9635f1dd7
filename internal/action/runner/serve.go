package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
)

const (
	maxErrorSize = 4 << 10
	overdueAfter = time.Minute
)

// Serve is the runner process: it claims the job's key, does the job and
// records the result. It does nothing if the key is taken or the job is late.
// Kinds has a pointer to an empty task of each kind that it may be given.
func Serve(dir string, input io.Reader, kinds ...Task) error {
	// A signal must not end the runner before it has recorded the result.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	job, err := decodeJob(input, kinds)
	if err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	w := workDir(dir)
	alive, err := os.OpenFile(w.file("alive"), os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return err
	}
	// Closing, unlike unlocking, leaves the lock with a command that inherited it.
	defer func() { _ = alive.Close() }()
	if err := syscall.Flock(int(alive.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil // another runner has the key
	} else if err != nil {
		return fmt.Errorf("locking %s: %w", alive.Name(), err)
	}
	defer func() { _ = os.Remove(w.file("spare")) }()
	if err := w.setRoomAside(); err != nil {
		return err
	}
	if time.Now().After(job.NotAfter) {
		return nil
	}
	mine := contract.WorkClaim{Key: job.Key, Cluster: job.Cluster, PID: os.Getpid()}
	if timeout, outlives := job.Task.OutlivesRunner(); outlives {
		mine.Overdue = time.Now().Add(timeout + overdueAfter)
	}
	if won, err := write(w.file("claim"), mine); !won {
		return err
	}

	result, err := w.do(ctx, job, alive)
	if errors.Is(err, fault.ErrKilled) {
		return os.RemoveAll(w.scratch()) // with no result the outcome is unknown, which it is
	}
	if err != nil {
		result.Error = text.Clip(err.Error(), maxErrorSize)
	}
	removeErr := os.RemoveAll(w.scratch())
	w.trimOutputs()
	return errors.Join(w.writeResult(result), removeErr)
}

func (w workDir) do(ctx context.Context, job Job, alive *os.File) (result contract.WorkResult, err error) {
	if err := os.MkdirAll(w.scratch(), 0o700); err != nil {
		return result, err
	}
	output, err := os.OpenFile(w.file("output"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return result, err
	}
	defer func() { _ = output.Close() }()
	if _, outlives := job.Task.OutlivesRunner(); !outlives {
		if err := os.Setenv(strayVariable, w.name()); err != nil {
			return result, err
		}
	}
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	go func() {
		w.awaitStop(ctx)
		interrupt()
	}()
	if task, logs := job.Task.(Logging); logs && job.Log.RunID != "" {
		log := w.folder().Logs().Begin(job.Log, job.Secrets)
		task.LogTo(log, logsCommand(job.Log))
		defer func() { log.Close(err != nil) }()
	}
	return job.Task.Run(ctx, w.scratch(), output, alive, job.Secrets)
}

func (w workDir) awaitStop(ctx context.Context) {
	_ = await.Quietly(ctx, 100*time.Millisecond, func() (bool, error) {
		_, err := os.Stat(w.file("stop"))
		return err == nil, nil
	})
}

// Job is what a runner does. It reaches the runner through a pipe, and is never stored.
// Where a binary can't start a copy of itself, the runner may be of a newer version.
type Job struct {
	Key     string `json:"key"`
	Cluster string `json:"cluster"`
	// What names the work in Start's errors.
	What string `json:"-"`
	// Timeout is the task's own, if it has one.
	Timeout time.Duration `json:"-"`
	// NotAfter is when the permission to start runs out. A worker that was frozen
	// just before the start, and given up for lost, can't start the work later.
	NotAfter time.Time `json:"notAfter"`
	// Secrets are hidden wherever the result quotes the work's output.
	Secrets redact.Secrets `json:"secrets,omitempty"`
	// Log says whose work it is, for refit logs.
	Log contract.LogLabel `json:"log,omitzero"`
	// Task is one more field of the JSON, named for its kind.
	Task Task `json:"-"`
}

// Task is a kind of work that a runner can do. It must survive being turned into JSON and back.
type Task interface {
	Kind() string
	// OutlivesRunner is true for a task that goes on if its runner dies, up to the timeout.
	// Whatever another task has left running by then is killed.
	OutlivesRunner() (timeout time.Duration, outlives bool)
	// Run does the work. Scratch is a private folder, and a process that inherits alive
	// keeps the work running. The end of ctx asks for a stop, which a task may ignore.
	// The error must be free of the secrets. With fault.ErrKilled in it, the work is lost.
	Run(ctx context.Context, scratch string, output, alive *os.File, secrets redact.Secrets) (contract.WorkResult, error)
}

// Logging is a Task that has something to say in refit logs.
type Logging interface {
	// LogTo is called before Run. The log redacts what it is given, and takes no write after Run has returned.
	// ShownBy is the command that prints the log.
	LogTo(log io.Writer, shownBy string)
}

// logsCommand names the run, since a message is still read after later runs.
func logsCommand(label contract.LogLabel) string {
	command := "refit logs " + text.Shell(label.Cluster) + " --run " + label.RunID
	if label.Node != "" {
		return command + " --node " + text.Shell(label.Node)
	}
	return command
}

func (j Job) encode() ([]byte, error) {
	fields := map[string]any{"key": j.Key, "cluster": j.Cluster, "notAfter": j.NotAfter, "secrets": j.Secrets, j.Task.Kind(): j.Task}
	if j.Log.RunID != "" {
		fields["log"] = j.Log
	}
	return json.Marshal(fields)
}

// decodeJob fills in the one of kinds that the job is of.
func decodeJob(input io.Reader, kinds []Task) (job Job, err error) {
	data, err := io.ReadAll(input)
	if err != nil {
		return job, err
	}
	var fields map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(data, &job), json.Unmarshal(data, &fields)); err != nil {
		return job, err
	}
	for _, kind := range kinds {
		if task, found := fields[kind.Kind()]; found {
			job.Task = kind
			return job, json.Unmarshal(task, kind)
		}
	}
	return job, errors.New("it is of a kind that this version of refit doesn't know")
}
