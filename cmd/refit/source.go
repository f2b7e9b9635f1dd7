package main

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/spec"
)

// planPatience is how long a plan waits for a chart repository that is down.
const planPatience = 5 * time.Second

// startedIn is the checkout that has the upgrade file, or else the working folder.
// The file itself travels to the worker, so it needn't be committed.
func startedIn(ctx context.Context, file string) source.WorkTree {
	if tree := source.Inspect(ctx, filepath.Dir(file), filepath.Base(file)); tree.Commit != "" {
		return tree
	}
	return source.Inspect(ctx, ".")
}

// checkHere runs the preflight on this machine, with a temporary folder for source.git and charts.
func checkHere(ctx context.Context, s preflight.Subject) (spec.Plan, error) {
	ctx, stop := interruption(ctx)
	defer stop()
	temporary, err := os.MkdirTemp("", "refit-plan-")
	if err != nil {
		return spec.Plan{}, err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	checkouts := source.Checkouts(temporary)
	s.Charts = &helm.Charts{Folder: checkouts.Charts("plan"), Patience: planPatience}
	if from := s.Upgrade.Source; from.Git == "" {
		s.Source = s.Dir.Describe(ctx)
	} else {
		if s.Source, s.Dir, err = checkouts.Pin(ctx, "plan", from); err != nil {
			return unchecked(s.Upgrade, spec.Finding{
				ID: "source-missing", Object: "source.git", Message: source.Refusal(from, err).Error(), Remedy: planAgain,
			}), context.Cause(ctx)
		}
		s.Dir = checkouts.Locate(s.Dir)
	}
	s.Details = true
	plan, _ := preflight.Check(ctx, s) // an outage is a finding too
	return plan, context.Cause(ctx)
}
