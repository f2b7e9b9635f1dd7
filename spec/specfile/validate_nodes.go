package specfile

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/spec"
)

func (d *decoder) validateNodes(n spec.Nodes, target, path string) {
	d.validateSelector(n.Selector, path+".selector", "pool=blue,zone!=a")
	if n.GroupBy != "" && len(validation.IsQualifiedName(n.GroupBy)) > 0 {
		d.invalid(path+".groupBy", "%s is not the name of a label; write one such as topology.kubernetes.io/zone", excerpt.Quoted(n.GroupBy))
	}
	if n.Expect.Has(spec.ExpectVersion) && target == "" && !d.broken["version"] {
		d.invalid(path+".expect", "has version, but neither the step nor the upgrade sets one; set it, or remove the word")
	}
	d.validateOnly(n, path+".only")
	d.validateItems(n.Skip, path+".skip")
	d.validateLocalVolumes(n, path+".allowDestroy")
	d.validatePodSelectors(n.Drain.Ignore, path+".drain.ignore")
	d.validatePodSelectors(n.Drain.WaitFor, path+".drain.waitFor")
	d.validatePodSelectors(n.Drain.Evict, path+".drain.evict")
	d.validateAction(n.Upgrade, path+".upgrade", spec.ActionKinds())
	d.validatePreset(n.Upgrade, target, path+".upgrade")
	if n.Upgrade.Managed != nil {
		d.validateManaged(n, target, path)
	} else {
		d.validateReplacement(n, path)
	}
	for i, hook := range n.Hooks {
		at := item(path+".hooks", i)
		if hook.At == "" {
			d.invalid(at+".at", "missing; write beforeDrain, afterDrain or afterUpgrade")
		}
		d.validateAction(hook.Run, at+".run", spec.KindsForANode)
		if hook.Undo != nil {
			d.validateAction(*hook.Undo, at+".undo", spec.KindsForANode)
		}
	}
}

func (d *decoder) validatePodSelectors(selectors spec.Selectors, path string) {
	for i, text := range selectors {
		if strings.TrimSpace(text) == "" {
			d.invalid(item(path, i), "is empty, and would match every pod; fill it in or remove it")
		} else {
			d.validateSelector(text, item(path, i), "app=cart,tier!=test")
		}
	}
}

func (d *decoder) validateRevision(u spec.Upgrade) {
	steps := placedSteps(u)
	roll := slices.IndexFunc(steps, func(s placedStep) bool { return s.Nodes != nil })
	switch r := u.Revision; {
	case r == spec.Revision{}:
	case len(r.Text) > maxRevisionBytes || strings.ContainsFunc(r.Text, unicode.IsControl):
		d.invalid("revision", "%s is not a valid revision; use one line of at most %d bytes", excerpt.Quoted(r.Text), maxRevisionBytes)
	case roll < 0:
		d.invalid("revision", "is only for nodes steps, and there is none; remove it")
	case r.TerraformOutput != "" && !slices.ContainsFunc(steps[:roll], func(s placedStep) bool { return s.Terraform != nil }):
		d.invalid("revision", "names a Terraform output, but no terraform step comes before %s; add one, or write the revision as text", steps[roll].path)
	}
}

func (d *decoder) validateReplacement(n spec.Nodes, path string) {
	replaced := n.Expect.Has(spec.ExpectReplaced)
	if n.Surge != nil {
		d.validateAction(n.Surge.Add, path+".surge.add", spec.KindsOnTheWorker)
		if !replaced {
			d.invalid(path+".surge", "adds nodes, so the upgrade must remove the old ones; write expect: replaced")
		}
		if n.MaxUnavailable != "" && n.MaxUnavailable != spec.DefaultMaxUnavailable {
			d.invalid(path+".maxUnavailable", "can't be used with surge, whose max says how many nodes go at once; remove it")
		}
	}
	if !replaced {
		return
	}
	if n.Expect.Has(spec.ExpectReboot) {
		d.invalid(path+".expect", "has reboot and replaced, but a node that is replaced doesn't come back; keep one")
	}
	onTheMachine := func(a *spec.Action, at string) {
		if a != nil && a.Kind() != "" && !a.RunsOnTheWorker() {
			d.invalid(child(at, string(a.Kind())), "needs the machine, which expect: replaced removes; write exec")
		}
	}
	onTheMachine(&n.Upgrade, path+".upgrade")
	for i, hook := range n.Hooks {
		if hook.At != spec.AfterUpgrade {
			onTheMachine(hook.Undo, item(path+".hooks", i)+".undo")
		}
	}
}

var claimPattern = regexp.MustCompile(`^(\*|[a-z0-9*-]+/[a-z0-9.*-]+)$`)

func (d *decoder) validateLocalVolumes(n spec.Nodes, path string) {
	if len(n.AllowDestroy) > 0 && !n.RemovesMachines() {
		d.invalid(path, "is only for a step that removes machines, with expect: replaced or managed; remove it")
	}
	for i, pattern := range n.AllowDestroy {
		if !claimPattern.MatchString(pattern) {
			d.invalid(item(path, i), "%s is not a claim; write namespace/claim, such as shop/data-db-0 or shop/cache-*", excerpt.Quoted(pattern))
		}
	}
}

// validateManaged lets a field have its default, as it does in an upgrade that was decoded before.
func (d *decoder) validateManaged(n spec.Nodes, target, path string) {
	m, at := n.Upgrade.Managed, path+".upgrade"
	if m.Start != nil {
		d.validateAction(*m.Start, at+".managed.start", spec.KindsOnTheWorker)
	}
	if target == "" && !d.broken["version"] {
		d.invalid(at+".managed", "needs a version to tell when the roll has ended; set one on the step or the upgrade")
	}
	if m.Timeout != 0 && n.Upgrade.Timeout != 0 {
		d.invalid(at+".managed.timeout", "is also set beside managed; keep one")
	}
	if len(n.Upgrade.Env) > 0 {
		d.invalid(at+".env", "reaches no program with managed; move it into managed.start")
	}
	var plain spec.Nodes
	given := spec.Nodes{MaxUnavailable: n.MaxUnavailable, Canary: n.Canary, Interval: n.Interval, Drain: n.Drain}
	// These two also consent to what the provider's evictions lose.
	given.Drain.Evict = nil
	if given.Drain.EmptyDir == spec.PodsDelete {
		given.Drain.EmptyDir = ""
	}
	plain.SetDefaults()
	given.SetDefaults()
	refuse := func(field string, set bool) {
		if set {
			d.invalid(child(path, field), "can't be used with managed, where the provider drains and upgrades the nodes; remove it")
		}
	}
	refuse("maxUnavailable", given.MaxUnavailable != plain.MaxUnavailable)
	refuse("canary", *given.Canary != *plain.Canary)
	refuse("interval", *given.Interval != *plain.Interval)
	refuse("drain", !reflect.DeepEqual(given.Drain, plain.Drain))
	refuse("expect", n.Expect.Has(spec.ExpectReboot) || n.Expect.Has(spec.ExpectReplaced))
	refuse("surge", n.Surge != nil)
	refuse("hooks", len(n.Hooks) > 0)
	refuse("quarantine", n.Quarantine)
}

// validateAroundManaged refuses what a managed step would have to ignore outside its own fields.
func (d *decoder) validateAroundManaged(u spec.Upgrade) {
	for _, s := range placedSteps(u) {
		if s.Nodes == nil || s.Nodes.Upgrade.Managed == nil {
			continue
		}
		if u.Revision != (spec.Revision{}) {
			d.invalid("revision", "can't be used with %s, which is managed: only a version shows that a provider has rolled a node; remove it", s.path)
		}
		for j, check := range s.Validate.Checks {
			if slices.Equal(check.When, []spec.Moment{spec.MomentNode}) {
				d.invalid(item(s.path+".validate.checks", j)+".when", "would never come, since a managed step gives no node a turn; write step")
			}
		}
	}
}
