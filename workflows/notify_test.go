package workflows

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

func TestEachStuckNodeIsToldOfOnceAndInTurn(t *testing.T) {
	w, _ := newWorld(t, 0, rollStep)
	var told []string
	answer(w, contract.SendNotification, func(n spec.Notification) (contract.None, error) {
		told = append(told, strings.Fields(n.Message)[0])
		return contract.None{}, nil
	})
	w.ExecuteWorkflow(func(ctx workflow.Context) error {
		var r run
		r.in.Notify = true
		for start := range 20 {
			r.notifyStuck(ctx, "step", spec.Work{WorkflowID: fmt.Sprint("step.", start, "/a"), Object: "a"})
			r.notifyStuck(ctx, "step", spec.Work{WorkflowID: "step/b", Object: "b"})
			_ = workflow.Sleep(ctx, time.Minute)
		}
		return nil
	})
	require.NoError(t, w.GetWorkflowError())
	require.Equal(t, []string{"a", "b"}, told)
}

func TestAFailureIsToldOfOnce(t *testing.T) {
	for name, c := range map[string]struct {
		cleanup time.Duration
		end     ending
		want    []string
	}{
		"a quick cleanup": {time.Second, ending{failed, "no disk"}, []string{"first/end failed: no disk"}},
		"a slow cleanup":  {time.Hour, ending{failed, "no disk"}, []string{"first/failure-0 cleaningUp: no disk", "first/end failed: "}},
		"a slow cleanup that fails": {time.Hour, ending{needsPerson, "no disk\nthe undo failed"},
			[]string{"first/failure-0 cleaningUp: no disk", "first/end-needsPerson needsPerson: the undo failed"}},
	} {
		w, _ := newWorld(t, 0, rollStep)
		var told []string
		answer(w, contract.SendNotification, func(n spec.Notification) (contract.None, error) {
			told = append(told, fmt.Sprint(n.ID, " ", n.Phase, ": ", n.Message))
			return contract.None{}, nil
		})
		w.ExecuteWorkflow(func(ctx workflow.Context) error {
			r := run{status: spec.Status{RunID: "reset", Phase: spec.PhaseCleaningUp, Message: "no disk"}}
			r.in.Notify, r.in.Owner.RunID = true, "first"
			cleanedUp := r.notifyIfSlow(ctx)
			_ = workflow.Sleep(ctx, c.cleanup)
			cleanedUp()
			_, _ = r.close(ctx, c.end)
			return workflow.Sleep(ctx, time.Hour)
		})
		require.NoError(t, w.GetWorkflowError())
		require.Equal(t, c.want, told, name)
	}
}
