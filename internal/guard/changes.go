// Package guard judges a Terraform plan: nothing is destroyed without consent.
// It does no I/O, and keeps no attribute value, since plans hold secrets in clear.
package guard

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// Change is one thing that a plan would do.
type Change struct {
	Address string `json:"address"`
	Type    string `json:"type,omitempty"`
	// Actions are Terraform's own, or one of import, move and invoke.
	Actions []string `json:"actions"`
	// Paths are the attributes that force a replacement.
	Paths []string `json:"paths,omitempty"`
	// Updated are the attributes that an update in place changes. A list that
	// had to be cut short ends with "…".
	Updated []string `json:"updated,omitempty"`
	// Reason is Terraform's keyword for why. It is shown, and decides nothing.
	Reason string `json:"reason,omitempty"`
	// Deposed is the key of an old object that a failed replacement left behind.
	Deposed   string `json:"deposed,omitempty"`
	Imported  bool   `json:"imported,omitempty"`
	MovedFrom string `json:"movedFrom,omitempty"`
}

const (
	actionImport = "import"
	actionMove   = "move"
	actionInvoke = "invoke"
)

var errErrored = errors.New("planning failed, so the plan is incomplete and can't be judged; fix the error that terraform plan reports")

// Parse reads the output of terraform show -json. It refuses an errored plan,
// whose flag tfjson.Plan has no field for.
func Parse(data []byte) (*tfjson.Plan, error) {
	var flags struct {
		Errored bool `json:"errored"`
	}
	var plan tfjson.Plan
	if err := cmp.Or(json.Unmarshal(data, &flags), json.Unmarshal(data, &plan)); err != nil {
		return nil, fmt.Errorf("not a plan: %w; make one with terraform show -json PLANFILE", err)
	}
	if flags.Errored {
		return nil, errErrored
	}
	return &plan, nil
}

// Changes returns all that a plan would do but no-ops and reads, sorted by
// address. Deferred changes count, and drift doesn't. A plan that stopped at a
// failed condition is an error; Parse catches the other errored plans.
func Changes(plan *tfjson.Plan) ([]Change, error) {
	if plan == nil {
		return nil, errors.New("there is no plan to judge; run terraform plan again")
	}
	for _, check := range plan.Checks {
		// A check block only warns. A failed condition of these kinds stops planning.
		stops := check.Address.Kind == tfjson.CheckKindResource || check.Address.Kind == tfjson.CheckKindOutputValue
		if stops && (check.Status == tfjson.CheckStatusFail || check.Status == tfjson.CheckStatusError) {
			return nil, fmt.Errorf("a condition of %s is not met: %w", check.Address.ToDisplay, errErrored)
		}
	}

	resources := slices.Clone(plan.ResourceChanges)
	for _, deferred := range plan.DeferredChanges {
		if deferred != nil {
			resources = append(resources, deferred.ResourceChange)
		}
	}
	var changes []Change
	for _, r := range resources {
		if r == nil || r.Address == "" || r.Change == nil || len(r.Change.Actions) == 0 {
			return nil, errors.New("the plan has a resource change with no address or no action; make it again with terraform show -json")
		}
		if c, ok := resourceChange(r); ok {
			changes = append(changes, c)
		}
	}
	for _, action := range plan.ActionInvocations {
		if action == nil || action.Address == "" {
			return nil, errors.New("the plan invokes an action with no address; make it again with terraform show -json")
		}
		changes = append(changes, Change{Address: action.Address, Type: action.Type, Actions: []string{actionInvoke}})
	}
	slices.SortStableFunc(changes, byAddress)
	return changes, nil
}

func byAddress(a, b Change) int {
	return cmp.Or(strings.Compare(a.Address, b.Address), strings.Compare(a.Deposed, b.Deposed))
}

func resourceChange(r *tfjson.ResourceChange) (Change, bool) {
	c := Change{Address: r.Address, Type: r.Type, Reason: string(r.ActionReason), Deposed: r.DeposedKey, Imported: r.Change.Importing != nil}
	if r.PreviousAddress != r.Address {
		c.MovedFrom = r.PreviousAddress
	}
	for _, action := range r.Change.Actions {
		c.Actions = append(c.Actions, string(action))
	}
	for _, path := range r.Change.ReplacePaths {
		if steps, ok := path.([]any); ok && len(steps) > 0 {
			c.Paths = append(c.Paths, attributePath(steps))
		}
	}
	slices.Sort(c.Paths)
	c.Paths = slices.Compact(c.Paths)

	switch verb := c.verb(); {
	case verb == "update":
		c.Updated = updated(r.Change)
	case verb == "no-op" && c.Imported:
		c.Actions = []string{actionImport}
	case verb == "no-op" && c.MovedFrom != "":
		c.Actions = []string{actionMove}
	case verb == "no-op", verb == "read",
		// Neither a data source nor an ephemeral resource is infrastructure.
		verb == "delete" && r.Mode == tfjson.DataResourceMode,
		verb == "open" && r.Mode == "ephemeral":
		return Change{}, false
	}
	return c, true
}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// attributePath writes a path as HCL does, such as node_config[0].labels["a.b"].
func attributePath(steps []any) string {
	var path strings.Builder
	for _, step := range steps {
		switch s := step.(type) {
		case string:
			if identifier.MatchString(s) {
				path.WriteString("." + s)
			} else {
				fmt.Fprintf(&path, "[%q]", s)
			}
		case float64, json.Number:
			fmt.Fprintf(&path, "[%v]", s)
		default:
			// A set's element is named by its value, which may be secret.
			path.WriteString("[*]")
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}
