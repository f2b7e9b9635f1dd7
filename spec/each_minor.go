package spec

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/version"
)

// EachMinor repeats its steps for each minor version between the cluster's and the target.
// A run replaces it with those steps before it starts, so no workflow ever sees one.
type EachMinor struct {
	// Via has the patches to stop at. A hop that has none goes to the bare minor.
	Via   []string `json:"via,omitempty"`
	Steps []Step   `json:"steps"`
}

// Changes implements StepKind.
func (EachMinor) Changes() Changes { return ChangesAnything }

// Hop is one minor version of a run with eachMinor.
type Hop struct {
	Version string `json:"version"`
	// Steps names those that the run makes for it, in order.
	Steps []string `json:"steps"`
	// RollsFirst names the steps before it that keep the kubelets from falling too far behind.
	RollsFirst []string `json:"rollsFirst,omitempty"`
	// Done names those that an earlier run has made, and that this one leaves out.
	Done []string `json:"done,omitempty"`
}

// From an eachMinor step on, a step's version is known only once the hops are. Until then its text has these
// in place of the expressions. They are noncharacters, which Unicode keeps for such use.
const (
	OpenVersion      = "\uFDD0"
	OpenVersionMinor = "\uFDD1"
	OpenVersionBare  = "\uFDD2"

	OpenVersions = OpenVersion + OpenVersionMinor + OpenVersionBare
)

// EachMinorAt returns the index of the eachMinor step, or -1.
func (u Upgrade) EachMinorAt() int {
	return slices.IndexFunc(u.Steps, func(step Step) bool { return step.EachMinor != nil })
}

// HasOpenVersion reports whether the step's text depends on a version that is not known yet.
func (s Step) HasOpenVersion() bool {
	data, _ := json.Marshal(s) // a step has only what JSON can hold
	return strings.ContainsAny(string(data), OpenVersions)
}

// WithVersion returns a copy of the step, whose text has that version wherever it was open.
func (s Step) WithVersion(target string) (filled Step) {
	v, _ := version.Parse(target) // without a version, no expression could be read
	data, _ := json.Marshal(s)    // a step has only what JSON can hold, and a version needs no escape
	text := strings.NewReplacer(OpenVersion, target, OpenVersionMinor, v.Minor(), OpenVersionBare, v.Bare()).Replace(string(data))
	if json.Unmarshal([]byte(text), &filled) != nil { // a file with other mistakes may have a value that doesn't read back
		return s
	}
	if t := filled.Terraform; t != nil && t.Expect.ControlPlaneVersion != "" {
		t.Expect.ControlPlaneVersion = version.WithV(t.Expect.ControlPlaneVersion)
	}
	return filled
}

// InHop returns the step as it runs for one hop, under a name such as terraform-1-33.
func (s Step) InHop(hop string) Step {
	v, _ := version.Parse(hop) // a hop's version has been read
	s = s.WithVersion(hop)
	s.Name, s.Version = fmt.Sprintf("%s-1-%d", s.Name, v.MinorNumber()), hop
	return s
}

// WithWrittenHops is for where no cluster can be asked. In place of eachMinor it has the hops that the file itself names.
func (u Upgrade) WithWrittenHops() Upgrade {
	at := u.EachMinorAt()
	if at < 0 {
		return u
	}
	each, steps := u.Steps[at], slices.Clone(u.Steps[:at])
	for _, hop := range append(slices.Clone(each.EachMinor.Via), u.Target(each)) {
		for _, step := range each.EachMinor.Steps {
			steps = append(steps, step.InHop(hop))
		}
	}
	for _, step := range u.Steps[at+1:] {
		steps = append(steps, step.WithVersion(u.Target(step)))
	}
	u.Steps = steps
	return u
}
