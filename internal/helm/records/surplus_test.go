package records

import (
	"slices"
	"testing"

	"helm.sh/helm/v3/pkg/release"
)

func TestWhichRevisionsArePruned(t *testing.T) {
	var h History
	for i, status := range []release.Status{"superseded", "superseded", "pending-upgrade", "failed", "deployed", "failed", "failed"} {
		h = append(h, Revision{Release: &release.Release{Version: i + 1, Info: &release.Info{Status: status}}})
	}
	h[0].Config, h[1].Config = map[string]any{"tag": "1"}, map[string]any{"tag": "2"}
	for name, c := range map[string]struct {
		limit, good int
		file        map[string]any
		keep, want  []int
	}{
		"there is room":              {limit: 8, good: 5},
		"room for one more":          {limit: 7, good: 5, want: []int{1}},
		"no limit":                   {good: 5},
		"a rollback comes first":     {limit: 1, good: 5, want: []int{1, 2, 4}},
		"a target stays":             {limit: 6, good: 5, keep: []int{1, 0, 9}, want: []int{2, 4}},
		"none is good":               {limit: 1},
		"a null keeps what it means": {limit: 6, good: 5, file: map[string]any{"tag": nil}, want: []int{1, 4}},
	} {
		if got := h.Surplus(c.limit, c.good, c.file, c.keep); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
