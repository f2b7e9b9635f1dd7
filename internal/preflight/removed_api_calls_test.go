package preflight

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/refit-project/refit/internal/kube/apiusage"
	"github.com/refit-project/refit/internal/kube/removedapi"
	"github.com/refit-project/refit/spec"
)

func TestWhichHopRemovesAnAPI(t *testing.T) {
	c := &checker{movers: []string{"first", "second"}}
	c.Upgrade = spec.Upgrade{Version: "v1.34.3", Steps: []spec.Step{{Name: "backup"}, {Name: "first", Version: "1.32"}, {Name: "second", Version: "1.33"}}}
	for in, want := range map[string]string{"1.32": "first", "1.33": "second", "1.34": ""} {
		assert.Equal(t, want, c.stepThatRemoves(apiusage.API{Removal: removedapi.Removal{In: in}}), in)
	}
}

func TestWhatOneServersCountsCannotShow(t *testing.T) {
	now := time.Now()
	yesterday := now.Add(-24 * time.Hour)
	assert.Empty(t, unseenCalls(1, yesterday, now))
	for want, gaps := range map[string][]string{
		"only one of the 3 API servers": unseenCalls(3, yesterday, now),
		"whether there are others":      unseenCalls(0, yesterday, now),
		"less than an hour ago":         unseenCalls(1, now.Add(-time.Minute), now),
	} {
		assert.Contains(t, strings.Join(gaps, " "), want)
	}
}
