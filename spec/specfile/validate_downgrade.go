package specfile

import (
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/spec"
)

func (d *decoder) validateDowngrades(u spec.Upgrade) {
	upgrade := slices.IndexFunc(u.Steps, func(s spec.Step) bool { return s.Nodes != nil && !s.Downgrades() && u.Target(s) != "" })
	for _, s := range placedSteps(u) {
		switch at := s.path + ".nodes.downgrade"; {
		case !s.Downgrades():
		case u.EachMinorAt() >= 0:
			d.invalid(at, "can't be in one file with eachMinor, which takes the cluster forward; give each a file of its own")
		case s.target == "" && !d.broken["version"] && !d.anyBroken(s.path, "version"):
			d.invalid(at, "needs the version to go back to; set version on the step")
		case isNoRelease(s.target):
			d.invalid(at, "can't go back to %s, which no skew policy allows; correct the version", s.target)
		case s.Nodes.Upgrade.SystemUpgrade != nil:
			d.invalid(at, "can't be used with systemUpgrade, since Rancher's upgrade images don't support going back; use ssh with the preset k3s or rke2, or a job")
		case upgrade >= 0:
			d.invalid(at, "can't be in one file with steps[%d], which takes nodes forward and could undo it; give each a file of its own", upgrade)
		}
	}
}

// isNoRelease is true for a version such as v0.33.4, which the rules of skew would misjudge: they count only minors.
func isNoRelease(target string) bool {
	v, err := version.Parse(target)
	return err == nil && (!strings.HasPrefix(v.Minor(), "1.") || v.MinorNumber() == 0)
}

func (d *decoder) validateOnly(n spec.Nodes, path string) {
	_, written := d.lines[path]
	switch {
	case len(n.Only) == 0 && written:
		d.invalid(path, "names no node, and would select them all; list the nodes, or remove it")
	case len(n.Only) > spec.MaxOnly:
		d.invalid(path, "has %d names, and the limit is %d; use a selector, or several steps", len(n.Only), spec.MaxOnly)
	case len(n.Only) > 0 && n.RemovesMachines():
		d.invalid(path, "can't be used with expect: replaced or managed, whose new nodes have other names; use a selector")
	}
	d.validateItems(n.Only, path)
}
