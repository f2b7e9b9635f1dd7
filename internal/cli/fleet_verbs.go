package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/internal/view"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
	"github.com/refit-project/refit/starter"
)

const orFleet = "\n\nFor a fleet, give fleet/NAME or its file in place of the cluster."

// fleetNamed returns the name of the fleet that a command's argument stands for: a fleet's file, or fleet/NAME.
func fleetNamed(argument string) (name string, isFleet bool) {
	if info, err := os.Stat(argument); err == nil && !info.IsDir() && isFleetFile(argument) {
		data, _ := readFile(argument) // it has just been read
		return specfile.FleetName(data), true
	}
	return strings.CutPrefix(argument, spec.FleetPrefix)
}

func openFleet(ctx context.Context, settings session.Settings, name, runID string) (*session.Session, starter.Fleet, error) {
	s, fleet, err := session.FindFleet(ctx, settings, name, runID)
	if err != nil {
		return nil, fleet, err
	}
	if err := s.AnswerForClusters(ctx, fleet); err != nil {
		s.Close()
		return nil, fleet, err
	}
	return s, fleet, nil
}

func showFleetStatus(ctx context.Context, settings session.Settings, name, runID string, out *output) error {
	s, fleet, err := openFleet(ctx, settings, name, runID)
	if err != nil {
		return err
	}
	defer s.Close()
	status, err := fleet.Status(ctx)
	if err != nil {
		return err
	}
	collectForPerson(ctx, fleet.Run, status.Phase.Final())
	status = s.TailorFleet(status)
	return show(out, status, view.Fleet(status, time.Now()))
}

func showFleetReport(ctx context.Context, settings session.Settings, name, runID string, out *output) error {
	s, fleet, err := openFleet(ctx, settings, name, runID)
	if err != nil {
		return err
	}
	defer s.Close()
	report, err := fleet.Report(ctx)
	if err != nil {
		return err
	}
	collectForPerson(ctx, fleet.Run, report.Phase.Final())
	report.FleetStatus = s.TailorFleet(report.FleetStatus)
	if out.format == "markdown" {
		return show(out, report, view.FleetReportMarkdown(report, time.Now()))
	}
	return show(out, report, view.FleetReport(report, time.Now()))
}

func tellFleet(ctx context.Context, settings session.Settings, name string, verb spec.Verb, steer spec.Steer) (steered, error) {
	s, fleet, err := openFleet(ctx, settings, name, "")
	if err != nil {
		return steered{}, refused(err)
	}
	defer s.Close()
	if !fleet.Run.Open {
		return steered{}, refused(s.NotRunning(fleet.Run.Cluster))
	}
	if err := s.HoldIfAlone(ctx, fleet); err != nil {
		return steered{}, refused(err)
	}
	runs, unknown := fleet.AtWork(ctx)
	told, err := tellRun(ctx, s, fleet.Run, verb, steer, func() (soaking bool, questions string) {
		status, err := fleet.Status(ctx)
		return err == nil && status.Soaking(), view.FleetQuestions(s.TailorFleet(status).Questions, time.Now())
	})
	if told.Decision != nil && verb == spec.VerbReject && unknown == nil && len(runs) == 0 {
		told.Message = "" // a wave's no ends the fleet, with nothing to clean up
	}
	return told, err
}

func cancelFleet(ctx, interrupted context.Context, settings session.Settings, name string, force bool, out *output) error {
	s, fleet, err := session.FindFleet(interrupted, settings, name, "")
	if errors.Is(err, starter.ErrNoRun) {
		return refused(err)
	} else if err != nil {
		return err
	}
	defer s.Close()
	end := fleet.Run.Cancel
	if force {
		end = fleet.Terminate
	}
	// The runs of a fleet that was terminated may still have to clean up.
	if runs, err := fleet.AtWork(interrupted); err != nil {
		return err
	} else if !fleet.Run.Open && len(runs) == 0 {
		return refused(s.NotRunning(fleet.Run.Cluster))
	}
	if err := end(interrupted); err != nil {
		return err
	}
	collectForPerson(interrupted, fleet.Run, true)
	if err := s.ServeCleanup(interrupted, fleet); err != nil {
		return fmt.Errorf("the fleet is cancelled, but can't be cleaned up from here: %w", err)
	}
	return exitOfCancel(followFleet(ctx, interrupted, s, fleet, out, false, &session.Finisher{}).AsRun()).asError()
}
