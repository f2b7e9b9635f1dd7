package soak

import (
	"cmp"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
)

const (
	// whileBad is the longest pause between the looks at a check that has failed.
	whileBad = 2 * time.Second
	// A workload that is short of pods for less than this is only being rolled out or scaled.
	worthANote = time.Minute
)

// stretch judges the looks of one call of Watch.
type stretch struct {
	began, end          time.Time
	every               time.Duration
	stableFor, patience time.Duration
	// last is the previous look. Its checks, if any have failed, have done so since checksSince.
	last        sight
	checksSince time.Time
	lapses      []string
}

func newStretch(in contract.SoakInput, began time.Time) *stretch {
	return &stretch{began: began, end: began.Add(in.For), every: in.Every, stableFor: time.Duration(*in.Validate.StableFor), patience: time.Duration(in.Validate.Timeout)}
}

// judge takes the stretch for over only if the look has found all well, and has picked what to follow after the stretch's end.
func (s *stretch) judge(seen sight, now time.Time) (over bool, failure string) {
	s.noteRecoveries(seen, now)
	if seen.checks != "" && s.last.checks == "" {
		s.checksSince = now
	}
	s.last = seen
	switch {
	case seen.crashes != "":
		return false, "pods have begun to crash:\n" + text.Indent(seen.crashes)
	case seen.checks != "" && now.Sub(s.checksSince) >= s.stableFor:
		return false, "a check has turned bad:\n" + text.Indent(seen.checks)
	case seen.relapses != "" && now.Sub(seen.relapsesSince) >= s.patience:
		return false, describe("these have been unwell", seen.relapsesSince, now, seen.relapses)
	}
	return seen.checks+seen.relapses == "" && !seen.relapsesSince.Before(s.end), ""
}

func (s *stretch) noteRecoveries(seen sight, now time.Time) {
	note := func(lines string, since time.Time) {
		first, _, _ := strings.Cut(lines, "\n")
		s.lapses = append(s.lapses, "at "+since.UTC().Format(time.RFC3339)+", for "+text.Duration(now.Sub(since).Round(time.Second))+": "+first)
	}
	if s.last.checks != "" && seen.checks == "" {
		note(s.last.checks, s.checksSince)
	}
	if s.last.relapses != "" && seen.relapses == "" && now.Sub(s.last.relapsesSince) >= worthANote {
		note(s.last.relapses, s.last.relapsesSince)
	}
}

// progress has the time watched, from which a retry goes on.
func (s *stretch) progress(now time.Time) contract.Heartbeat {
	p := contract.Heartbeat{Waiting: cmp.Or(s.last.checks, s.last.relapses), Spent: now.Sub(s.began)}
	if s.last.checks == "" && s.last.relapses != "" {
		p.Deadline = s.last.relapsesSince.Add(s.patience)
	}
	return p
}

func (s *stretch) pause(now time.Time) time.Duration {
	switch {
	case s.last.checks != "":
		return min(s.every, whileBad)
	case s.last.relapses != "":
		return s.every
	}
	return max(min(s.every, s.end.Sub(now)), 0)
}
