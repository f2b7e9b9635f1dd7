package remote

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
)

// target is work that ends as soon as it starts. It logs each change.
type target struct {
	phase Phase
	log   []string
}

func (t *target) change(call string, to Phase) error {
	t.log, t.phase = append(t.log, call), to
	return nil
}

func (*target) Namespace() string                        { return "" }
func (t *target) Inspect(context.Context) (State, error) { return State{Phase: t.phase}, nil }
func (t *target) Prepare(context.Context) error          { return t.change("prepare", Prepared) }
func (t *target) Start(context.Context) error            { return t.change("start", Ended) }
func (t *target) Forbid(context.Context) error           { return t.change("forbid", Forbidden) }
func (t *target) Remove(context.Context) error           { return t.change("remove", Missing) }

var (
	armed   = contract.Work{Deadline: time.Now().Add(time.Hour)}
	overdue = contract.Work{Deadline: time.Now().Add(-time.Hour)}
)

func TestLaunchStartsOnlyArmedWorkAndNeverTwice(t *testing.T) {
	for name, tc := range map[string]struct {
		found, want     Phase
		entry           contract.Work
		marked, settled bool
		log             string
	}{
		"new":                           {log: "mark prepare arm start", want: Ended},
		"armed, and not started":        {found: Prepared, entry: armed, marked: true, log: "arm start", want: Ended},
		"ended":                         {found: Ended, entry: armed, marked: true, want: Ended},
		"ended, and its mark has gone":  {found: Ended, want: Ended},
		"armed, with no trace":          {entry: armed, marked: true},
		"still running at its deadline": {found: Running, entry: overdue, marked: true},
		"over, and being removed":       {found: Prepared, entry: contract.Work{Over: true}, marked: true},
		"settled before it was armed":   {settled: true, log: "mark prepare forbid remove"},
	} {
		work := &target{phase: tc.found}
		state, err := Launch{Work: work, Entry: tc.entry, Marked: tc.marked, Assign: func(w contract.Work) error {
			switch {
			case w.Deadline.IsZero():
				return work.change("mark", work.phase)
			case tc.settled:
				return fault.Failf("the step is closed")
			}
			return work.change("arm", work.phase)
		}}.Run(t.Context())
		assert.Equal(t, tc.settled, err != nil, "%s: %v", name, err)
		assert.Equal(t, tc.want, state.Phase, name)
		assert.Equal(t, tc.log, strings.Join(work.log, " "), name)
	}
}

func TestWorkThatAWardenKeptFromStartingIsNotTakenForLost(t *testing.T) {
	work := &target{phase: Prepared}
	lifted := func(contract.Work) error { return fault.Interruptedf("it has released the node") }

	_, err := Launch{Work: work, Entry: overdue, Marked: true, Assign: lifted}.Run(t.Context())
	state, _ := Stop(t.Context(), work, overdue, nil)

	assert.ErrorIs(t, err, fault.ErrInterrupted)
	assert.Equal(t, Forbidden, state.Phase)
}

// cutOff is a target whose reply to Prepare comes after its caller was cancelled.
type cutOff struct {
	target
	cancel context.CancelFunc
}

func (c *cutOff) Prepare(ctx context.Context) error {
	c.cancel()
	return errors.Join(c.target.Prepare(ctx), ctx.Err())
}

func (c *cutOff) Inspect(ctx context.Context) (State, error) { return State{Phase: c.phase}, ctx.Err() }

func TestACancelledLaunchRemovesOnlyWhatItPreparedAfterTheSettle(t *testing.T) {
	for settled, want := range map[bool]string{true: "prepare forbid remove", false: "prepare"} {
		ctx, cancel := context.WithCancel(t.Context())
		work := &cutOff{cancel: cancel}
		_, err := Launch{
			Work: work, Assign: func(contract.Work) error { return nil },
			Settled: func(ctx context.Context) (bool, error) { return settled, ctx.Err() },
		}.Run(ctx)
		assert.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, want, strings.Join(work.log, " "))
	}
}

func TestStop(t *testing.T) {
	for name, tc := range map[string]struct {
		found, want Phase
		entry       contract.Work
		log         string
	}{
		"unarmed":                {found: Prepared, want: Forbidden},
		"armed, and not started": {found: Prepared, entry: armed, log: "forbid", want: Forbidden},
		"ended":                  {found: Ended, entry: armed, want: Ended},
		"armed, with no trace":   {entry: armed, want: Missing},
		"out of reach for good":  {found: Unreachable, entry: overdue, want: Missing},
	} {
		work := &target{phase: tc.found}
		state, err := Stop(t.Context(), work, tc.entry, nil)
		assert.NoError(t, err, name)
		assert.Equal(t, tc.want, state.Phase, name)
		assert.Equal(t, tc.log, strings.Join(work.log, " "), name)
	}
}
