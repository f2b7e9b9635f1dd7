package addons

import (
	"cmp"
	"fmt"

	"github.com/refit-project/refit/internal/base/version"
)

// Support is where a version of Kubernetes stands for an add-on.
type Support int

// Unknown is the zero value, so that nothing is fine by default.
const (
	Unknown Support = iota
	Supported
	// PastMax and BelowMin are outside a bound that the add-on's makers state.
	PastMax
	BelowMin
	// PastTested and BelowTested are only outside what they test.
	PastTested
	BelowTested
)

// Verdict is what is known of one add-on on one version of Kubernetes.
type Verdict struct {
	Support Support
	// Why follows the add-on's name in a sentence. It is empty for Supported.
	Why string
	// Source is the address of the row, if there is one.
	Source string
}

// On judges the add-on on a version of Kubernetes.
func (i Image) On(kubernetes version.Version) Verdict {
	r, known := i.row()
	switch {
	case !i.versioned:
		return Verdict{Why: "has an image with no version"}
	case !known:
		return Verdict{Why: "is not in the table"}
	}
	return r.on(kubernetes.MinorNumber())
}

// Least returns the first later version that supports a version of Kubernetes, or "" if the table has none.
func (i Image) Least(kubernetes version.Version) string {
	for _, r := range i.addon.rows {
		if r.tag.compare(i.tag) > 0 && r.on(kubernetes.MinorNumber()).Support == Supported {
			return r.version.String()
		}
	}
	if i.addon.sameMinor {
		return kubernetes.Minor()
	}
	return ""
}

func (r row) on(minor int) Verdict {
	verdict := func(support Support, why string, bound int) Verdict {
		return Verdict{support, fmt.Sprintf(why, bound), r.source}
	}
	// A bound at the end of what the source knew may have moved since. One below that was set in full knowledge.
	holds := func(bound int) bool { return bound > 0 && minor > bound && bound != r.knownUpTo }
	switch {
	case holds(r.max):
		return verdict(PastMax, "supports Kubernetes only up to 1.%d", r.max)
	case holds(r.testedMax):
		return verdict(PastTested, "is tested only up to Kubernetes 1.%d", r.testedMax)
	case minor > cmp.Or(r.knownUpTo, minor):
		return verdict(Unknown, "has a row from when Kubernetes 1.%d may have been the newest", r.knownUpTo)
	case minor < r.min:
		return verdict(BelowMin, "needs Kubernetes 1.%d or later", r.min)
	case minor < r.testedMin:
		return verdict(BelowTested, "is tested and supported only from Kubernetes 1.%d on", r.testedMin)
	}
	return Verdict{Support: Supported, Source: r.source}
}
