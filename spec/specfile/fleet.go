package specfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/refit-project/refit/internal/base/secretscan"
	"github.com/refit-project/refit/spec"
)

// IsFleet reports whether a file says that it is a fleet's, or has waves and a kind that is missing or mistyped.
// Any other is read as an upgrade, whose errors then apply.
func IsFleet(data []byte) bool {
	root, err := (&decoder{}).parse(data)
	if err != nil {
		return false
	}
	kind, hasWaves := "", false
	for _, e := range root.entries {
		if e.key == "kind" {
			kind = e.value.text
		}
		hasWaves = hasWaves || e.key == "waves"
	}
	return kind == spec.KindFleet || hasWaves && kind != spec.Kind
}

// FleetName returns the name in a fleet's file, whatever is wrong with the rest.
func FleetName(data []byte) (name string) {
	if root, err := (&decoder{}).parse(data); err == nil {
		for _, e := range root.entries {
			if e.key == "name" {
				name = e.value.text
			}
		}
	}
	return name
}

// DecodeFleet is DecodeWith for a fleet's file. It checks the upgrade as each cluster will get it.
// The params take the place of the upgrade's own values, and a cluster's own still win.
func DecodeFleet(data []byte, params map[string]string) (spec.Fleet, error) {
	f, d, err := readFleet(data)
	if err != nil {
		return spec.Fleet{}, err
	}
	if err := d.checkEachUpgrade(f, params); err != nil {
		return spec.Fleet{}, err
	}
	f.Upgrade.RawMessage = writeTemplate(d.template, params)
	for i := range f.Waves {
		f.Waves[i].MaxConcurrent = max(f.Waves[i].MaxConcurrent, 1)
	}
	d.validateFleetSize(f)
	if err := d.problems.err(); err != nil {
		return spec.Fleet{}, err
	}
	return f, nil
}

func readFleet(data []byte) (f spec.Fleet, _ *decoder, _ error) {
	d := &decoder{isFleet: true}
	err := d.read(data, &f)
	if errors.Is(err, errEmpty) {
		return f, d, errors.New("the file is empty; a fleet needs apiVersion, kind, name, upgrade and waves")
	}
	if err != nil {
		return f, d, err
	}
	d.validateFleet(f)
	return f, d, d.problems.err()
}

// EncodeFleet writes a fleet that DecodeFleet returned as canonical JSON.
func EncodeFleet(f spec.Fleet) ([]byte, error) { return json.Marshal(f) }

// ForCluster returns the upgrade that one cluster of a fleet gets.
func ForCluster(upgrade spec.UpgradeTemplate, cluster spec.FleetCluster) (spec.Upgrade, error) {
	template, err := (&decoder{}).parse(upgrade.RawMessage)
	if err != nil {
		return spec.Upgrade{}, err
	}
	_, u, err := decodeTemplate(template, cluster.Name, cluster.Params)
	return u, err
}

// checkEachUpgrade stops at the first cluster whose upgrade has a mistake, since most are those of all.
func (d *decoder) checkEachUpgrade(f spec.Fleet, given map[string]string) error {
	finder := new(secretscan.Finder)
	if d.checkCommonParams(given, finder); len(d.problems) > 0 {
		return d.problems.err()
	}
	checked := map[string]bool{}
	for i, wave := range f.Waves {
		for j, cluster := range wave.Clusters {
			own := fmt.Sprintf("%q", cluster.Params)
			if checked[own] {
				continue
			}
			checked[own] = true
			if err := d.checkUpgrade(cluster, item(item("waves", i)+".clusters", j), given, finder); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkCommonParams covers the values that every cluster replaces with its own, which are in the fleet all the same.
func (d *decoder) checkCommonParams(given map[string]string, finder *secretscan.Finder) {
	inner := &decoder{given: given}
	inner.reset()
	inner.lines[""] = d.template.line
	var params map[string]string
	for _, section := range d.template.entries {
		if section.key == "params" {
			inner.lines["params"], params = section.line, inner.params(section)
		}
	}
	inner.setParams(params)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		inner.isUnfilled(params[name], inner.lines["params"], child("params", name))
	}
	inner.objectToSecrets(spec.Upgrade{Params: params}, finder)
	for _, p := range inner.problems {
		d.problems.add(problem{p.line, "upgrade" + dotted(p.path), p.message})
	}
}

func (d *decoder) checkUpgrade(cluster spec.FleetCluster, path string, given map[string]string, finder *secretscan.Finder) error {
	params := map[string]string{}
	maps.Copy(params, given)
	maps.Copy(params, cluster.Params)
	inner, u, err := decodeTemplate(d.template, cluster.Name, params)
	if err == nil {
		maps.Copy(inner.defaults, cluster.Params) // which the file gives, as it does the upgrade's own
		inner.objectToBlankParams(u)
		inner.objectToSecrets(u, finder)
	}
	for _, p := range inner.problems {
		if line, isOwnParam := d.lines[path+dotted(p.path)]; isOwnParam && parent(p.path) == "params" {
			d.problems.add(problem{line, path + dotted(p.path), p.message})
			continue
		}
		if len(cluster.Params) > 0 {
			p.message += fmt.Sprintf(" (with the params of cluster %s, on line %d)", cluster.Name, d.lines[path+".params"])
		}
		d.problems.add(problem{p.line, "upgrade" + dotted(p.path), p.message})
	}
	if len(d.problems) > 0 {
		return d.problems.err()
	}
	return err
}

func dotted(path string) string {
	if path == "" || path[0] == '[' {
		return path
	}
	return "." + path
}

// decodeTemplate reads a fleet's upgrade as the file of one cluster.
func decodeTemplate(template *node, cluster string, params map[string]string) (*decoder, spec.Upgrade, error) {
	whole := &node{kind: mapNode, line: template.line, entries: slices.Clone(template.entries)}
	for _, header := range [][2]string{{"apiVersion", spec.APIVersion}, {"kind", spec.Kind}, {"cluster", cluster}} {
		whole.entries = append(whole.entries, entry{key: header[0], line: template.line, value: &node{kind: textNode, line: template.line, text: header[1]}})
	}
	var u spec.Upgrade
	d := &decoder{given: params}
	d.reset()
	d.lines[""] = template.line
	d.bind(whole, reflect.ValueOf(&u).Elem(), "", scope{})
	u, err := d.complete(u)
	return d, u, err
}

func (d *decoder) bindFleetCluster(n *node, v reflect.Value, path string, in scope) {
	if n.kind != mapNode {
		n = &node{kind: mapNode, line: n.line, entries: []entry{{key: "name", line: n.line, value: n}}}
	}
	d.bindStruct(n, v, path, in)
}
