package workflows

import (
	"fmt"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

const (
	// A worker removes a checkout that has not been asked for in an hour, unless its run has the lock.
	longestWaveStretch = 30 * time.Minute
	// A watch that a pause has stopped gets this long to say how far it came.
	lastWord = 15 * time.Second
	// The clusters whose watch goes on for this long after the soak's time are named.
	overdueAfter = time.Minute
	// A soak of many clusters needs most of a history.
	eventsPerWatch = 6
)

// soakKey stands for the wave at hand: its soak, and what its clusters get.
func (f *fleetRun) soakKey() string {
	digests := contract.Files{"": f.file.Waves[f.Wave].Soak.String()}
	for _, m := range f.waves[f.Wave] {
		digests[m.Name] = m.check.Digest
	}
	return contract.DigestFiles(digests)
}

// forgetSoak comes before a wave's first change, after which an earlier soak says nothing.
func (f *fleetRun) forgetSoak(ctx workflow.Context) error {
	key := f.soakKey()
	f.WasSoaked = slices.Contains(f.Campaign.Soaked, key)
	if !f.WasSoaked || !slices.ContainsFunc(f.waves[f.Wave], func(m *member) bool { return !m.Earlier }) {
		return nil
	}
	f.Campaign.Soaked = slices.DeleteFunc(f.Campaign.Soaked, func(other string) bool { return other == key })
	return f.recordCampaign(ctx)
}

func (f *fleetRun) rememberSoak(ctx workflow.Context) error {
	const kept = 100
	if key := f.soakKey(); !slices.Contains(f.Campaign.Soaked, key) {
		f.Campaign.Soaked = append(f.Campaign.Soaked[max(0, len(f.Campaign.Soaked)+1-kept):], key)
	}
	return f.recordCampaign(ctx)
}

// soakWave sees that all of the wave's clusters stay well. It holds nothing, and a pause stops its clock.
func (f *fleetRun) soakWave(ctx workflow.Context) error {
	wave, whole := &f.Status.Waves[f.Wave], f.file.Waves[f.Wave].Soak
	if whole == 0 {
		return nil
	}
	if f.WasSoaked && !slices.ContainsFunc(f.waves[f.Wave], func(m *member) bool { return m.Changed }) {
		wave.Soak = "soaked in an earlier run"
		return f.rememberSoak(ctx)
	}
	progress := func() string { return (&watch{whole: time.Duration(whole), watched: f.Watched}).progress() }
	wave.Soaking = true
	defer func() { wave.Soaking, wave.ExpectedEnd = false, time.Time{} }()
	for f.Watched < time.Duration(whole) && f.soakSkip == nil {
		wave.Soak, wave.ExpectedEnd = progress(), time.Time{}
		if err := f.rest(ctx, f.whyHeld(), func() bool { return !f.isHeld() || f.soakSkip != nil }); err != nil {
			return err
		}
		if f.soakSkip != nil {
			break
		}
		if f.watchesNeedNewHistory(ctx, len(wave.Clusters)) {
			return errHistoryFull
		}
		if err := f.watchClusters(ctx, wave, time.Duration(whole)); err != nil {
			return err
		}
	}
	wave.Soak = "all stayed well for " + whole.String()
	if f.soakSkip != nil {
		wave.Soak = progress() + "; the rest was " + describeDecision(*f.soakSkip)
	}
	return f.rememberSoak(ctx)
}

// watchesNeedNewHistory is false in a history that has just begun, however many the watches are. Each has a copy of the upgrade.
func (f *fleetRun) watchesNeedNewHistory(ctx workflow.Context, watches int) bool {
	events, bytes := workflow.GetInfo(ctx).GetCurrentHistoryLength(), workflow.GetInfo(ctx).GetCurrentHistorySize()
	return events > fleetEvents/10 && events+watches*eventsPerWatch > fleetEvents ||
		bytes > fleetBytes/2 && bytes+watches*len(f.file.Upgrade.RawMessage) > fleetBytes
}

// watchClusters watches each cluster from its own worker, until the soak is over or interrupted, or one is unwell.
func (f *fleetRun) watchClusters(ctx workflow.Context, wave *spec.WaveStatus, whole time.Duration) error {
	watching, stop := workflow.WithCancel(ctx)
	defer stop()
	f.Watches++
	left, open := whole-f.Watched, slices.Clone(f.waves[f.Wave])
	least, unwell, over := left, false, false
	defer func() { over = true }()
	wave.Soak, wave.ExpectedEnd = "soaking for "+spec.Duration(whole).String(), workflow.Now(ctx).Add(left).UTC()
	atOnce := f.payloadsAtOnce()
	for i, m := range f.waves[f.Wave] {
		child := f.startWatch(watching, m, left, whole)
		workflow.Go(uncancellable(ctx), func(patient workflow.Context) {
			watched, end := resultOf[contract.WaveSoaked](patient, child).Watched, judge(watching, child.Get(patient, nil))
			if over {
				return
			}
			least, open = min(least, watched), slices.DeleteFunc(open, func(other *member) bool { return other == m })
			if end.severity > cancelled {
				m.State, m.Message, unwell = spec.ClusterUnwell, f.cause(end.message), true
			}
		})
		if (i+1)%atOnce == 0 {
			_ = child.GetChildWorkflowExecution().Get(ctx, nil) // its result has any error
		}
	}

	ended := func() bool { return len(open) == 0 || unwell || f.isHeld() || f.soakSkip != nil }
	inTime, err := workflow.AwaitWithTimeout(ctx, left+overdueAfter, ended)
	for err == nil && !inTime {
		wave.Soak, wave.ExpectedEnd = overdue(open), time.Time{}
		waitedFor := len(open)
		err = workflow.Await(ctx, func() bool { return ended() || len(open) < waitedFor })
		inTime = ended()
	}
	stop()
	if err == nil && !unwell {
		_, err = workflow.AwaitWithTimeout(ctx, lastWord, func() bool { return len(open) == 0 })
	}
	switch {
	case unwell:
		wave.Soak = "a cluster did not stay well"
		return ending{severity: failed}
	case err != nil:
		wave.Soak = wording.SoakCutShort
	case len(open) == 0:
		f.Watched += least
	}
	return err
}

func overdue(open []*member) string {
	var names []string
	for _, m := range open {
		names = append(names, m.Name)
	}
	return "waiting for " + text.List(names, 10) + ", whose watch is behind"
}

func (f *fleetRun) startWatch(ctx workflow.Context, m *member, left, whole time.Duration) workflow.ChildWorkflowFuture {
	id := fmt.Sprintf("%s/soak/%s-%d/%s", f.Status.WorkflowID, f.Status.RunID, f.Watches, m.Name)
	in := contract.WaveSoakInput{ClusterInput: f.inputOf(m), For: left, Whole: whole, UpgradeRunID: m.RunID}
	in.Demands = spec.SourceDemands{}
	return workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, TaskQueue: spec.TaskQueue(m.Name), StaticSummary: summaryOf("soak of " + m.Name), WorkflowTaskTimeout: memberTaskTimeout,
		ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL, WaitForCancellation: true,
	}), contract.WorkflowWaveSoak, in)
}

// waveSoak is the WaveSoak workflow, which watches one cluster.
func waveSoak(ctx workflow.Context, in contract.WaveSoakInput) (contract.WaveSoaked, error) {
	w := &watch{whole: in.Whole, watched: in.Whole - in.For, upgradeRunID: in.UpgradeRunID}
	soak, err := call(ctx, contract.ResolveSoak, "", in)
	if err == nil && soak.Before.At.IsZero() {
		soak.Before.At = workflow.Now(ctx)
		soak.Before.Baseline, err = call(ctx, contract.TakeBaseline, "", contract.WorkloadsInput{Run: soak.Run, Validate: spec.Validate{Timeout: soak.Upgrade.Validate.Timeout}})
	}
	if err == nil {
		err = w.begin(ctx, waveChecks(soak.Resolved), soak.Before)
	}
	for err == nil && w.watched < w.whole {
		_, err = w.stretch(ctx, in.Cluster.Name, longestWaveStretch)
	}
	end := judge(ctx, err)
	if end.severity > cancelled {
		end.severity = failed
	}
	return closeWith(end, contract.WaveSoaked{Watched: w.watched - (in.Whole - in.For)})
}

// waveChecks has the upgrade's checks that are due after a step or at its end.
func waveChecks(run contract.Resolved) contract.ChecksInput {
	v := run.Upgrade.Validate
	v.Checks = slices.DeleteFunc(slices.Clone(v.Checks), func(c spec.Check) bool {
		return !slices.Contains(c.When, spec.MomentStep) && !slices.Contains(c.When, spec.MomentEnd)
	})
	return contract.ChecksInput{Run: run.Run, Validate: v, When: "of the wave's soak", Dir: run.Dir, Version: run.Upgrade.Version}
}
