package activities

import (
	"context"
	"time"

	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/replace"
)

func (s *set) countNodes(ctx context.Context, in contract.NodeInput) (contract.Counted, error) {
	return replace.Begin(ctx, s.Cluster, in)
}

func (s *set) listVacancies(ctx context.Context, in contract.NodesInput) ([]contract.VacancyRecord, error) {
	return replace.Unfinished(ctx, s.Cluster, in.Selection)
}

// addNode is marked on the old node, which is claimed and not cordoned yet.
func (s *set) addNode(ctx context.Context, in contract.NodeInput) (contract.Outcome, error) {
	out, err := s.runAction(ctx, launch{
		WorkInput: contract.WorkInput{Run: in.Run, Work: in.Addition(), Node: in.Node.Name, Fence: in.Fence},
		step:      in.Step, node: in.Node.Name,
		assign: func(w contract.Work) (contract.Work, error) {
			recorded, err := s.hold(in).Follow(ctx, w)
			if err == nil {
				err = replace.SetAdded(ctx, s.Cluster, in.Node, true)
			}
			return recorded, err
		},
	}, func() (action.Call, error) { return s.nodeCall(ctx, in, in.Spec.Surge.Add) })
	if err == nil && out.Error != "" {
		err = replace.SetAdded(ctx, s.Cluster, in.Node, false)
	}
	return out, err
}

// awaitRemoval also runs after a cancel, so that a machine on its way out is not handed pods.
func (s *set) awaitRemoval(ctx context.Context, in contract.NodeInput) error {
	if err := s.hold(in).RecordRemoval(ctx); err != nil {
		return err
	}
	return replace.AwaitRemoval(ctx, s.Cluster, in.Node, time.Duration(in.Validate.Timeout))
}

func (s *set) findReplacement(ctx context.Context, in contract.NodeInput) (contract.Node, error) {
	return replace.AwaitReplacement(ctx, s.Cluster, in)
}

func (s *set) checkVacancy(ctx context.Context, in contract.NodeInput) (bool, error) {
	return replace.Resume(ctx, s.Cluster, in)
}
