package simulation

import (
	"encoding/json"
	"fmt"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube/lock"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

// serveRun models the activities of a run as a whole, and of any step.
func (s *simulation) serveRun() {
	serve(s, contract.Resolve, s.resolveInput)
	serve(s, contract.Lock, void(s.acquire))
	serve(s, contract.Preflight, forward(s, nothing[contract.Resolved, spec.Plan]))
	serve(s, contract.ListFiles, func(*attempt, contract.Run) (contract.StepFiles, error) { return s.files(), nil })
	serve(s, contract.ListWrittenFiles, func(_ *attempt, in contract.ChangedFiles) ([]string, error) { return in.Names, nil })
	serve(s, contract.CheckRun, forward(s, nothing[contract.StepInput, contract.Opened]))
	serve(s, contract.OpenStep, forward(s, s.openStep))
	serve(s, contract.AwaitChecks, forward(s, nothing[contract.ChecksInput, contract.None]))
	serve(s, contract.RunCommand, s.runCommand)
	serve(s, contract.PlaceSnapshot, forward(s, nothing[contract.StepInput, contract.SnapshotPlace]))
	serve(s, contract.TakeSnapshot, s.takeSnapshot)
	serve(s, contract.EndWork, void(s.endWork))
	serve(s, contract.Audit, forward(s, s.audit))
	serve(s, contract.CommitRun, void(s.commitRun))
	serve(s, contract.SendNotification, nothing)
	serve(s, contract.RecordHop, forward(s, nothing[contract.RecordHopInput, contract.None]))
	serve(s, contract.AwaitHop, forward(s, nothing[contract.AwaitHopInput, contract.None]))
	serve(s, contract.WatchSoak, forward(s, func(_ *attempt, in contract.SoakInput) (contract.Soaked, error) {
		return contract.Soaked{Watched: in.For}, nil
	}))
}

func (s *simulation) lock(run contract.Run) lock.Lock {
	return lock.Lock{Cluster: s.cluster, Owner: run.Owner}
}

// forward starts an attempt only while the run may still make changes.
func forward[I contract.Scoped, O any](s *simulation, model func(*attempt, I) (O, error)) func(*attempt, I) (O, error) {
	return func(a *attempt, in I) (out O, err error) {
		if a.looks == 0 {
			if err := s.mayGoOn(a, in.Scope()); err != nil {
				return out, err
			}
		}
		return model(a, in)
	}
}

func (s *simulation) mayGoOn(a *attempt, run contract.Run) error {
	if err := s.stillOpen(run); err != nil {
		return err
	}
	return s.lock(run).Check(a, run.Seq)
}

func (s *simulation) stillOpen(run contract.Run) error {
	if !s.isOpen(run.Owner.WorkflowID, run.Owner.RunID) {
		return fault.Failf("%s was terminated, so nothing more is started", run.Owner)
	}
	return nil
}

func (s *simulation) resolveInput(a *attempt, input json.RawMessage) (contract.Resolved, error) {
	u, err := specfile.DecodeInput(input)
	owner := contract.Owner{Temporal: "simulated", WorkflowID: a.from.id, RunID: a.from.runID}
	return contract.Resolved{Run: contract.Run{Cluster: clusterName, Owner: owner}, Upgrade: u, Files: s.files(), Hops: s.hops(u), Notify: s.notifies}, err
}

// hops has every run start its hop from the beginning.
func (s *simulation) hops(u spec.Upgrade) []contract.Hop {
	if !s.isHop {
		return nil
	}
	hop := contract.Hop{Hop: spec.Hop{Version: newVersion}, Record: contract.HopRecord{Version: newVersion}, Completes: map[string]int{}}
	for i, step := range u.Steps {
		hop.Steps, hop.Digests, hop.Completes[step.Name] = append(hop.Steps, step.Name), append(hop.Digests, step.Name), i+1
	}
	return []contract.Hop{hop}
}

// files has one that every step reads, and that run steps write.
func (s *simulation) files() (files contract.StepFiles) {
	if s.hasFiles {
		for range len(s.file.Steps) + 1 {
			files = append(files, contract.Files{"values": fmt.Sprint(s.edits)})
		}
	}
	return files
}

func (s *simulation) acquire(a *attempt, run contract.Run) error {
	if err := s.stillOpen(run); err != nil {
		return err
	}
	if len(s.abandoned(a).Runs) > 0 {
		s.startRepair()
		return errWaiting
	}
	return s.lock(run).Acquire(a)
}

func (s *simulation) openStep(a *attempt, in contract.StepInput) (opened contract.Opened, err error) {
	step := contract.StepMark{Seq: in.Seq, Holder: a.from.id}
	if t := in.Spec.Terraform; t != nil {
		opened.Expected = t.Expect.ControlPlaneVersion == "" || t.Expect.ControlPlaneVersion == s.controlPlane
	}
	if in.Spec.Helm != nil {
		step.Releases = s.goodRevisions(*in.Spec.Helm)
	}
	step, err = s.lock(in.Run).OpenStep(a, step)
	opened.Releases = step.Releases
	return opened, err
}

func (s *simulation) runCommand(a *attempt, in contract.StepInput) (contract.Outcome, error) {
	l := launch{WorkInput: contract.WorkInput{Run: in.Run, Work: in.Command()}, deed: deed{stepCommand, in.Spec.Name}, end: func(*job) { s.edits++ }}
	if in.Spec.Run.Undo != nil {
		l.undo = in.Undo().Work.Key
	}
	l.assign = func(w contract.Work) (contract.Work, error) {
		if l.undo != "" {
			if err := s.lock(in.Run).AddUndo(a, in.Seq, in.Undo()); err != nil {
				return w, err
			}
		}
		return s.inStep(a, in.Run)(w)
	}
	return s.runOnce(a, l)
}

func (s *simulation) audit(_ *attempt, in contract.AuditInput) ([]string, error) {
	for _, step := range in.Upgrade.Steps {
		if step.Nodes == nil {
			continue
		}
		due, err := roll.Queue(contract.NodesInput{Selection: roll.SelectionOf(step.Nodes, newVersion, ""), Limit: 5}, s.nodes(), "")
		if err == nil {
			err = roll.AuditStep(step.Name, newVersion, due)
		}
		if err != nil {
			return nil, err
		}
	}
	return roll.AuditControlPlane(in, s.nodes(), []roll.Server{{Version: s.controlPlane}})
}

func (s *simulation) commitRun(a *attempt, run contract.Run) error {
	err := s.lock(run).Commit(a)
	if err == nil {
		s.run.committed = true
		s.checkTarget()
	}
	return err
}
