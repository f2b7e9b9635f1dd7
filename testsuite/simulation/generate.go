package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/refit-project/refit/spec"
)

const (
	clusterName   = "sim"
	oldVersion    = "v1.33.4"
	newVersion    = "v1.34.3"
	zoneLabel     = "zone"
	revisionValue = "image-2"
	// largeRoll is more nodes than one run of a step's workflow takes.
	largeRoll = 204
)

// scenario is an upgrade file, and the kind of cluster that it meets.
type scenario struct {
	file spec.Upgrade
	// roll is the file's nodes step, if it has one. AtOnce is how many workers that may take out.
	roll   *spec.Nodes
	atOnce int

	servers, workers int
	// registersAnew is true if a node's command gives it a new Node object.
	registersAnew bool
	// destroys is true if the Terraform and Helm steps would destroy data.
	destroys bool
	// appliesRelease is true if Terraform upgrades a Helm release.
	appliesRelease     bool
	hasFiles, notifies bool
	// isHop is true if the steps are those of one hop of eachMinor.
	isHop bool
}

func (sc scenario) isLarge() bool { return sc.workers == largeRoll }

func (sc scenario) input() json.RawMessage {
	data, err := json.Marshal(sc.file)
	must(err)
	return data
}

func generate(d dice) scenario {
	sc := scenario{
		file:    spec.Upgrade{APIVersion: spec.APIVersion, Kind: spec.Kind, Cluster: clusterName, Version: newVersion},
		servers: oneOf(d, 0, 0, 0, 1, 2), workers: oneOf(d, 1, 2, 2, 3, 3, 5),
		registersAnew: d.oneIn(6), destroys: d.oneIn(4), appliesRelease: d.oneIn(2), hasFiles: d.oneIn(3), notifies: d.oneIn(4),
	}
	if d.oneIn(2) {
		sc.file.OnFailure = spec.OnFailureAsk
	}
	if d.oneIn(400) {
		sc.workers, sc.atOnce = largeRoll, 6
		sc.roll = &spec.Nodes{MaxUnavailable: "6", Upgrade: program("upgrade")}
		sc.file.Steps = []spec.Step{{Nodes: sc.roll}}
		return sc
	}
	for len(sc.file.Steps) == 0 {
		sc.addSteps(d)
	}
	if sc.isHop = d.oneIn(4); d.oneIn(5) {
		sc.file.Steps = slices.Insert(sc.file.Steps, d.IntN(len(sc.file.Steps)+1), spec.Step{Soak: &spec.Soak{For: spec.Duration(6 * time.Second)}})
	}
	if d.oneIn(4) {
		sc.file.Validate.Checks = []spec.Check{{Name: "healthy", Exec: []string{"check"}}}
	}
	if d.oneIn(10) {
		sc.file.Windows = []spec.Window{{Start: "00:00", End: "02:00"}}
	}
	return sc
}

func (sc *scenario) addSteps(d dice) {
	add := func(step spec.Step) { sc.file.Steps = append(sc.file.Steps, step) }
	if d.oneIn(4) {
		add(runStep(d))
	}
	if d.oneIn(6) {
		add(snapshotStep())
	}
	applies := d.oneIn(3)
	if applies {
		add(terraformStep(d))
	}
	if d.oneIn(6) {
		add(spec.Step{Approval: &spec.Approval{}})
	}
	if !d.oneIn(4) {
		sc.generateRoll(d)
		add(spec.Step{Nodes: sc.roll})
		if sc.roll.Upgrade.Managed == nil && d.oneIn(3) {
			sc.file.Revision = spec.Revision{Text: revisionValue}
			if applies {
				sc.file.Revision = spec.Revision{TerraformOutput: "image"}
			}
		}
	}
	if d.oneIn(3) {
		add(helmStep(d))
	}
	if d.oneIn(6) {
		add(runStep(d))
	}
}

func program(name string) spec.Action { return spec.Action{Exec: []string{name}} }

func runStep(d dice) spec.Step {
	run := &spec.Run{Exec: []string{"run"}}
	if !d.oneIn(3) {
		run.Undo = new(program("undo"))
	}
	return spec.Step{Run: run}
}

func terraformStep(d dice) spec.Step {
	t := &spec.Terraform{Dir: "/infra", OnDestroy: spec.OnDestroyAsk}
	if !d.oneIn(4) {
		t.Expect.ControlPlaneVersion = newVersion
	}
	return spec.Step{Terraform: t}
}

func helmStep(d dice) spec.Step {
	h := &spec.Helm{OnDestroy: spec.OnDestroyAsk, Rollback: oneOf(d, spec.RollbackStep, spec.RollbackStep, spec.RollbackRelease, spec.RollbackNever)}
	for i := range 1 + d.IntN(3) {
		h.Releases = append(h.Releases, spec.Release{Name: fmt.Sprint("app-", i), Namespace: "apps", Chart: "/charts/app", CRDs: oneOf(d, spec.CRDsSkip, spec.CRDsApply)})
	}
	return spec.Step{Helm: h}
}

func (sc *scenario) generateRoll(d dice) {
	n := &spec.Nodes{}
	sc.roll, sc.atOnce = n, 1+d.IntN(3)
	if d.oneIn(4) {
		n.GroupBy = zoneLabel
	}
	if d.oneIn(8) {
		n.Upgrade.Managed = &spec.Managed{Start: new(program("start"))}
		return
	}
	n.Upgrade, n.Canary = program("upgrade"), new(d.oneIn(2))
	if d.oneIn(4) {
		n.Expect = spec.Expectations{spec.ExpectReplaced}
	} else {
		n.Quarantine = d.oneIn(4)
	}
	if len(n.Expect) > 0 && d.oneIn(2) {
		n.Surge = &spec.Surge{Max: spec.Amount(strconv.Itoa(sc.atOnce)), Add: program("add")}
	} else {
		n.MaxUnavailable = spec.Amount(strconv.Itoa(sc.atOnce))
	}
	for _, at := range []spec.HookPoint{spec.BeforeDrain, spec.AfterDrain, spec.AfterUpgrade} {
		if d.oneIn(4) {
			n.Hooks = append(n.Hooks, spec.Hook{At: at, Run: program("hook"), Undo: oneOf(d, nil, new(program("undo")))})
		}
	}
	if d.oneIn(6) {
		n.Interval, n.Drain.PostDelay = new(spec.Duration(20*time.Second)), new(spec.Duration(5*time.Second))
	}
	if d.oneIn(6) {
		n.Drain.OnTimeout = spec.OnTimeoutDelete
	}
}
