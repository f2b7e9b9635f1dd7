package guard

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxListed = 20
	maxPaths  = 5
	// maxPasted keeps the message well inside a Temporal payload.
	maxPasted = 200
)

// Refusal returns nothing when allowDestroy covers every destructive change.
// Otherwise it says what would be destroyed and why, and ends with the
// allowDestroy line that would let the plan pass.
func Refusal(changes []Change, allowDestroy []string) string {
	var refused []Change
	for _, c := range changes {
		if c.Destructive() && !c.allowedBy(allowDestroy) {
			refused = append(refused, c)
		}
	}
	if len(refused) == 0 {
		return ""
	}
	slices.SortStableFunc(refused, byAddress)

	noun := "changes"
	if len(refused) == 1 {
		noun = "change"
	}
	lines := []string{fmt.Sprintf("the plan has %d destructive %s that allowDestroy doesn't cover:", len(refused), noun)}
	var addresses []string
	for i, c := range refused {
		addresses = append(addresses, c.Address)
		if i >= maxListed {
			continue
		}
		lines = append(lines, "  "+c.describe())
		if isCluster(c.Type) {
			lines = append(lines, "    This is the cluster itself: only its exact address allows it, never a *.")
		}
	}
	if more := len(refused) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}

	advice := "If that is intended, put this line in the terraform step:"
	if addresses = slices.Compact(addresses); len(addresses) > maxPasted {
		addresses = addresses[:maxPasted]
		advice = fmt.Sprintf("If that is intended, use patterns with * in the terraform step. This line allows the first %d:", maxPasted)
	}
	return strings.Join(append(lines, advice, "  "+allowLine(slices.Concat(allowDestroy, addresses))), "\n")
}

func (c Change) describe() string {
	subject := c.Address
	if c.Deposed != "" {
		subject += " (deposed object " + c.Deposed + ")"
	}
	effect, known := effects[c.verb()]
	if !known {
		effect = fmt.Sprintf("has the action %q, which is not known to be safe", c.verb())
	}
	if why := c.why(); why != "" {
		effect += ": " + why
	}
	return subject + " " + effect
}

var effects = map[string]string{
	"delete":        "would be destroyed",
	"delete+create": "would be replaced",
	"create+delete": "would be replaced",
	"forget":        "would be dropped from the state",
	"create+forget": "would be replaced, and the old object dropped from the state",
	"forget+create": "would be replaced, and the old object dropped from the state",
	actionInvoke:    "would be invoked, with effects that a plan doesn't show",
}

func (c Change) why() string {
	var causes []string
	if reason, known := reasons[c.Reason]; known {
		causes = append(causes, reason)
	} else if c.Reason != "" && c.Reason != "replace_because_cannot_update" {
		causes = append(causes, strings.ReplaceAll(c.Reason, "_", " "))
	}
	if len(c.Paths) > 0 {
		paths := strings.Join(c.Paths[:min(len(c.Paths), maxPaths)], ", ")
		if more := len(c.Paths) - maxPaths; more > 0 {
			paths += fmt.Sprintf(" and %d more", more)
		}
		causes = append(causes, "forced by "+paths)
	}
	return strings.Join(causes, "; ")
}

var reasons = map[string]string{
	"replace_because_tainted":           "it is tainted",
	"replace_by_request":                "asked for with -replace",
	"replace_by_triggers":               "its replace_triggered_by fired",
	"delete_because_no_resource_config": "removed from the configuration",
	"delete_because_no_module":          "its module was removed from the configuration",
	"delete_because_wrong_repetition":   "its use of count or for_each changed",
	"delete_because_count_index":        "its index is beyond count",
	"delete_because_each_key":           "its key is no longer in for_each",
	"delete_because_no_move_target":     "it was moved to an address that is not in the configuration",
}

// The dot keeps a plain word from being one that YAML gives a meaning, such as null.
var plainYAML = regexp.MustCompile(`^[A-Za-z_][\w-]*\.[\w.-]+$`)

// allowLine writes patterns as an upgrade file must hold them.
func allowLine(patterns []string) string {
	items := make([]string, len(patterns))
	for i, pattern := range patterns {
		pattern = strings.ReplaceAll(pattern, "${{", "$${{")
		switch {
		case plainYAML.MatchString(pattern):
			items[i] = pattern
		case strings.ContainsFunc(pattern, func(r rune) bool { return !strconv.IsPrint(r) }):
			items[i] = strconv.Quote(pattern)
		default:
			items[i] = "'" + strings.ReplaceAll(pattern, "'", "''") + "'"
		}
	}
	return "allowDestroy: [" + strings.Join(items, ", ") + "]"
}
