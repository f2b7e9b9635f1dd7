package roll

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// KubeletsOf groups the nodes' names by version and role.
func KubeletsOf(nodes []corev1.Node) (groups []contract.Kubelets) {
	for i := range nodes {
		version, controlPlane := nodes[i].Status.NodeInfo.KubeletVersion, IsControlPlane(&nodes[i])
		at := slices.IndexFunc(groups, func(g contract.Kubelets) bool { return g.Version == version && g.ControlPlane == controlPlane })
		if at < 0 {
			at, groups = len(groups), append(groups, contract.Kubelets{Version: version, ControlPlane: controlPlane})
		}
		groups[at].Names = append(groups[at].Names, nodes[i].Name)
	}
	return groups
}

// ChangesBetween has an entry for each node that has another version at the second look, or is in only one of them.
func ChangesBetween(step string, before, after []contract.Kubelets) (changes []spec.NodeChange) {
	was, is := versionsByName(before), versionsByName(after)
	added := map[string]bool{}
	for _, group := range slices.Concat(before, after) {
		for _, name := range group.Names {
			if was[name] == is[name] || added[name] {
				continue
			}
			added[name] = true
			changes = append(changes, spec.NodeChange{Names: []string{name}, NodeOutcome: spec.NodeOutcome{
				Step: step, VersionChange: spec.VersionChange{From: was[name], To: is[name]}, ControlPlane: group.ControlPlane, Replaced: is[name] == "",
			}})
		}
	}
	return changes
}

func versionsByName(groups []contract.Kubelets) map[string]string {
	versions := map[string]string{}
	for _, group := range groups {
		for _, name := range group.Names {
			versions[name] = group.Version
		}
	}
	return versions
}
