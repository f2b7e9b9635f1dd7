package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

const (
	// Past either of these a fleet lets the clusters at work finish, and continues as new. Temporal warns at 10,240 events and 10 MiB.
	fleetEvents = 6000
	fleetBytes  = 6 << 20
	// payloadsAtOnce bounds the copies of the upgrade, and of its files' digests, in one workflow task, for which Temporal allows 4 MiB.
	payloadsAtOnce = 1 << 20
)

var errHistoryFull = errors.New("the history is full")

// fleetRun is the state of a Fleet workflow.
type fleetRun struct {
	contract.FleetProgress
	file spec.Fleet
	// members has each cluster of the file, and waves has them by wave.
	members []*member
	waves   [][]*member
	// turns has the clusters that are being checked, or are having their turn.
	turns []*member
	// stopping is true once no further cluster may start.
	stopping bool
	// question is a wave's open one, and answer the last that a wave has got.
	question *spec.Question
	answer   spec.Decision
	// resting says what the fleet as a whole rests for.
	resting string
	// soakSkip is the skip that has ended the soak of the wave at hand.
	soakSkip *spec.Decision
}

// member is one cluster of a fleet.
type member struct {
	*spec.ClusterStatus
	spec  spec.FleetCluster
	check *contract.FirstCheck
	// run is set while its Upgrade is open.
	run      workflow.ChildWorkflowFuture
	resting  bool
	question *spec.Question
	// inDoubt is true from a step's failure to the end of the run, which a person may have go on.
	inDoubt bool
}

// fleet is the Fleet workflow. Only the workflow itself gives the second input, when it continues as new.
func fleet(ctx workflow.Context, input json.RawMessage, carried *contract.FleetProgress) (spec.FleetStatus, error) {
	f := &fleetRun{}
	err := f.begin(ctx, input, carried)
	if err == nil {
		err = inOrder(ctx, f.checkAll, f.upgradeWaves, f.awaitAttendance)
	}
	if errors.Is(err, errHistoryFull) {
		return spec.FleetStatus{}, f.continueAsNew(ctx)
	}
	return f.close(ctx, judge(ctx, err))
}

func (f *fleetRun) begin(ctx workflow.Context, input json.RawMessage, carried *contract.FleetProgress) error {
	if workflow.GetInfo(ctx).ContinuedExecutionRunID != "" && carried != nil {
		f.FleetProgress = *carried
		if err := json.Unmarshal(input, &f.file); err != nil {
			return err
		}
		f.findMembers()
		return f.serve(ctx)
	}
	f.Status = firstStatus(ctx)
	if err := f.serve(ctx); err != nil {
		return err
	}
	options := workflow.ActivityOptions{StartToCloseTimeout: 20 * time.Second, RetryPolicy: &temporal.RetryPolicy{MaximumInterval: 5 * time.Second}}
	resolved, err := execute(uncancellable(ctx), options, contract.ResolveFleet, input)
	if err != nil {
		return err
	}
	f.file, f.FleetSettings, f.Status.Waves = resolved.Fleet, resolved.FleetSettings, resolved.Fleet.Pending().Waves
	f.Checks = make([]contract.FirstCheck, len(f.file.Clusters()))
	f.findMembers()
	return f.recordCampaign(ctx)
}

func (f *fleetRun) findMembers() {
	f.waves = make([][]*member, len(f.file.Waves))
	for w, wave := range f.file.Waves {
		for c, cluster := range wave.Clusters {
			m := &member{ClusterStatus: &f.Status.Waves[w].Clusters[c], spec: cluster, check: &f.Checks[len(f.members)]}
			f.members, f.waves[w] = append(f.members, m), append(f.waves[w], m)
		}
	}
}

// recordCampaign writes to the memo, which the fleet's next run reads however this one ends.
func (f *fleetRun) recordCampaign(ctx workflow.Context) error {
	return workflow.UpsertMemo(ctx, map[string]any{contract.MemoCampaign: f.Campaign})
}

func (f *fleetRun) upgradeWaves(ctx workflow.Context) error {
	for ; f.Wave < len(f.file.Waves); f.Wave++ {
		wave := &f.Status.Waves[f.Wave]
		if wave.State == spec.StepPending {
			wave.State, wave.StartedAt = spec.StepRunning, workflow.Now(ctx).UTC()
			if err := f.forgetSoak(ctx); err != nil {
				return err
			}
		}
		if err := inOrder(ctx, f.awaitApproval, f.upgradeClusters, f.soakWave); err != nil {
			return err
		}
		wave.State, wave.EndedAt = spec.StepDone, workflow.Now(ctx).UTC()
		f.Started, f.Approved, f.WasSoaked, f.Watched, f.soakSkip = 0, false, false, 0, nil
	}
	return nil
}

// awaitApproval doesn't ask about a wave that earlier runs have finished.
func (f *fleetRun) awaitApproval(ctx workflow.Context) error {
	wave := f.file.Waves[f.Wave]
	if !wave.Approval || f.Approved || !slices.ContainsFunc(f.waves[f.Wave], func(m *member) bool { return !m.Earlier }) {
		return nil
	}
	answer, err := f.ask(ctx, wave)
	if err == nil && answer.Verb == spec.VerbReject {
		return ending{failed, fmt.Sprintf("wave %s was %s", wave.Name, describeDecision(answer))}
	}
	f.Approved = true
	return err
}

func (f *fleetRun) upgradeClusters(ctx workflow.Context) error {
	if err := f.spread(ctx, f.waves[f.Wave], &f.Started, f.file.Waves[f.Wave].MaxConcurrent, f.takeTurn); err != nil || !f.stopping {
		return err
	}
	return ending{severity: refused} // the clusters say why, and how bad it is
}

// spread works on the members from *next on, several at once, and returns when none is at work.
func (f *fleetRun) spread(ctx workflow.Context, members []*member, next *int, atOnce int, work func(workflow.Context, *member)) error {
	atOnce = min(atOnce, f.payloadsAtOnce())
	for *next < len(members) {
		if workflow.Await(ctx, func() bool { return len(f.turns) < atOnce }) != nil || ctx.Err() != nil || f.stopping || historyIsFull(ctx) {
			break
		}
		m := members[*next]
		*next++
		f.turns = append(f.turns, m)
		workflow.Go(ctx, func(ctx workflow.Context) {
			work(ctx, m)
			m.run, m.resting, m.question = nil, false, nil
			f.turns = slices.DeleteFunc(f.turns, func(other *member) bool { return other == m })
		})
	}
	_ = workflow.Await(uncancellable(ctx), func() bool { return len(f.turns) == 0 })
	if ctx.Err() == nil && !f.stopping && *next < len(members) {
		return errHistoryFull
	}
	return ctx.Err()
}

func (f *fleetRun) payloadsAtOnce() int {
	return max(1, payloadsAtOnce/(len(f.file.Upgrade.RawMessage)+f.DemandsSize()))
}

func historyIsFull(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() > fleetEvents || info.GetCurrentHistorySize() > fleetBytes
}

func (f *fleetRun) continueAsNew(ctx workflow.Context) error {
	// A message that has not been taken would be lost.
	_ = workflow.Await(ctx, func() bool { return workflow.AllHandlersFinished(ctx) && !hasUnreadSignals(ctx) })
	file, err := json.Marshal(f.file)
	if err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, spec.WorkflowFleet, json.RawMessage(file), &f.FleetProgress)
}
