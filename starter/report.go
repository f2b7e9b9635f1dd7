package starter

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

// Report gives the account of the run, and changes nothing. That of a closed run needs no worker.
func (r Run) Report(ctx context.Context) (spec.Report, error) {
	report, err := r.account(ctx)
	if err != nil {
		return report, err
	}
	return r.withPeople(ctx, wording.WithDeletedAndLeft(report))
}

// account is the run's own, with that of its repairs and resets.
func (r Run) account(ctx context.Context) (spec.Report, error) {
	s, err := r.status(ctx, spec.Status{Phase: spec.PhasePreflight})
	if err != nil || s.Phase != spec.PhaseTerminated {
		return s.Report(time.Now()), err
	}
	repairs, err := r.repairsAfter(ctx, s.EndedAt)
	if err != nil {
		return spec.Report{}, fmt.Errorf("looking for the repairs of %s: %w", r.Cluster, err)
	}
	var repaired spec.Repaired
	finished := false
	for _, repair := range repairs {
		finished = !isOpen(repair)
		if !finished {
			break
		}
		// The next repair tries again what is held, and says if it still is.
		standing := slices.DeleteFunc(repaired.Problems, func(p string) bool { return slices.Contains(repaired.Held, p) })
		repaired = spec.Repaired{Cluster: r.Cluster, Settled: repaired.Settled, Problems: standing}
		if finished, err = awaitRepair(ctx, r.client, repair.GetExecution().GetRunId(), &repaired); err != nil {
			return spec.Report{}, err
		}
	}
	if !finished {
		s.Message += r.repairHint()
	}
	s, _, err = r.withResets(ctx, withRepair(s, repaired))
	return s.Report(time.Now()), err
}

func withRepair(s spec.Status, repaired spec.Repaired) spec.Status {
	s.Undone = union(s.Undone, repaired.Settled)
	if len(repaired.Problems) > 0 {
		s.Phase, s.Message = spec.PhaseNeedsPerson, s.Message+"\n"+strings.Join(repaired.Problems, "\n")
	}
	return s
}

// repairsAfter returns, oldest first, the repairs that can have worked for this run:
// those from its end until the end of the cluster's next run.
func (r Run) repairsAfter(ctx context.Context, end time.Time) ([]*workflowpb.WorkflowExecutionInfo, error) {
	id, after := spec.RepairWorkflowID(r.Cluster), strconv.Quote(end.UTC().Format(time.RFC3339Nano))
	repairs, err := list(ctx, r.client, fmt.Sprintf("WorkflowId = %s AND CloseTime > %s", strconv.Quote(id), after))
	if err != nil {
		return nil, err
	}
	// The list lags behind, so the latest is asked for by name.
	latest, err := r.client.DescribeWorkflowExecution(ctx, id, "")
	if err != nil && !notFound(err) {
		return nil, err
	} else if info := latest.GetWorkflowExecutionInfo(); err == nil && (info.GetCloseTime() == nil || info.GetCloseTime().AsTime().After(end)) {
		repairs = append(repairs, info)
	}
	later, err := list(ctx, r.client, upgradesOf(r.Cluster)+" AND StartTime > "+after)
	if err != nil {
		return nil, err
	}
	repairs = slices.DeleteFunc(repairs, func(repair *workflowpb.WorkflowExecutionInfo) bool {
		return slices.ContainsFunc(later, func(next *workflowpb.WorkflowExecutionInfo) bool {
			return !isOpen(next) && next.GetCloseTime().AsTime().Before(repair.GetStartTime().AsTime())
		})
	})
	slices.SortFunc(repairs, byStart)
	return repairs, nil
}

func (r Run) repairHint() string {
	return "\nWorkers repair what it held. To be sure that they have, run: " + r.command("repair")
}

// withResets adds the cleanup of the runs that resets have made of this one. They have its marks, so
// one of them may have read a problem from the lock, and freed that, before any repair looked.
func (r Run) withResets(ctx context.Context, s spec.Status) (_ spec.Status, cleaningUp bool, _ error) {
	for {
		d, err := r.client.DescribeWorkflowExecution(ctx, r.WorkflowID, r.RunID)
		if notFound(err) {
			return s, false, nil
		} else if err != nil {
			return s, false, fmt.Errorf("asking Temporal about %s: %w", r.WorkflowID, err)
		}
		r.RunID = d.GetWorkflowExtendedInfo().GetResetRunId()
		if r.RunID == "" {
			return s, false, nil
		}
		// One that no worker answers for may be cleaning up. The steps keep its history from being taken for an answer.
		next, err := r.status(ctx, spec.Status{Phase: spec.PhaseCleaningUp, Steps: s.Steps})
		switch {
		case notFound(err):
			return s, false, nil
		case err != nil || !next.Phase.Final():
			return s, next.Phase == spec.PhaseCleaningUp, err
		case next.Phase == spec.PhaseNeedsPerson:
			s.Phase, s.Message = next.Phase, fmt.Sprintf("%s\nThe reset started run %s, which needs a person:\n%s", s.Message, r.RunID, next.Message)
		}
		s.Undone = union(s.Undone, next.Undone)
	}
}
