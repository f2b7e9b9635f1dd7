package soak

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

func TestHowAStretchEnds(t *testing.T) {
	// A span is the seconds during which something is unwell.
	type span struct{ from, to int }
	for name, c := range map[string]struct {
		checks, crashes, relapses span
		endsAt, lapses            int
		failure                   string
	}{
		"all well":                            {endsAt: 100},
		"a check that fails once":             {checks: span{20, 25}, endsAt: 100, lapses: 1},
		"a check that stays bad":              {checks: span{20, 999}, endsAt: 30, failure: "a check has turned bad:\n  trouble"},
		"a check that fails at the very end":  {checks: span{99, 999}, endsAt: 109, failure: "a check has turned bad:\n  trouble"},
		"a crash loop":                        {crashes: span{40, 41}, endsAt: 40, failure: "pods have begun to crash:\n  trouble"},
		"a rollout":                           {relapses: span{10, 40}, endsAt: 100},
		"a slow one, past the end":            {relapses: span{90, 200}, endsAt: 201, lapses: 1},
		"a workload that stays short of pods": {relapses: span{90, 999}, endsAt: 390, failure: "these have been unwell for 5m:\n  trouble"},
	} {
		in := contract.SoakInput{For: 100 * time.Second, Every: time.Second}
		in.Validate = spec.Validate{Timeout: spec.Duration(5 * time.Minute), StableFor: new(spec.Duration(10 * time.Second))}
		began := time.Unix(0, 0)
		s, seen := newStretch(in, began), sight{}
		for second := 0; ; second++ {
			now := began.Add(time.Duration(second) * time.Second)
			trouble := func(during span) string {
				return map[bool]string{true: "trouble"}[during.from <= second && second < during.to]
			}
			if seen.relapses == "" {
				seen.relapsesSince = now
			}
			seen.checks, seen.crashes, seen.relapses = trouble(c.checks), trouble(c.crashes), trouble(c.relapses)
			if over, failure := s.judge(seen, now); over || failure != "" {
				require.Equal(t, []int{c.endsAt, c.lapses}, []int{second, len(s.lapses)}, name)
				require.Equal(t, c.failure, failure, name)
				break
			}
		}
	}
}
