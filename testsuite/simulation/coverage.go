package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/refit-project/refit/internal/contract"
)

// Coverage counts what simulations have done.
type Coverage struct {
	// Attempts, Before, During and After are by activity. The last three count the faults at that boundary.
	Attempts, Before, During, After map[string]int
	// Faults are by kind, and Endings by how a run of a file ended.
	Faults, Endings map[string]int
}

// NewCoverage has counted nothing.
func NewCoverage() Coverage {
	return Coverage{map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}}
}

func (c Coverage) counts() []map[string]int {
	return []map[string]int{c.Attempts, c.Before, c.During, c.After, c.Faults, c.Endings}
}

// Add adds other's counts.
func (c Coverage) Add(other Coverage) {
	own := c.counts()
	for i, counts := range other.counts() {
		for name, n := range counts {
			own[i][name] += n
		}
	}
}

// Unfaulted names the activities that have met no fault before their effect, or none after it.
func (c Coverage) Unfaulted() []string {
	return slices.DeleteFunc(activityNames(), func(name string) bool { return c.Before[name] > 0 && c.After[name] > 0 })
}

// activityNames leaves out those of the webhook receiver's workflow and of fleets, which hold nothing themselves.
func activityNames() (names []string) {
	outside := []string{
		contract.FindOccupant.Name, contract.AwaitReceipt.Name, contract.ResolveFleet.Name, contract.CheckCluster.Name,
		contract.AwaitCluster.Name, contract.PrepareTurn.Name, contract.AwaitRepair.Name, contract.ResolveSoak.Name,
	}
	for _, a := range contract.Activities() {
		if !slices.Contains(outside, a.Name) {
			names = append(names, a.Name)
		}
	}
	return names
}

func (c Coverage) String() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "activity\tattempts\tfaults before\tduring\tafter")
	for _, name := range activityNames() {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\n", name, c.Attempts[name], c.Before[name], c.During[name], c.After[name])
	}
	list := func(title string, counts map[string]int) {
		total := 0
		fmt.Fprintf(table, "\n%s\tcount\n", title)
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(table, "%s\t%d\n", name, counts[name])
			total += counts[name]
		}
		fmt.Fprintf(table, "in all\t%d\n", total)
	}
	list("fault", c.Faults)
	list("ending", c.Endings)
	_ = table.Flush() // a builder takes all
	return out.String()
}
