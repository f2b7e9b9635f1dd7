package spec

import (
	"cmp"
	"slices"
)

// Versions is what the control plane, the nodes and the releases were at before a run, and after it.
type Versions struct {
	ControlPlane VersionChange `json:"controlPlane"`
	// Nodes has those that had a turn, or that a provider's roll changed. Each is in one group.
	Nodes []NodeChange `json:"nodes,omitempty"`
	// Releases has those that stay changed, in the order of their first upgrade.
	Releases []ReleaseChange `json:"releases,omitempty"`
}

// VersionChange is a version before and after. Either is empty if it was not seen.
type VersionChange struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// NodeChange is some nodes that fared alike.
type NodeChange struct {
	NodeOutcome
	Names []string `json:"names"`
}

// NodeOutcome is what became of a node.
type NodeOutcome struct {
	// Step is the first that changed it.
	Step string `json:"step"`
	// VersionChange is the kubelet's. A node that joined in a provider's roll has no From, and one that left no To.
	VersionChange
	ControlPlane bool `json:"controlPlane,omitempty"`
	// Replaced is true if its machine was removed. To is then the version of the one that took its place.
	Replaced bool `json:"replaced,omitempty"`
	// Unfinished is true if its command may have started, and its turn did not end well. It may have moved on from To.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Changed is false for a turn that left the node's machine and version as they were.
func (n NodeOutcome) Changed() bool { return n.From != n.To || n.Replaced || n.Unfinished }

// ReleaseChange is a Helm release before and after.
type ReleaseChange struct {
	// Step is the first that changed it.
	Step      string `json:"step"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// From is zero for a release that was installed.
	From ReleaseRevision `json:"from,omitzero"`
	To   ReleaseRevision `json:"to,omitzero"`
	// Unfinished is true if its upgrade failed, and was not rolled back.
	Unfinished bool `json:"unfinished,omitempty"`
}

// ID is namespace/name.
func (r ReleaseChange) ID() string { return r.Namespace + "/" + r.Name }

// ReleaseRevision is one revision of a release. What was not seen is left out.
type ReleaseRevision struct {
	Revision int `json:"revision,omitempty"`
	ChartVersion
}

// Changed reports whether anything is different afterwards.
func (v Versions) Changed() bool {
	return v.ControlPlane.Changed() || len(v.Releases) > 0 || slices.ContainsFunc(v.Nodes, func(n NodeChange) bool { return n.Changed() })
}

// Changed is false unless both versions were seen.
func (c VersionChange) Changed() bool { return c.From != "" && c.To != "" && c.From != c.To }

// Then adds what came later. Adding the same again changes nothing.
func (v Versions) Then(later Versions) Versions {
	return Versions{
		ControlPlane: VersionChange{cmp.Or(v.ControlPlane.From, later.ControlPlane.From), cmp.Or(later.ControlPlane.To, v.ControlPlane.To)},
		Nodes:        nodesThen(v.Nodes, later.Nodes),
		Releases:     releasesThen(v.Releases, later.Releases),
	}
}

func nodesThen(earlier, later []NodeChange) (groups []NodeChange) {
	var names []string
	outcomes := map[string]NodeOutcome{}
	for _, group := range slices.Concat(earlier, later) {
		for _, name := range group.Names {
			outcome := group.NodeOutcome
			if first, known := outcomes[name]; known {
				outcome = first.then(outcome)
			} else {
				names = append(names, name)
			}
			outcomes[name] = outcome
		}
	}
	for _, name := range names {
		i := slices.IndexFunc(groups, func(group NodeChange) bool { return group.NodeOutcome == outcomes[name] })
		if i < 0 {
			i, groups = len(groups), append(groups, NodeChange{NodeOutcome: outcomes[name]})
		}
		groups[i].Names = append(groups[i].Names, name)
	}
	return groups
}

func (n NodeOutcome) then(later NodeOutcome) NodeOutcome {
	if n.Changed() { // and not merely rebooted, say
		later.Step, later.From = n.Step, n.From
	}
	later.Replaced = later.Replaced || n.Replaced
	return later
}

func releasesThen(earlier, later []ReleaseChange) []ReleaseChange {
	all := slices.Clone(earlier)
	for _, r := range later {
		if i := slices.IndexFunc(all, func(known ReleaseChange) bool { return known.ID() == r.ID() }); i >= 0 {
			all[i].To, all[i].Unfinished = r.To, r.Unfinished
		} else {
			all = append(all, r)
		}
	}
	return all
}
