package apiusage

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/base/text"
)

// Use is all the evidence on one API.
type Use struct {
	API    API
	Calls  Calls
	Writes []Write
	// Counted is for how long the server has counted calls, or zero if that is unknown.
	Counted time.Duration
	Now     time.Time
}

const (
	// recently takes in a pipeline that runs once a day.
	recently = 25 * time.Hour
	// manyCalls is more than a person or one deployment makes.
	manyCalls = 100
	// pollsAnHour is more lists than a backup or a scanner makes.
	pollsAnHour = 12
)

// Ongoing reports whether a client uses the API now, and would break without it.
// Until a resource has a stable version, Kubernetes' own controllers use the others, and nothing tells them apart.
func (u Use) Ongoing() bool {
	recent := func(w Write) bool { return u.Now.Sub(w.At) < recently }
	return u.API.Stable != "" && (u.Calls.Watches > 0 || u.steady() || u.polled() || slices.ContainsFunc(u.Writes, recent))
}

// OnlyWatched reports whether the use is ongoing, and would no longer seem so once its clients have gone. Counts and writes outlast them.
func (u Use) OnlyWatched() bool {
	unwatched := u
	unwatched.Calls.Watches = 0
	return u.Ongoing() && !unwatched.Ongoing()
}

// steady leaves out lists, which is all that a backup or a scanner makes. Those ask what is served, and so don't break.
func (u Use) steady() bool {
	calls := 0
	for verb, n := range u.Calls.ByVerb {
		if verb != "LIST" && verb != "WATCH" {
			calls += n
		}
	}
	return calls >= manyCalls && float64(calls) >= u.Counted.Hours()
}

// polled is true for a client that lists in a loop, in place of a watch.
func (u Use) polled() bool {
	lists := u.Calls.ByVerb["LIST"]
	return u.Counted > 0 && lists >= manyCalls && float64(lists) >= pollsAnHour*u.Counted.Hours()
}

// Evidence has a sentence for each sign of use, and none if there is no sign.
func (u Use) Evidence() (sentences []string) {
	if len(u.Writes) > 0 {
		sentences = append(sentences, "Written through it by "+strings.Join(text.Cap(u.writers(), 4), "; ")+".")
	}
	if u.Calls.Watches > 0 {
		sentences = append(sentences, fmt.Sprintf("Open watches: %d.", u.Calls.Watches))
	}
	var counts []string
	for _, verb := range slices.Sorted(maps.Keys(u.Calls.ByVerb)) {
		counts = append(counts, fmt.Sprint(u.Calls.ByVerb[verb], " ", verb))
	}
	if len(counts) > 0 {
		sentences = append(sentences, "Requests since the API server started: "+strings.Join(counts, ", ")+".")
	}
	return sentences
}

// writers words each manager's writes, the latest first.
func (u Use) writers() (lines []string) {
	objects, last := map[string][]string{}, map[string]time.Time{}
	for _, w := range u.Writes {
		objects[w.Manager] = append(objects[w.Manager], w.Object)
		if w.At.After(last[w.Manager]) {
			last[w.Manager] = w.At
		}
	}
	managers := slices.Sorted(maps.Keys(objects))
	slices.SortStableFunc(managers, func(a, b string) int { return last[b].Compare(last[a]) })
	for _, manager := range managers {
		when := "at an unknown time"
		if at := last[manager]; !at.IsZero() {
			when = "last at " + at.UTC().Format(time.RFC3339)
		}
		slices.Sort(objects[manager])
		lines = append(lines, fmt.Sprintf("%q (%s, %s)", manager, text.List(slices.Compact(objects[manager]), 3), when))
	}
	return lines
}
