package guard

import (
	"cmp"
	"fmt"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
)

// Summary counts changes as Terraform does: a replacement is one added and one destroyed.
func Summary(changes []contract.PlannedChange) string {
	counts := tally{}
	for _, c := range changes {
		counts.add(c)
	}
	return counts.String()
}

// tally counts actions by their past tense.
type tally map[string]int

func (counts tally) add(c contract.PlannedChange) {
	for _, action := range c.Actions {
		// An import or a move is counted below, since either may come with another action.
		if action != actionImport && action != actionMove {
			counts[cmp.Or(pastTense[action], "other")]++
		}
	}
	if c.Imported || verbOf(c) == actionImport {
		counts["imported"]++
	}
	if c.MovedFrom != "" || verbOf(c) == actionMove {
		counts["moved"]++
	}
}

func (counts tally) String() string {
	if len(counts) == 0 {
		return "no changes"
	}
	summary := fmt.Sprintf("%d added, %d changed, %d destroyed", counts["added"], counts["changed"], counts["destroyed"])
	for _, word := range []string{"imported", "moved", "forgotten", "invoked", "other"} {
		if counts[word] > 0 {
			summary += fmt.Sprintf(", %d %s", counts[word], word)
		}
	}
	return summary
}

// Lines names the first changes, one to a line.
func Lines(changes []contract.PlannedChange) []string {
	const limit = 40
	lines := make([]string, len(changes))
	for i, c := range changes {
		lines[i] = verbOf(c) + " " + c.Address
		if len(c.Updated) > 0 {
			lines[i] += ": " + text.List(c.Updated, maxPaths)
		}
	}
	return text.Cap(lines, limit)
}

// Destroyed names the first resources that the changes delete or replace.
func Destroyed(changes []contract.PlannedChange) (addresses []string) {
	const limit = 150
	for _, c := range changes {
		switch {
		case !IsDestructive(c):
		case isReplacement(c):
			addresses = append(addresses, c.Address+" (replaced)")
		case verbOf(c) == "delete":
			addresses = append(addresses, c.Address)
		}
	}
	return text.Cap(addresses, limit)
}

var pastTense = map[string]string{"create": "added", "update": "changed", "delete": "destroyed", "forget": "forgotten", actionInvoke: "invoked"}
