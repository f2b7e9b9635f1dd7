package revert

import (
	"slices"

	"github.com/refit-project/refit/spec"
)

// withoutDefaults leaves out what decoding fills in again, so that the file is as short as a person would write it.
func withoutDefaults(u spec.Upgrade) spec.Upgrade {
	plain := spec.Upgrade{Steps: []spec.Step{{Nodes: &spec.Nodes{}}, {Helm: &spec.Helm{Releases: []spec.Release{{}}}}}}
	plain.SetDefaults()
	u.Steps = slices.Clone(u.Steps)
	for i := range u.Steps {
		step := &u.Steps[i]
		omit(&step.OnFailure, u.OnFailure)
		omitInherited(&step.Validate, u.Validate)
		if step.Nodes != nil {
			step.Nodes = nodesWithout(*step.Nodes, *plain.Steps[0].Nodes)
		} else {
			step.Helm = helmWithout(*step.Helm, *plain.Steps[1].Helm)
		}
	}
	omit(&u.OnFailure, plain.OnFailure)
	omitInherited(&u.Validate, plain.Validate)
	return u
}

func omitInherited(v *spec.Validate, from spec.Validate) {
	omit(&v.Timeout, from.Timeout)
	omitPointer(&v.StableFor, from.StableFor)
}

func nodesWithout(n, plain spec.Nodes) *spec.Nodes {
	omit(&n.MaxUnavailable, plain.MaxUnavailable)
	omitPointer(&n.Canary, plain.Canary)
	omitPointer(&n.Interval, plain.Interval)
	omit(&n.Upgrade.Timeout, plain.Upgrade.Timeout)
	n.Hooks = slices.Clone(n.Hooks)
	for i := range n.Hooks {
		omit(&n.Hooks[i].Run.Timeout, plain.Upgrade.Timeout)
	}
	omitPointer(&n.Drain.Enabled, plain.Drain.Enabled)
	omitPointer(&n.Drain.PostDelay, plain.Drain.PostDelay)
	omit(&n.Drain.Timeout, plain.Drain.Timeout)
	omit(&n.Drain.BarePods, plain.Drain.BarePods)
	omit(&n.Drain.SingleReplica, plain.Drain.SingleReplica)
	omit(&n.Drain.OnTimeout, plain.Drain.OnTimeout)
	return &n
}

func helmWithout(h, plain spec.Helm) *spec.Helm {
	omit(&h.Rollback, plain.Rollback)
	omit(&h.OnDestroy, plain.OnDestroy)
	h.Releases = slices.Clone(h.Releases)
	for i := range h.Releases {
		omit(&h.Releases[i].Timeout, plain.Releases[0].Timeout)
	}
	return &h
}

func omit[T comparable](field *T, byDefault T) {
	if *field == byDefault {
		*field = *new(T)
	}
}

func omitPointer[T comparable](field **T, byDefault *T) {
	if *field != nil && **field == *byDefault {
		*field = nil
	}
}
