package activities

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/refit-project/refit/spec"
)

func TestPinsTakeThePlaceOfABranchAndARange(t *testing.T) {
	written := func(ref, versions string) spec.Upgrade {
		return spec.Upgrade{Source: spec.Source{Git: "https://example.com/infra", Ref: ref}, Steps: []spec.Step{{Name: "helm", Helm: &spec.Helm{Releases: []spec.Release{
			{Namespace: "shop", Name: "cart", Repo: "https://example.com/charts", Chart: "cart", Version: versions},
			{Namespace: "shop", Name: "local", Chart: "./local"},
		}}}}}
	}
	pins := pinsFound(written("main", "^1.2"), spec.Plan{Source: spec.PinnedSource{Commit: "c0ffee"}, Charts: []spec.ReleaseChart{
		{Step: "helm", Namespace: "shop", Release: "cart", Chart: spec.PinnedChart{Version: "1.4.0"}},
		{Step: "helm", Namespace: "shop", Release: "local", Chart: spec.PinnedChart{Version: "0.1.0"}},
	}})
	assert.Equal(t, written("c0ffee", "1.4.0"), withPins(written("main", "^1.2"), pins))
	assert.Equal(t, written("next", "^2"), withPins(written("next", "^2"), pins), "a cluster whose params name others")
}
