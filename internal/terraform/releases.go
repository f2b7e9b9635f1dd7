package terraform

import (
	"cmp"

	tfjson "github.com/hashicorp/terraform-json"
)

// Release is a Helm release that a plan would install or upgrade. It has no name
// if the plan doesn't know that or the namespace yet, or keeps one of them secret.
type Release struct {
	Address   string `json:"address"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

func releases(plan *tfjson.Plan) (all []Release) {
	for _, r := range plan.ResourceChanges {
		if r == nil || r.Type != "helm_release" || r.Mode != tfjson.ManagedResourceMode || r.Change == nil || r.Change.Actions.NoOp() {
			continue
		}
		after, kept := r.Change.After.(map[string]any)
		if !kept {
			continue
		}
		unknown, _ := r.Change.AfterUnknown.(map[string]any)
		secret, _ := r.Change.AfterSensitive.(map[string]any)
		release := Release{Address: r.Address}
		if unknown["name"] != true && unknown["namespace"] != true && secret["name"] != true && secret["namespace"] != true {
			namespace, _ := after["namespace"].(string)
			release.Name, _ = after["name"].(string)
			release.Namespace = cmp.Or(namespace, "default")
		}
		all = append(all, release)
	}
	return all
}
