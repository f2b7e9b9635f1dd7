package helm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/release"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/helm/charts"
	"github.com/refit-project/refit/internal/helm/dataloss"
	"github.com/refit-project/refit/internal/helm/fence"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/helm/session"
	"github.com/refit-project/refit/spec"
)

// Upgrade installs or upgrades a release, or takes it back to a revision. It waits until the release is ready,
// tests it if asked, and reports whether that took a new revision. Before is the step's mark for it.
// After an error the caller rolls back. A repeat carries on.
func (c Client) Upgrade(ctx context.Context, dir contract.Dir, r spec.Release, before contract.ReleaseBefore) (changed bool, err error) {
	timeout := time.Duration(r.Timeout)
	s, h, err := c.open(ctx, r.Namespace, r.Name, timeout)
	if err != nil {
		return false, err
	}
	defer s.Close()
	if err := s.FailOwnPending(h); err != nil {
		return false, err
	}
	if err := checkUndisturbed(s, h, before); err != nil {
		return false, err
	}
	kubernetes, err := c.Cluster.Version(ctx)
	if err != nil {
		return false, err
	}
	if err := s.ResumeHooks(h, timeout); err != nil {
		return false, err
	}
	dataloss.GuardWrites(s, h, r, c.Approved)
	u := upgrade{Session: s, dir: dir, spec: r, history: h, before: before, kubernetes: kubernetes, timeout: timeout, keep: c.Keep}
	if len(h) > 0 {
		u.newest = h.Newest()
		u.good, _ = h.LastGood()
	}
	if !s.IsOwn(u.newest) || u.newest.Info.Status != release.StatusDeployed {
		run, verb := u.run, "upgraded"
		if r.GoesBack() {
			run, verb = u.goBack, fmt.Sprint("taken back to revision ", r.Revision)
		} else if before.Good == 0 {
			run, verb = u.install, "installed"
		}
		if err := s.Call(run); err != nil {
			return false, u.failure("could not be "+verb, err)
		}
	}

	// Helm only logs some failures, so what it stored is the answer.
	if h, err = s.History(); err != nil {
		return false, err
	}
	if err := checkDeployed(s, h, before); err != nil {
		return false, err
	}
	newest := h.Newest()
	if r.Test && (!s.IsOwn(newest) || !testsPassed(newest)) {
		if err := s.Call(u.test); err != nil {
			return false, u.failure("failed its test", err)
		}
	}
	return s.IsOwn(newest), nil
}

func checkDeployed(s *session.Session, h records.History, before contract.ReleaseBefore) error {
	if err := checkUndisturbed(s, h, before); err != nil {
		return err
	}
	if len(h) == 0 || h.Newest().Info.Status != release.StatusDeployed {
		return s.Fence.Explain(fault.Failf("release %s is not deployed after its upgrade. Check: helm history -n %s %s", before, before.Namespace, before.Name))
	}
	return nil
}

// checkUndisturbed fails if someone else has changed the release since the step's mark.
func checkUndisturbed(s *session.Session, h records.History, before contract.ReleaseBefore) error {
	if len(h) == 0 && before.Good > 0 {
		return fault.Failf("release %s was uninstalled during the run", before)
	}
	if other, ok := s.ForeignRevision(h, before); ok {
		return fault.Failf("someone else made revision %d of release %s during the run. Find out who, then run again", other.Version, before)
	}
	return nil
}

// upgrade is one attempt to deploy a release.
type upgrade struct {
	*session.Session
	dir          contract.Dir
	spec         spec.Release
	history      records.History
	before       contract.ReleaseBefore
	newest, good records.Revision
	kubernetes   string
	timeout      time.Duration
	keep         []int
}

func (u upgrade) run() error {
	preview, loaded, err := u.RunUpgrade(u.dir, u.spec, true)
	if err != nil {
		return err
	}
	inputs := charts.Digest(loaded, preview.Config, u.kubernetes)
	if session.Unchanged(u.newest, preview, inputs) {
		intact, err := u.Intact(u.dir, u.spec, u.newest, preview)
		if err != nil {
			return err
		}
		if intact {
			// A run that finds nothing to do must still not pass a release that is down.
			objects, err := u.BuildText(u.newest.Manifest)
			if err != nil {
				return err
			}
			return u.Wait(objects, u.timeout)
		}
	}
	file, err := charts.Values(u.dir, u.spec)
	if err != nil {
		return err
	}
	u.Records.Stamp.Inputs, u.Records.Stamp.Given = inputs, records.GivenPaths(preview.Config, file, u.good)
	u.Prune(u.history, u.before.Good, file, u.keep)
	u.BeginHooks(inputs, u.timeout)
	_, _, err = u.RunUpgrade(u.dir, u.spec, false)
	return err
}

// install also carries on from a first install that was cut short.
func (u upgrade) install() error {
	loaded, values, err := u.Load(u.dir, u.spec)
	if err != nil {
		return err
	}
	if err := ensureNamespace(u.Session, u.timeout); err != nil {
		return err
	}
	u.Records.Stamp.Inputs = charts.Digest(loaded, values, u.kubernetes)
	u.Records.Stamp.Given = records.GivenPaths(values, values, records.Revision{})
	u.BeginHooks(u.Records.Stamp.Inputs, u.timeout)
	a := action.NewInstall(u.Config)
	a.ReleaseName, a.Namespace, a.Timeout = u.spec.Name, u.spec.Namespace, u.timeout
	a.Wait, a.Replace = true, true
	_, err = a.Run(loaded, values)
	return err
}

func (u upgrade) test() error {
	u.BeginHooks("test", u.timeout)
	a := action.NewReleaseTesting(u.Config)
	a.Namespace, a.Timeout = u.spec.Namespace, u.timeout
	_, err := a.Run(u.spec.Name)
	return err
}

func (u upgrade) failure(what string, err error) error {
	err = u.Fence.Explain(err)
	if (fault.KindOf(err) != fault.Unexpected && !fence.IsBare(err)) || errors.Is(err, context.Canceled) {
		return err
	}
	return fault.Failf("release %s %s: %s", u.Release, what, u.Censor.Hide(err.Error()))
}
