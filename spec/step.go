package spec

import "cmp"

// Kind returns terraform, nodes, helm, approval or run, or nothing for a step with none of them.
func (s Step) Kind() string {
	if kinds := s.kinds(); len(kinds) > 0 {
		return kinds[0]
	}
	return ""
}

func (s Step) kinds() []string {
	var kinds []string
	if s.Terraform != nil {
		kinds = append(kinds, "terraform")
	}
	if s.Nodes != nil {
		kinds = append(kinds, "nodes")
	}
	if s.Helm != nil {
		kinds = append(kinds, "helm")
	}
	if s.Approval != nil {
		kinds = append(kinds, "approval")
	}
	if s.Run != nil {
		kinds = append(kinds, "run")
	}
	return kinds
}

// Target returns the version that a step aims at: its own, or else the upgrade's.
func (u Upgrade) Target(s Step) string { return cmp.Or(s.Version, u.Version) }
