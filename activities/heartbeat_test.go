package activities

import (
	"testing"
	"time"
)

func TestAWideRollBeatsLessOftenButHearsACancel(t *testing.T) {
	for running, want := range map[int64]time.Duration{1: tick, 10: time.Second, 20: 2 * time.Second, 30: 3 * time.Second, 1000: 3 * time.Second} {
		if got := time.Duration(ticksBetweenBeats(running)) * tick; got != want {
			t.Errorf("%d activities beat every %s, not %s", running, got, want)
		}
	}
}
