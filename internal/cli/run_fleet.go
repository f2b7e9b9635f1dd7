package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/source"
	"github.com/refit-project/refit/internal/source/inputs"
	"github.com/refit-project/refit/internal/view"
	"github.com/refit-project/refit/internal/view/notify"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
	"github.com/refit-project/refit/starter"
)

// runFleetFile is refit run for a fleet.
func runFleetFile(ctx context.Context, path string, settings session.Settings, flags runFlags, out *output) error {
	s, err := runFleet(ctx, path, settings, flags, out)
	if err != nil && out.isJSON() {
		s.Phase, s.Message = phaseOfError(err), err.Error()
		_ = printJSON(s) // the error below says the same
	}
	if err != nil || flags.detach {
		return err
	}
	return exitOfRun(s.AsRun()).asError()
}

func runFleet(ctx context.Context, path string, settings session.Settings, flags runFlags, out *output) (spec.FleetStatus, error) {
	p, err := prepareFleet(ctx, path, settings, flags)
	notStarted, name := p.file.Pending(), spec.FleetPrefix+p.file.Name
	refuse := func(cause error) (spec.FleetStatus, error) {
		if err := session.CheckNoneAbandoned(ctx, settings, "", cause); err != nil {
			return notStarted, err
		}
		return notStarted, refused(cause)
	}
	if err != nil {
		return refuse(err)
	}
	interrupted, stop := interruption(ctx)
	defer stop()
	finisher := &session.Finisher{}
	if p.local {
		if finisher, err = session.StartFleetFinisher(settings, p.file.Name); err != nil {
			return refuse(err)
		}
	}
	defer finisher.Close()
	s, err := session.Open(interrupted, settings, p.local)
	if err != nil {
		return refuse(err)
	}
	defer s.Close()
	if interrupted.Err() != nil {
		return refuse(errors.New("interrupted before the fleet started"))
	}
	// An interrupt must not leave it unknown whether the fleet has started.
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	fleet, err := p.start(starting, s, flags)
	if errors.Is(err, starter.ErrMayHaveStarted) {
		return notStarted, fmt.Errorf("%w. Repeat this command, which attaches to it if so", err)
	} else if err != nil {
		return refuse(errors.New(s.Advise(name, err.Error())))
	}
	fleet.Run.Local = p.local
	announce(fleet.Run, out)
	if !fleet.Run.Open {
		return followFleet(ctx, interrupted, s, fleet, out, false, finisher), nil
	}
	flags.send(starting, fleet.Run)
	if err := s.DriveFleet(ctx, fleet, finisher); err != nil {
		if !fleet.Run.Attached { // or the next worker would start what could not start here
			err = errors.Join(err, fleet.Terminate(ctx))
		}
		return notStarted, err
	}
	if flags.detach {
		return detachFleet(interrupted, s, fleet, notStarted, out), nil
	}
	status := followFleet(ctx, interrupted, s, fleet, out, flags.until != "", finisher)
	finisher.Saw(status.AsRun())
	if status.Phase.Final() {
		collect(ctx, fleet.Run)
	}
	return status, nil
}

// preparedFleet is a fleet that may be started.
type preparedFleet struct {
	file    spec.Fleet
	local   bool
	demands spec.FleetDemands
	// filesUnknown is true if nothing would show that another run had other files.
	filesUnknown bool
}

func (p preparedFleet) start(ctx context.Context, s *session.Session, flags runFlags) (starter.Fleet, error) {
	if !flags.detach {
		visit := flags.visit()
		visit.FilesUnknown = p.filesUnknown
		if ended, found, err := starter.RejoinFleet(ctx, s.Client, p.file, p.demands, visit); found || err != nil {
			return ended, err
		}
	}
	return starter.StartFleet(ctx, s.Client, p.file, p.demands)
}

// prepareFleet finds what is wrong with the command before any server is started.
func prepareFleet(ctx context.Context, path string, settings session.Settings, flags runFlags) (p preparedFleet, err error) {
	if p.file, err = readFleet(path, flags.set); err != nil {
		return p, err
	}
	if p.local, err = settings.IsLocal(); err != nil {
		return p, err
	}
	if err := flags.check(p.local); err != nil {
		return p, err
	}
	folder, err := folderOf(path)
	switch {
	case err != nil:
		return p, err
	case p.local:
		p.demands.Folder = folder
		if _, err := notify.FromEnvironment(); err != nil {
			return p, err
		}
		return p, checkContexts(p.file, settings.Kubeconfig)
	case flags.workerFiles:
		p.filesUnknown = true
		return p, nil
	}
	return p, p.demandFiles(ctx, folder)
}

func checkContexts(file spec.Fleet, kubeconfig string) error {
	const most = 5
	var missing []error
	for _, cluster := range file.Clusters() {
		if c, err := kube.Open(cluster.Name, kubeconfig, cluster.Name); err == nil {
			c.Close()
		} else if missing = append(missing, err); len(missing) == most {
			break
		}
	}
	return errors.Join(missing...)
}

// demandFiles has each cluster's worker use the files that are beside the fleet's. Those that all clusters read are listed once.
func (p *preparedFleet) demandFiles(ctx context.Context, folder string) error {
	byParams, own := map[string]map[string]string{}, map[string]map[string]string{}
	var shared map[string]string
	for i, cluster := range p.file.Clusters() {
		params := fmt.Sprintf("%q", cluster.Params)
		if _, known := byParams[params]; !known {
			u, err := specfile.ForCluster(p.file.Upgrade, cluster)
			if err != nil {
				return err
			}
			byParams[params] = inputs.Meant(ctx, u, folder)
			p.filesUnknown = p.filesUnknown || (u.Source.Git != "" && !source.IsCommit(u.Source.Ref))
		}
		if own[cluster.Name] = maps.Clone(byParams[params]); i == 0 {
			shared = maps.Clone(byParams[params])
		}
		maps.DeleteFunc(shared, func(name, digest string) bool { return byParams[params][name] != digest })
	}
	maps.DeleteFunc(own, func(_ string, files map[string]string) bool {
		maps.DeleteFunc(files, func(name, _ string) bool { return shared[name] != "" })
		return len(files) == 0
	})
	if len(shared) > 0 {
		p.demands.Files = shared
	}
	if len(own) > 0 {
		p.demands.OwnFiles = own
	}
	return nil
}

// detachFleet takes one look, so that a fleet with no worker says so.
func detachFleet(ctx context.Context, s *session.Session, fleet starter.Fleet, pending spec.FleetStatus, out *output) spec.FleetStatus {
	status, err := fleet.Status(ctx)
	if err != nil { // it has started all the same
		status = pending
		status.WorkflowID, status.RunID = fleet.Run.WorkflowID, fleet.Run.RunID
	}
	status = s.TailorFleet(status)
	view.NewFleetLog(out.progress()).Show(status, time.Now())
	if !status.Phase.Final() {
		_, _ = fmt.Fprintln(out.progress(), "Detached.", s.GoesOn(fleet.Run.Cluster))
	}
	if out.isJSON() {
		_ = printJSON(status) // the exit code still tells
	}
	return status
}

// followFleet is follow for a fleet.
func followFleet(ctx, interrupted context.Context, s *session.Session, fleet starter.Fleet, out *output, untilWaiting bool, finisher *session.Finisher) (status spec.FleetStatus) {
	log := view.NewFleetLog(out.progress())
	followUntil(ctx, interrupted, s, fleet.Run, out.progress(), untilWaiting, func(ctx context.Context, saw func(spec.Phase)) (err error) {
		status, err = s.FollowFleet(ctx, interrupted, fleet, func(status spec.FleetStatus) {
			finisher.SawFleet(status)
			log.Show(s.TailorFleet(status), time.Now())
			saw(status.Phase)
		})
		return err
	})
	status = s.TailorFleet(status)
	if out.isJSON() {
		_ = printJSON(status) // the exit code still tells
	}
	return status
}
