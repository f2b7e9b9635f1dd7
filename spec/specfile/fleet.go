package specfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/refit-project/refit/spec"
)

// IsFleet reports whether a file says that it is a fleet's. Any other is read as an upgrade, whose errors then apply.
func IsFleet(data []byte) bool {
	root, err := (&decoder{}).parse(data)
	return err == nil && slices.ContainsFunc(root.entries, func(e entry) bool {
		return e.key == "kind" && e.value.text == spec.KindFleet
	})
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
	checked := map[string]bool{}
	for _, cluster := range f.Clusters() {
		own := fmt.Sprintf("%q", cluster.Params)
		if checked[own] {
			continue
		}
		checked[own] = true
		params := map[string]string{}
		maps.Copy(params, given)
		maps.Copy(params, cluster.Params)
		inner, u, err := decodeTemplate(d.template, cluster.Name, params)
		if err == nil {
			inner.objectToBlankParams(u)
			inner.objectToSecrets(u)
		}
		for _, p := range inner.problems {
			p.path = "upgrade" + dotted(p.path)
			if len(cluster.Params) > 0 {
				p.message += " (with the params of cluster " + cluster.Name + ")"
			}
			d.problems.add(p)
		}
		if len(d.problems) > 0 {
			return d.problems.err()
		}
		if err != nil {
			return err
		}
	}
	return nil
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
