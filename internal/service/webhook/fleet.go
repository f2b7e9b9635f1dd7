package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/refit-project/refit/internal/base/markdown"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
	"github.com/refit-project/refit/starter"
)

// checkFleetFile is checkUpgradeFile for each cluster, since one's own params may turn an argument into a program.
func checkFleetFile(data []byte, r spec.Route) error {
	templates, err := specfile.DecodeClusterTemplates(data, nil)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Upgrade, err)
	}
	given := map[string]string{}
	for _, t := range templates {
		fromSender := maps.Clone(r.Params)
		for own := range t.Cluster.Params {
			delete(fromSender, own)
		}
		samples, undeclared := sampleParams(t.Defaults, fromSender)
		if undeclared != "" {
			return fmt.Errorf("%s declares no param %q; add it there under upgrade.params, with a default", r.Upgrade, undeclared)
		}
		maps.Copy(given, samples)
		if err := checkParamUses(t.Template, fromSender); err != nil {
			return fmt.Errorf("%s: in the upgrade of cluster %s: %w", r.Upgrade, t.Cluster.Name, err)
		}
	}
	_, objection := specfile.DecodeFleet(data, given)
	if objection == nil {
		return nil
	}
	// A sample that doesn't fit says nothing of what a sender will give.
	if _, misfit := specfile.DecodeClusterTemplates(data, given); misfit == nil {
		return fmt.Errorf("%s: %w", r.Upgrade, objection)
	}
	return nil
}

// fleetInput is upgradeInput for a fleet's file.
func (d delivery) fleetInput(file []byte, params map[string]string) (contract.DeliveryInput, error) {
	f, err := specfile.DecodeFleet(file, params)
	if err != nil {
		return contract.DeliveryInput{}, err
	}
	in := contract.DeliveryInput{Cluster: spec.FleetPrefix + f.Name, Fleet: f.Name, Params: params, Summary: markdown.FleetSummary(f.Name, len(f.Clusters()))}
	if in.Upgrade, err = specfile.EncodeFleet(f); err != nil {
		return in, err
	}
	upgrades, err := upgradesOf(in.Upgrade)
	in.Demands = d.demands(upgrades...)
	return in, err
}

// upgradesOf returns each distinct upgrade that a fleet's clusters get.
func upgradesOf(fleet []byte) (upgrades []spec.Upgrade, _ error) {
	templates, err := specfile.DecodeClusterTemplates(fleet, nil)
	for _, t := range templates {
		upgrades = append(upgrades, t.Defaults)
	}
	return upgrades, err
}

// fleetOccupant is occupant for a fleet.
func (l *ledger) fleetOccupant(ctx context.Context, in contract.DeliveryInput) (contract.Receipt, error) {
	fleet, err := starter.FindFleet(ctx, l.client, in.Fleet, "")
	if errors.Is(err, starter.ErrNoRun) {
		return contract.Receipt{}, nil
	}
	if err != nil || !fleet.Run.Open {
		return contract.Receipt{}, err
	}
	var file spec.Fleet
	if err := json.Unmarshal(in.Upgrade, &file); err != nil {
		return contract.Receipt{}, err
	}
	same, err := fleet.Is(ctx, file, "")
	if err != nil {
		return contract.Receipt{}, err
	}
	upgrades, err := upgradesOf(in.Upgrade)
	if err != nil {
		return contract.Receipt{}, err
	}
	// A cluster whose worker doesn't answer must not use up the sender's time.
	asking, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	status, err := fleet.Status(asking)
	if why := whyNotJoinFleet(same, status, upgrades); err == nil && why != "" {
		err = busy(why+" as", in.Cluster)
	}
	return contract.Receipt{Result: resultAttached, WorkflowID: fleet.Run.WorkflowID, RunID: fleet.Run.RunID, Params: in.Params}, err
}

// Once a cluster is in one of these states, its fleet starts no other.
var stopsFleet = []spec.ClusterState{spec.ClusterRefused, spec.ClusterFailed, spec.ClusterCancelled, spec.ClusterNeedsPerson, spec.ClusterUnwell}

func whyNotJoinFleet(same bool, status spec.FleetStatus, upgrades []spec.Upgrade) string {
	phase := status.Phase
	if status.Any(func(c spec.ClusterStatus) bool { return slices.Contains(stopsFleet, c.State) }) {
		phase = spec.PhaseCleaningUp
	}
	for _, u := range upgrades {
		if why := whyNotJoin(same, phase, u.Source); why != "" {
			return why
		}
	}
	return ""
}

// fleetStatus knows a fleet by its first run, which Temporal may have forgotten while a later one goes on.
func (l *ledger) fleetStatus(ctx context.Context, name, firstRunID string) (spec.Status, error) {
	fleet, err := starter.FindFleet(ctx, l.client, name, "")
	if err == nil && fleet.Run.RunID != firstRunID {
		fleet, err = starter.FindFleet(ctx, l.client, name, firstRunID)
	}
	if err != nil {
		return spec.Status{}, err
	}
	status, err := fleet.Status(ctx)
	return status.AsRun(), err
}
