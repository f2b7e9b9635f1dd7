package workflows

import (
	"errors"
	"fmt"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/view/wording"
	"github.com/refit-project/refit/spec"
)

const (
	checksAtOnce = 20
	// A cluster whose task nobody has taken for this long is said to have no worker.
	workerPatience = 10 * time.Second
	// These bound what a fleet keeps of its clusters' blockers, and the pins that it offers to each check.
	maxFleetFindings, maxSharers, maxFindingSize = 50, 20, 2 << 10
	maxPinsOffered                               = 50
)

// checkAll looks at every cluster before the first is touched.
func (f *fleetRun) checkAll(ctx workflow.Context) error {
	if f.Status.Phase != spec.PhasePreflight {
		return nil
	}
	if err := f.spread(ctx, f.members, &f.Checked, checksAtOnce, f.checkCluster); err != nil {
		return err
	}
	if slices.ContainsFunc(f.members, func(m *member) bool { return m.State != spec.ClusterPending && !m.Earlier }) {
		return ending{severity: refused} // the clusters say why
	}
	f.Status.Phase = spec.PhaseRunning
	return nil
}

func (f *fleetRun) checkCluster(ctx workflow.Context, m *member) {
	look, err := f.checkWithSharedPins(ctx, m)
	if end := judge(ctx, err).beforeAnyChange(); !end.ok() {
		f.notStarted(m, end)
		return
	}
	m.State, m.Message, m.From, m.To, m.check.Digest = spec.ClusterPending, "", look.From, look.To, look.Digest
	if look.Notify && f.Notifier == "" {
		f.Notifier = m.Name
	}
	if twin := f.reaching(look.Identity); twin != nil {
		look.Done, look.Blockers = nil, append(look.Blockers, wording.NamedTwice([]string{twin.Name, m.Name}, string(look.Identity)))
	}
	m.check.Identity = look.Identity
	if look.Done != nil {
		*m.ClusterStatus = *look.Done
	} else if len(look.Blockers) > 0 {
		f.notStarted(m, ending{refused, text.Lines(wording.Findings(look.Blockers), 3)})
		f.Status.Findings = withFindings(f.Status.Findings, m.Name, look.Blockers)
	}
}

// reaching returns the member that has been found to be that cluster, or nil.
func (f *fleetRun) reaching(identity types.UID) *member {
	if i := slices.IndexFunc(f.Checks, func(c contract.FirstCheck) bool { return c.Identity == identity }); i >= 0 && identity != "" {
		return f.members[i]
	}
	return nil
}

// checkWithSharedPins checks again if another cluster has meanwhile found another commit or chart for the same words.
func (f *fleetRun) checkWithSharedPins(ctx workflow.Context, m *member) (look contract.ClusterLook, err error) {
	var needed []contract.Pin
	for agreed := false; !agreed; {
		err = f.whileAttended(ctx, m, func(ctx workflow.Context) (err error) {
			in := f.inputOf(m)
			in.Pins = slices.Concat(needed, f.Pins[:min(len(f.Pins), maxPinsOffered)])
			look, err = lookWhenFree(ctx, m, contract.CheckCluster, in)
			return err
		})
		if err != nil {
			return look, err
		}
		agreed, m.check.Pins = true, nil
		for _, pin := range look.Pins {
			i := slices.IndexFunc(f.Pins, func(known contract.Pin) bool { return known.Of == pin.Of })
			if i < 0 {
				i, f.Pins = len(f.Pins), append(f.Pins, pin)
			}
			if f.Pins[i] != pin && !slices.Contains(needed, f.Pins[i]) {
				agreed, needed = false, append(needed, f.Pins[i])
			}
			m.check.Pins = append(m.check.Pins, i)
		}
	}
	return look, nil
}

// whileAttended puts a check aside, and repeats it later, when a local fleet loses its command.
func (f *fleetRun) whileAttended(ctx workflow.Context, m *member, check stage) (err error) {
	for done := false; !done && err == nil; {
		if err := m.rest(ctx, func() bool { return !f.Unattended }); err != nil {
			return err
		}
		err = unless(ctx, func() bool { return f.Unattended }, check, func(workflow.Context) error {
			done = true
			return nil
		})
	}
	return err
}

// rest is for a member that has no run open.
func (m *member) rest(ctx workflow.Context, over func() bool) error {
	m.State, m.Message, m.resting = spec.ClusterPending, "", true
	err := workflow.Await(ctx, over)
	m.resting = false
	return err
}

func (f *fleetRun) inputOf(m *member) contract.ClusterInput {
	in := contract.ClusterInput{
		Upgrade: f.file.Upgrade, Cluster: m.spec, Folder: f.Demands.Folder, Demands: f.DemandsOf(m.Name), Campaign: f.Campaign.ID, Digest: m.check.Digest,
	}
	for _, i := range m.check.Pins {
		in.Pins = append(in.Pins, f.Pins[i])
	}
	return in
}

// lookWhenFree waits, and says so, for a cluster that has no worker or has a run of its own.
func lookWhenFree(ctx workflow.Context, m *member, activity contract.Activity[contract.ClusterInput, contract.ClusterLook], in contract.ClusterInput) (contract.ClusterLook, error) {
	for {
		m.State, m.Message = spec.ClusterRunning, "being checked"
		options := workflow.ActivityOptions{Summary: m.Name, TaskQueue: spec.TaskQueue(m.Name), ScheduleToStartTimeout: workerPatience}
		look, err := callForgetting(ctx, options, activity, in)
		var timeout *temporal.TimeoutError
		switch {
		case errors.As(err, &timeout) && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START:
			m.Message = fmt.Sprintf("waiting for a worker on task queue %s.\nStart one with: refit worker --cluster %s", spec.TaskQueue(m.Name), text.Shell(m.Name))
		case err == nil && look.Busy != "":
			m.Message = look.Busy
		default:
			return look, err
		}
		m.State, options.ScheduleToStartTimeout = spec.ClusterWaiting, 0
		if _, err := callForgetting(ctx, options, contract.AwaitCluster, contract.AwaitClusterInput{UntilFree: look.Busy != ""}); err != nil {
			return look, err
		}
	}
}

// callForgetting is callWith for an activity that changes nothing. A cancel doesn't wait for it, since its worker may be gone.
func callForgetting[I, O any](ctx workflow.Context, options workflow.ActivityOptions, activity contract.Activity[I, O], in I) (O, error) {
	var out O
	var err error
	returned := false
	workflow.Go(ctx, func(ctx workflow.Context) {
		out, err = callWith(ctx, options, activity, in)
		returned = true
	})
	if cancelled := workflow.Await(ctx, func() bool { return returned }); cancelled != nil {
		return *new(O), cancelled
	}
	return out, err
}

// withFindings adds a cluster's blockers. One that several clusters have is listed once.
func withFindings(all []spec.FleetFinding, cluster string, found []spec.Finding) []spec.FleetFinding {
	for _, finding := range found {
		finding.Message, finding.Remedy = text.Clip(finding.Message, maxFindingSize), text.Clip(finding.Remedy, maxFindingSize)
		switch i := slices.IndexFunc(all, func(known spec.FleetFinding) bool { return known.Finding == finding }); {
		case i < 0 && len(all) < maxFleetFindings:
			all = append(all, spec.FleetFinding{Finding: finding, Clusters: []string{cluster}})
		case i < 0:
		case len(all[i].Clusters) < maxSharers:
			all[i].Clusters = append(all[i].Clusters, cluster)
		default:
			all[i].MoreClusters++
		}
	}
	return all
}
