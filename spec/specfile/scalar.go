package specfile

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/spec"
)

// scalar returns a value's expanded text. Numbers and booleans count as text, as written.
func (d *decoder) scalar(n *node, path string, in scope) (string, bool) {
	switch n.kind {
	case nullNode:
		d.reject(n.line, path, `has no value; write one, or "" for empty text`)
	case listNode, mapNode:
		d.reject(n.line, path, "found %s; write a single value, in quotes if it has brackets or a colon", n.describe())
	default:
		return d.expand(n, path, in)
	}
	return "", false
}

// booleans has the words that YAML 1.1, and so Helm and kubectl, read as true or false.
var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func (d *decoder) bindBool(n *node, target *bool, path string, in scope) {
	text, ok := d.scalar(n, path, in)
	if !ok {
		return
	}
	if *target, ok = booleans[strings.ToLower(text)]; !ok {
		d.reject(n.line, path, "found %s; write true or false", excerpt.Quoted(text))
	}
}

// choices has the types that take only some words.
var choices = map[reflect.Type][]string{
	reflect.TypeFor[spec.Preset]():        asText(spec.PresetKubeadm, spec.PresetK3s, spec.PresetRKE2, spec.PresetReboot),
	reflect.TypeFor[spec.OnFailure]():     asText(spec.OnFailureFail, spec.OnFailureAsk),
	reflect.TypeFor[spec.OnDestroy]():     asText(spec.OnDestroyRefuse, spec.OnDestroyAsk),
	reflect.TypeFor[spec.RollbackScope](): asText(spec.RollbackStep, spec.RollbackRelease, spec.RollbackNever),
	reflect.TypeFor[spec.ValuesMode]():    asText(spec.ValuesMerge, spec.ValuesReplace),
	reflect.TypeFor[spec.CRDPolicy]():     asText(spec.CRDsSkip, spec.CRDsApply),
	reflect.TypeFor[spec.PodPolicy]():     asText(spec.PodsDelete, spec.PodsRefuse),
	reflect.TypeFor[spec.SingleReplica](): asText(spec.SingleReplicaAuto, spec.SingleReplicaRefuse, spec.SingleReplicaSurge),
	reflect.TypeFor[spec.OnTimeout]():     asText(spec.OnTimeoutFail, spec.OnTimeoutDelete),
	reflect.TypeFor[spec.HookPoint]():     asText(spec.BeforeDrain, spec.AfterDrain, spec.AfterUpgrade),
	reflect.TypeFor[spec.Expectation]():   asText(spec.ExpectVersion, spec.ExpectReboot, spec.ExpectReplaced),
	reflect.TypeFor[spec.Binary]():        asText(spec.BinaryTerraform, spec.BinaryTofu, spec.BinaryTerragrunt),
}

func (d *decoder) bindText(n *node, v reflect.Value, path string, in scope) {
	text, ok := d.scalar(n, path, in)
	if allowed := choices[v.Type()]; ok && allowed != nil && !slices.Contains(allowed, text) {
		d.reject(n.line, path, "found %s; write %s", excerpt.Quoted(text), orList(allowed))
	}
	v.SetString(text)
}

func (d *decoder) bindCount(n *node, target *int, path string, in scope) {
	text, ok := d.scalar(n, path, in)
	if *target, _ = strconv.Atoi(text); ok && *target < 1 {
		d.reject(n.line, path, "found %s; write a whole number from 1 up", excerpt.Quoted(text))
	}
}

// bindAmount stores the one spelling of an amount, so that equal ones encode alike.
func (d *decoder) bindAmount(n *node, target *spec.Amount, path string, in scope) {
	text, ok := d.scalar(n, path, in)
	digits, share := strings.CutSuffix(text, "%")
	switch amount, err := strconv.Atoi(strings.TrimSpace(digits)); {
	case !ok:
	case err != nil || amount < 1 || share && amount > 100:
		d.reject(n.line, path, "%s is not an amount of nodes; write a whole number from 1, or a share from 1%% to 100%%", excerpt.Quoted(text))
	case share:
		*target = spec.Amount(strconv.Itoa(amount) + "%")
	default:
		*target = spec.Amount(strconv.Itoa(amount))
	}
}

func (d *decoder) bindDuration(n *node, target *spec.Duration, path string, in scope) bool {
	text, ok := d.scalar(n, path, in)
	if !ok {
		return false
	}
	if err := target.UnmarshalText([]byte(text)); err != nil {
		d.reject(n.line, path, "%v", err)
		return false
	}
	if *target < 0 {
		d.reject(n.line, path, "%s is negative; remove the minus sign", target)
		return false
	}
	return true
}

// bindVersion returns the scope in which the version's sibling fields expand.
func (d *decoder) bindVersion(e entry, field reflect.Value, path string, in scope) scope {
	if e.value.kind == nullNode {
		return in
	}
	known := len(d.uses)
	in.versionIsOpen = false
	text, ok := d.scalar(e.value, path, in)
	if ok && text == "" {
		return in
	}
	if ok {
		if _, err := version.Parse(text); err != nil {
			d.reject(e.value.line, path, "%v", err)
			ok = false
		}
	}
	in.version, in.badVersion, in.versionParams = "", !ok, nil
	for _, use := range d.uses[known:] {
		if !slices.Contains(in.versionParams, use.Param) {
			in.versionParams = append(in.versionParams, use.Param)
		}
	}
	if ok {
		in.version = version.WithV(text)
		field.SetString(in.version)
	}
	return in
}
