package activities

import (
	"cmp"
	"context"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/await"
)

// after runs fn only if check passes for the run of its input.
func after[I contract.Scoped, O any](check func(context.Context, contract.Run) error, fn handler[I, O]) handler[I, O] {
	return func(ctx context.Context, in I) (out O, err error) {
		if err := check(ctx, in.Scope()); err != nil {
			return out, err
		}
		return fn(ctx, in)
	}
}

// identified runs fn only on the cluster that the run started on. On another,
// an undo would find no marks and take that for success.
func identified[I contract.Scoped, O any](s *set, fn handler[I, O]) handler[I, O] {
	return after(s.checkIdentity, fn)
}

// forward runs fn only while the run may still make changes.
func forward[I contract.Scoped, O any](s *set, fn handler[I, O]) handler[I, O] {
	return after(s.mayGoOnHere, fn)
}

// mayGoOnHere asks which cluster this is only after a no. One whose lock the run holds is the run's own.
func (s *set) mayGoOnHere(ctx context.Context, run contract.Run) error {
	if err := s.mayGoOn(ctx, run); err != nil {
		return cmp.Or(s.checkIdentity(ctx, run), err)
	}
	await.Say(ctx, "")
	return nil
}

func (s *set) checkIdentity(ctx context.Context, run contract.Run) error {
	identity, err := s.Cluster.Identity(ctx)
	if err != nil {
		return err
	}
	if identity != run.Identity {
		return fault.Transientf("waiting for a worker that reaches the right cluster: this one's %s has kube-system UID %s, and the run started on %s.\n"+
			"If that cluster is gone for good, run: refit cancel %[1]s --force", s.Cluster.Name, identity, run.Identity)
	}
	await.Say(ctx, "")
	return nil
}

func (s *set) mayGoOn(ctx context.Context, run contract.Run) error {
	if err := s.stillOpen(ctx, run); err != nil {
		return err
	}
	if run.OnlyWatches {
		return s.checkIdentity(ctx, run)
	}
	return s.Lock(run).Check(ctx, run.Seq)
}

// stillOpen is needed beside the lock: a run that was terminated while no worker
// was up still holds it, and its children's retries can come before their cancel.
func (s *set) stillOpen(ctx context.Context, run contract.Run) error {
	open, err := s.temporal.IsOpen(ctx, run.Owner.WorkflowID, run.Owner.RunID)
	if err == nil && !open {
		return fault.Failf("%s was terminated or reset, so nothing more is started. Run the same file again to carry on", run.Owner)
	}
	return err
}
