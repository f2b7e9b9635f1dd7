package starter

import (
	"slices"
	"testing"
	"time"

	"github.com/refit-project/refit/spec"
)

func TestDroppedSignalsGetNoCredit(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	decisions := []spec.Decision{
		{Verb: spec.VerbResume, At: at(2)},
		{Verb: spec.VerbApprove, At: at(3), Question: "a-2"},
		{Verb: spec.VerbPause, At: at(4), By: "given"},
		{Verb: spec.VerbResume, At: at(5)},
	}
	matchSenders(decisions, []message{
		{verb: spec.VerbResume, identity: "too early", seen: at(1)},
		{verb: spec.VerbResume, identity: "first", seen: at(2)},
		{verb: spec.VerbResume, identity: "too late", seen: at(2)},
		{verb: spec.VerbApprove, identity: "stale", steer: spec.Steer{ID: "a-1"}, seen: at(3)},
		{verb: spec.VerbApprove, identity: "second", steer: spec.Steer{ID: "a-2"}, seen: at(3)},
		{verb: spec.VerbPause, identity: "its client", steer: spec.Steer{By: "given"}, seen: at(4)},
		{verb: spec.VerbResume, identity: "not seen yet"},
	})
	var got []string
	for _, d := range decisions {
		got = append(got, d.By)
	}
	if want := []string{"first", "second", "given", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
