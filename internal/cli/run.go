package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/internal/source/inputs"
	"github.com/refit-project/refit/internal/view"
	"github.com/refit-project/refit/internal/view/notify"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
	"github.com/refit-project/refit/starter"
)

const startTimeout = time.Minute

// runFlags are the flags that only run has.
type runFlags struct {
	set                                []string
	by, until                          string
	detach, ignoreWindows, workerFiles bool
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Start an upgrade, or attach to the same one, and follow it",
		Long: `Start an upgrade and follow it. If the same one is running, attach to it; a different one is refused.
The file may be a fleet's.

In local mode Ctrl-C cancels the upgrade and cleans up. Otherwise it only detaches.

Exit codes: 0 done; 1 failed or cancelled, and cleaned up; 2 refused before any change; 3 a person is needed,
something may still be held, or the run was left before its end; 4 done, with skipped work.`,
		Example: "  refit run upgrade.yaml\n  TEMPORAL_ADDRESS=temporal:7233 refit run upgrade.yaml --output json\n" +
			"  refit run upgrade.yaml --set version=v1.34.3 --until waiting",
		Args: oneArgument,
	}
	out, settings := addOutput(cmd), addSettings(cmd)
	addSet(cmd, &flags.set)
	cmd.Flags().BoolVar(&flags.detach, "detach", false, "exit 0 once the upgrade has started; needs a Temporal service")
	cmd.Flags().StringVar(&flags.until, "until", "", "with the value `waiting`, exit 3 once the run waits for an answer, a resume or a window")
	cmd.Flags().BoolVar(&flags.ignoreWindows, "ignore-windows", false, "let this run work outside the file's windows")
	cmd.Flags().BoolVar(&flags.workerFiles, "worker-files", false, "use the worker's files even if those beside the upgrade file differ")
	addBy(cmd, &flags.by)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if isFleetFile(args[0]) {
			return runFleetFile(cmd.Context(), args[0], *settings, flags, out)
		}
		s, err := runUpgrade(cmd.Context(), args[0], *settings, flags, out)
		if err != nil && out.isJSON() {
			s.Phase, s.Message = phaseOfError(err), err.Error()
			_ = printJSON(s) // the error below says the same
		}
		if err != nil || flags.detach {
			return err
		}
		return exitOfRun(s).asError()
	}
	return cmd
}

func (f runFlags) check(local bool) error {
	switch {
	case f.until != "" && f.until != string(spec.PhaseWaiting):
		return fmt.Errorf("--until %q: the only value is waiting", f.until)
	case f.detach && f.until != "":
		return errors.New("--detach returns at once, and --until later. Give one of them")
	case f.detach && local:
		return errors.New("--detach can't be used in local mode, where this process is the worker.\n" +
			"Set TEMPORAL_ADDRESS and run refit worker, or use --until waiting")
	}
	return nil
}

func runUpgrade(ctx context.Context, path string, settings session.Settings, flags runFlags, out *output) (spec.Status, error) {
	p, err := prepare(path, settings, flags)
	u, local := p.upgrade, p.target != nil
	notStarted := spec.Status{Cluster: u.Cluster}
	refuse := func(cause error) (spec.Status, error) {
		if p.objection != nil && !errors.Is(cause, p.objection) {
			cause = errors.Join(p.objection, cause)
		}
		if err := session.CheckNoneAbandoned(ctx, settings, u.Cluster, cause); err != nil {
			return notStarted, err
		}
		return notStarted, refused(cause)
	}
	if err != nil {
		return refuse(err)
	}
	interrupted, stop := interruption(ctx)
	defer stop()
	finisher := &session.Finisher{}
	if local {
		if finisher, err = session.StartFinisher(settings, u.Cluster); err != nil {
			return refuse(err)
		}
	}
	defer finisher.Close()
	s, err := session.Open(interrupted, settings, local)
	if err != nil {
		return refuse(err)
	}
	defer s.Close()
	if !local || u.Source.Git != "" {
		s.StartedIn = startedIn(interrupted, path)
	}
	if interrupted.Err() != nil {
		return refuse(errors.New("interrupted before the upgrade started"))
	}
	// An interrupt must not leave it unknown whether the run has started.
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	run, err := p.start(starting, s, path, flags)
	switch {
	case errors.Is(err, starter.ErrMayHaveStarted):
		return notStarted, fmt.Errorf("%w. Repeat this command, which attaches to it if so", err)
	case err != nil && p.objection != nil:
		return refuse(err)
	case err != nil:
		return refuse(errors.New(s.Advise(u.Cluster, err.Error())))
	}
	run.Local = local
	if local && run.Attached && run.Open {
		if err := s.CheckSameCluster(starting, run, p.target); err != nil {
			return refuse(err)
		}
	}
	announce(run, out)
	if run.Attached && !run.Open {
		return follow(ctx, interrupted, s, run, out, false), nil
	}
	flags.send(starting, run)
	// The worker comes second, so that a refused command never works on another's run.
	if err := s.Drive(starting, run, finisher); err != nil {
		if !run.Attached { // or the next worker would start what could not start here
			err = errors.Join(err, run.Terminate(starting))
		}
		return notStarted, err
	}
	if flags.detach {
		return detach(interrupted, s, run, out), nil
	}
	status := follow(ctx, interrupted, s, run, out, flags.until != "")
	finisher.Saw(status)
	if status.Phase.Final() {
		collect(ctx, run)
	}
	return status, nil
}

// send tells the run what the flags ask of it. It has started, so a failure is no refusal.
func (f runFlags) send(ctx context.Context, run starter.Run) {
	if f.ignoreWindows {
		if err := run.Signal(ctx, spec.VerbIgnoreWindows, spec.Steer{By: f.by}); err != nil {
			fmt.Fprintln(os.Stderr, "refit: the windows may still apply:", err)
		}
	}
	if !run.Local {
		if err := run.PromiseReturn(ctx, f.visit()); err != nil {
			fmt.Fprintln(os.Stderr, "refit: once this run has ended, the same command starts a new one:", err)
		}
	}
}

func announce(run starter.Run, out *output) {
	what := "Started"
	if run.Attached && run.Open {
		what = "Attached to the run in progress:"
	} else if run.Attached {
		what = "The run that was left has ended, and repeating this command starts a new one. This is"
	}
	_, _ = fmt.Fprintf(out.progress(), "%s workflow %s, run %s\n", what, run.WorkflowID, run.RunID)
}

// detach takes one look, so that a run with no worker says so.
func detach(ctx context.Context, s *session.Session, run starter.Run, out *output) spec.Status {
	status, err := run.Status(ctx)
	if err != nil { // it has started all the same
		status = spec.Status{Cluster: run.Cluster, WorkflowID: run.WorkflowID, RunID: run.RunID, Phase: spec.PhasePreflight}
	}
	status = s.Tailor(status)
	view.NewLog(out.progress()).Show(status, time.Now())
	if !status.Phase.Final() {
		_, _ = fmt.Fprintln(out.progress(), "Detached.", s.GoesOn(run.Cluster))
	}
	if out.isJSON() {
		_ = printJSON(status) // the exit code still tells
	}
	return status
}

// startedIn is the checkout that has the upgrade file, or else the working folder.
// The file itself travels to the worker, so it needn't be committed.
func startedIn(ctx context.Context, file string) source.WorkTree {
	if tree := source.Inspect(ctx, filepath.Dir(file), filepath.Base(file)); tree.Commit != "" {
		return tree
	}
	return source.Inspect(ctx, ".")
}

// prepared is an upgrade that may be started.
type prepared struct {
	upgrade spec.Upgrade
	// target is nil unless this process is the worker.
	target *kube.Cluster
	// objection is set if the upgrade may only attach to a run that has been started already.
	objection error
}

// start starts the upgrade, attaches to it, or finds the run that a pipeline comes back for.
func (p prepared) start(ctx context.Context, s *session.Session, path string, flags runFlags) (starter.Run, error) {
	if p.objection != nil {
		run, found, err := starter.Attach(ctx, s.Client, p.upgrade)
		if !found {
			return run, errors.Join(p.objection, err)
		}
		return run, nil
	}
	var demands spec.SourceDemands
	if p.target == nil && !flags.workerFiles {
		folder, err := folderOf(path)
		if err != nil {
			return starter.Run{}, err
		}
		demands.Files = inputs.Meant(ctx, p.upgrade, folder)
	}
	if p.target != nil {
		if ended, found, err := starter.RejoinUnattended(ctx, s.Client, p.upgrade); found || err != nil {
			return ended, err
		}
	} else if !flags.detach {
		from, visit := p.upgrade.Source, flags.visit()
		visit.Files, visit.FilesUnknown = demands.Files, flags.workerFiles || (from.Git != "" && !source.IsCommit(from.Ref))
		if ended, found, err := starter.Rejoin(ctx, s.Client, p.upgrade, visit); found || err != nil {
			return ended, err
		}
	}
	return starter.StartWith(ctx, s.Client, p.upgrade, demands)
}

func (f runFlags) visit() starter.Visit {
	return starter.Visit{Caller: caller(), Leaves: f.until != ""}
}

// prepare finds what is wrong with the command before any server is started.
func prepare(path string, settings session.Settings, flags runFlags) (p prepared, err error) {
	u, dir, err := readUpgrade(path, flags.set)
	if objection, ok := errors.AsType[specfile.Objection](err); ok {
		u, p.objection = objection.Upgrade, err
		dir, err = sourceDir(path, u)
	}
	p.upgrade = u
	if err != nil {
		return p, err
	}
	local, err := settings.IsLocal()
	if err != nil {
		return p, err
	}
	if err := flags.check(local); err != nil || !local {
		return p, err
	}
	if p.objection != nil && !settings.HasLocalRuns() {
		return p, p.objection
	}
	if u.Source.Git == "" {
		p.upgrade.Source.Dir = string(dir)
	}
	if _, err := notify.FromEnvironment(); err != nil {
		return p, err
	}
	p.target, err = kube.Open(u.Cluster, settings.Kubeconfig, u.Cluster)
	return p, err
}
