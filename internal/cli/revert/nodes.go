package revert

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

const maxNamed = 10

// nodes takes back those that the step was the first to change, with a step for each version that they had.
func (w *Way) nodes(step spec.Step) {
	names, moves := map[string][]string{}, map[string]move{}
	var broken []string
	for _, group := range w.run.Report.Versions.Nodes {
		if group.Step != step.Name || group.From == "" {
			continue
		}
		if why := w.whyNodesStay(step, group.NodeOutcome); why != "" {
			w.stays("%s: %s", nodesNamed(group.Names), why)
			continue
		}
		m := moveOf(step, w.run.Upgrade.Target(step), group.VersionChange)
		names[m.to], moves[m.to] = append(names[m.to], group.Names...), m
		if group.Unfinished {
			broken = append(broken, group.Names...)
		}
		w.back("%s, to %s.", nodesNamed(group.Names), m.to)
	}
	// A node that may be down goes back before any other is drained.
	isBroken := func(name string) bool { return slices.Contains(broken, name) }
	for _, to := range withFirst(slices.Sorted(maps.Keys(names)), func(to string) bool { return slices.ContainsFunc(names[to], isBroken) }) {
		w.addRolls(step, moves[to], withFirst(slices.Sorted(slices.Values(names[to])), isBroken))
	}
	if len(names) > 0 {
		w.stays("What the commands and hooks of step %s did to a node stays, apart from its kubelet's version.", step.Name)
	}
}

// withFirst moves some items to the front, and otherwise keeps the order.
func withFirst(items []string, first func(string) bool) []string {
	rest := slices.DeleteFunc(slices.Clone(items), first)
	return append(slices.DeleteFunc(items, func(item string) bool { return !first(item) }), rest...)
}

func nodesNamed(names []string) string {
	if len(names) == 1 {
		return "Node " + names[0]
	}
	return fmt.Sprintf("%d nodes (%s)", len(names), text.List(names, maxNamed))
}

// whyNodesStay returns "" if the step's own action can take them back.
func (w *Way) whyNodesStay(step spec.Step, n spec.NodeOutcome) string {
	target, action := w.run.Upgrade.Target(step), step.Nodes.Upgrade
	server := w.server()
	was, unreadable := version.Parse(n.From)
	newest, _ := version.Parse(server) // refit plan judges what can't be read here
	relation, _ := version.Compare(n.From, target)
	switch {
	case n.ControlPlane && n.From != n.To:
		return fmt.Sprintf("refit takes no control-plane node back. The kubelet was at %s.", n.From)
	case action.Managed != nil:
		return fmt.Sprintf("a provider rolled them from %s. If it can go back, follow that with a managed step that has downgrade: true.", n.From)
	case n.Replaced:
		return fmt.Sprintf("the run replaced machines at %s. To go back, put the old image in what creates them, and replace them with downgrade: true.", n.From)
	case n.From == n.To && (!n.Unfinished || target == ""), relation == version.At:
		return fmt.Sprintf("step %s ran its command there, which is not undone. The kubelet was at %s before that.", step.Name, n.From)
	case n.ControlPlane:
		return fmt.Sprintf("its upgrade from %s is unfinished, and refit takes no control-plane node back.", n.From)
	case target == "":
		return fmt.Sprintf("step %s has no version, so its command can't be told to go back to %s.", step.Name, n.From)
	case unreadable != nil:
		return fmt.Sprintf("the kubelet reported %q, which is no version to go back to.", n.From)
	case !roll.MayLag(was.MinorNumber(), newest.MinorNumber()):
		return fmt.Sprintf("Kubernetes' skew policy doesn't allow a kubelet at %s beside the control plane at %s. To go back less far, write a step with downgrade: true.", n.From, server)
	case action.SystemUpgrade != nil:
		return fmt.Sprintf("systemUpgrade can't go back to %s. Write a step with downgrade: true, and ssh with the preset k3s or rke2.", n.From)
	case action.SSH != nil && namesMinorOf(string(action.SSH.Script), target) && !strings.Contains(string(action.SSH.Script), "REFIT_VERSION"):
		return fmt.Sprintf("the script of step %s has its version written in it, and would not go back to %s. Write a step with downgrade: true.", step.Name, n.From)
	}
	return ""
}

func (w *Way) addRolls(origin spec.Step, m move, names []string) {
	n := *origin.Nodes
	n.Selector, n.Skip, n.Downgrade = "", nil, !origin.Downgrades()
	n.Upgrade, n.Hooks = w.retarget(n.Upgrade, m), slices.Clone(n.Hooks)
	for i := range n.Hooks {
		hook := &n.Hooks[i]
		hook.Run = w.retarget(hook.Run, m)
		if hook.Undo != nil {
			hook.Undo = new(w.retarget(*hook.Undo, m))
		}
	}
	if n.Upgrade.Preset() == "" {
		w.review("The command of step %s must be able to install the version that it is given, even an older one.", origin.Name)
	}
	// A step's own checks show its work to be done, so none of them need pass before it, or after the other steps.
	checks := w.keptChecks(origin.Validate.Checks, map[spec.Moment]spec.Moment{spec.MomentNode: spec.MomentNode, spec.MomentStep: spec.MomentStep})
	for part := range slices.Chunk(names, spec.MaxOnly) {
		n.Only = slices.Sorted(slices.Values(part))
		w.add(spec.Step{Version: m.to, Nodes: new(n), Validate: spec.Validate{Checks: checks}}, origin)
		n.Canary = new(false) // the first part has had it
	}
}
