package spec

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/refit-project/refit/internal/base/version"
)

const (
	defaultValidateTimeout = Duration(15 * time.Minute)
	defaultStableFor       = Duration(10 * time.Second)
	defaultActionTimeout   = Duration(30 * time.Minute)
	defaultReleaseTimeout  = Duration(15 * time.Minute)
)

// SetDefaults completes a valid upgrade. It leaves out valuesMode, crds and drain.emptyDir:
// each consents to a loss, which only a value that the user wrote may do.
func (u *Upgrade) SetDefaults() {
	u.Validate.inherit(Validate{Timeout: defaultValidateTimeout, StableFor: new(defaultStableFor)})
	u.OnFailure = cmp.Or(u.OnFailure, OnFailureFail)
	for i := range u.Windows {
		u.Windows[i].TimeZone = cmp.Or(u.Windows[i].TimeZone, "UTC")
	}
	setCheckDefaults(u.Validate.Checks, Moments)
	u.NameSteps()
	setStepDefaults(u.Steps, u.Validate, u.OnFailure)
}

func setStepDefaults(steps []Step, validate Validate, onFailure OnFailure) {
	for i := range steps {
		s := &steps[i]
		s.Validate.inherit(validate)
		setCheckDefaults(s.Validate.Checks, s.OwnMoments())
		s.OnFailure = cmp.Or(s.OnFailure, onFailure)
		if section, has := s.section().(interface{ SetDefaults() }); has {
			section.SetDefaults()
		}
		if s.EachMinor != nil {
			for j, patch := range s.EachMinor.Via {
				s.EachMinor.Via[j] = version.WithV(patch)
			}
			setStepDefaults(s.EachMinor.Steps, s.Validate, s.OnFailure)
		}
	}
}

func (v *Validate) inherit(from Validate) {
	v.Timeout = cmp.Or(v.Timeout, from.Timeout)
	v.StableFor = cmp.Or(v.StableFor, new(*from.StableFor))
}

// NameSteps names the unnamed steps after their kind, avoiding every given name.
func (u *Upgrade) NameSteps() {
	all, taken := everyStep(u.Steps), map[string]bool{}
	for _, s := range all {
		taken[s.Name] = true
	}
	for _, s := range all {
		if s.Name != "" {
			continue
		}
		kind := s.Kind()
		if s.EachMinor != nil { // a name has no capitals
			kind = "each-minor"
		}
		name := kind
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d", kind, n)
		}
		s.Name, taken[name] = name, true
	}
}

func everyStep(steps []Step) (all []*Step) {
	for i := range steps {
		all = append(all, &steps[i])
		if each := steps[i].EachMinor; each != nil {
			all = append(all, everyStep(each.Steps)...)
		}
	}
	return all
}

// WithFormat1Defaults returns the upgrade as a run of format 1 has it in its input. That format wrote
// three defaults which now count as consent, and had another for singleReplica. Its runs keep them.
func WithFormat1Defaults(u Upgrade) Upgrade {
	u.Steps = slices.Clone(u.Steps)
	for i := range u.Steps {
		step := &u.Steps[i]
		if step.Nodes != nil {
			step.Nodes = new(*step.Nodes)
			step.Nodes.Drain.EmptyDir = cmp.Or(step.Nodes.Drain.EmptyDir, PodsDelete)
			if step.Nodes.Drain.SingleReplica == SingleReplicaAuto {
				step.Nodes.Drain.SingleReplica = SingleReplicaRefuse
			}
		}
		if step.Helm != nil {
			step.Helm = new(*step.Helm)
			step.Helm.Releases = slices.Clone(step.Helm.Releases)
			for j := range step.Helm.Releases {
				r := &step.Helm.Releases[j]
				r.ValuesMode, r.CRDs = cmp.Or(r.ValuesMode, ValuesMerge), cmp.Or(r.CRDs, CRDsSkip)
			}
		}
	}
	return u
}
