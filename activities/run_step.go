package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.uber.org/zap"
	names "k8s.io/apimachinery/pkg/util/validation"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
)

var errNotDue = errors.New("another settle has dealt with the undo")

func (s *set) runCommand(ctx context.Context, in contract.StepInput) (contract.Outcome, error) {
	return s.runAction(ctx, launch{
		WorkInput: contract.WorkInput{Run: in.Run, Work: in.Command()}, step: in.Spec.Name,
		assign: func(w contract.Work) (contract.Work, error) {
			if in.Spec.Run.Undo != nil {
				if err := s.Lock(in.Run).AddUndo(ctx, in.Seq, in.Undo()); err != nil {
					return w, err
				}
			}
			return s.inStep(ctx, in.Run)(w)
		},
	}, func() (action.Call, error) {
		return action.Call{Action: in.Spec.Run.Action(), Dir: in.Dir, Version: in.Version}, nil
	})
}

func (s *set) runUndo(ctx context.Context, in contract.UndoInput) (contract.Outcome, error) {
	if in.Undo.Node != "" && len(names.IsDNS1123Subdomain(in.Undo.Node)) > 0 { // a mark can be forged
		return contract.Outcome{}, fault.Failf("its mark doesn't name a node")
	}
	patience := checkOutForUndoWithin
	if in.Holding {
		patience = checkOutForNodeWithin
	}
	// Any other error comes up again below, if the files are needed.
	if _, err := s.checkOutBy(ctx, in.Owner, time.Now().Add(patience)); errors.As(err, new(repositoryAway)) {
		return s.putOff(ctx, in, err)
	}
	out, err := s.runAction(ctx, launch{
		WorkInput: contract.WorkInput{Run: in.Run, Work: in.Undo.Work}, undoing: true, step: in.Undo.Step, node: in.Undo.Node,
		assign: func(w contract.Work) (contract.Work, error) {
			standing, due, err := s.Lock(in.Run).AssignUndo(ctx, w)
			if err == nil && !due {
				err = errNotDue
			}
			return standing, err
		},
	}, func() (action.Call, error) {
		c, err := s.markedAction(ctx, in.Run, in.Undo.Step, in.Undo.Action)
		if err != nil {
			return c, err
		}
		c.Group = in.Undo.Group
		c.NodeEnv, err = s.nodeEnv(ctx, in.Undo.Node, "")
		return c, err
	})
	if errors.Is(err, errNotDue) {
		return contract.Outcome{Phase: contract.WorkForbidden}, nil
	}
	return out, err
}

// putOff keeps an undo due for as long as its repository is away. No node waits for one that hasn't started.
func (s *set) putOff(ctx context.Context, in contract.UndoInput, cause error) (contract.Outcome, error) {
	why := s.redact(cause.Error())
	var due *contract.Work
	switch err := s.Lock(in.Run).AmendWork(ctx, in.Undo.Work.Key, func(w *contract.Work) { due = w }); {
	case err != nil:
		return contract.Outcome{}, err
	case due == nil: // a forced repair has given it up
		return contract.Outcome{Phase: contract.WorkForbidden}, nil
	case due.Folder != "" && due.Folder != s.Folder.ID: // another worker has started it
		return contract.Outcome{Folder: due.Folder}, nil
	case in.Holding && time.Now().After(due.Deadline): // before that it may be running
		return contract.Outcome{Phase: contract.WorkNotStarted, PutOff: why}, nil
	}
	if activity.GetInfo(ctx).Attempt%10 == 1 { // about once a minute
		s.Log.Warn("an undo waits for its repository", zap.String("undo", in.Undo.Work.What), zap.String("cause", why))
	}
	return contract.Outcome{}, fault.Transientf("%s waits for its repository: %s", in.Undo.Work.What, why)
}

func (s *set) dropUndo(ctx context.Context, in contract.UndoInput) error {
	if in.Undo.Work.Remote != nil {
		if err := s.endWork(ctx, contract.WorkInput{Run: in.Run, Work: in.Undo.Work}); err != nil {
			return err
		}
	}
	return s.DropUndo(ctx, in)
}

func (s *set) commitRun(ctx context.Context, run contract.Run) error { return s.Lock(run).Commit(ctx) }
