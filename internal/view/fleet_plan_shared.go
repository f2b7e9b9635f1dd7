package view

import (
	"fmt"
	"slices"

	"github.com/refit-project/refit/internal/base/alike"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// maxClusterNames is how many a line names. JSON has them all.
const maxClusterNames = 10

// clusterSet is what some clusters have in common.
type clusterSet[T any] struct {
	clusters []string
	items    []T
}

// part is lines of one cluster's plan that are shared as a whole or not at all.
type part struct {
	topic string
	lines []string
}

// shared has a set for each part that differs from the others.
func (f plannedFleet) shared(parts func(spec.Plan) []part) []clusterSet[string] {
	var said []alike.Said
	for _, p := range f.plans {
		for _, one := range parts(p) {
			if len(one.lines) > 0 {
				said = append(said, alike.Said{Cluster: p.Cluster, Topic: one.topic, Texts: one.lines})
			}
		}
	}
	return each(alike.Group(said), func(s alike.Shared) clusterSet[string] { return clusterSet[string]{s.Clusters, s.Texts} })
}

// byClusters joins what the same clusters have, and puts the largest sets first.
func byClusters[T, Item any](all []T, open func(T) (clusters []string, items []Item)) (sets []clusterSet[Item]) {
	places := map[string]int{}
	for _, one := range all {
		clusters, items := open(one)
		key := fmt.Sprintf("%q", clusters)
		if _, known := places[key]; !known {
			places[key], sets = len(sets), append(sets, clusterSet[Item]{clusters: clusters})
		}
		sets[places[key]].items = append(sets[places[key]].items, items...)
	}
	slices.SortStableFunc(sets, func(a, b clusterSet[Item]) int { return len(b.clusters) - len(a.clusters) })
	return sets
}

// blocks sets lines in under the names of their clusters.
func (f plannedFleet) blocks(shared []clusterSet[string]) (lines []string) {
	for _, set := range byClusters(shared, func(s clusterSet[string]) ([]string, []string) { return s.clusters, s.items }) {
		lines = append(append(lines, "In "+f.where(set.clusters)+":"), each(set.items, text.Indent)...)
	}
	return lines
}

// remarks has a line for each thing that is said of clusters. It names them, unless it is true of all.
func (f plannedFleet) remarks(say func(spec.Plan) string) []string {
	shared := f.shared(func(p spec.Plan) []part {
		if remark := say(p); remark != "" {
			return []part{{lines: []string{remark}}}
		}
		return nil
	})
	return text.Cap(each(shared, func(set clusterSet[string]) string {
		if len(set.clusters) == len(f.plans) {
			return set.items[0]
		}
		return "In " + f.where(set.clusters) + ": " + set.items[0]
	}), maxGroup)
}

// title is the bare subject for a mistake in the file, which is no cluster's.
func (f plannedFleet) title(subject string, clusters []string) string {
	if len(clusters) == 0 {
		return subject
	}
	return subject + " in " + f.where(clusters)
}

// where names clusters, which are in the fleet's order, as briefly as it can.
func (f plannedFleet) where(clusters []string) string {
	names := func(plans []spec.Plan) []string { return each(plans, func(p spec.Plan) string { return p.Cluster }) }
	switch others := len(f.plans) - len(clusters); {
	case others == 0 && len(clusters) == 2:
		return "both clusters"
	case others == 0 && len(clusters) > 2:
		return fmt.Sprintf("all %d clusters", len(clusters))
	case len(clusters) <= maxClusterNames:
		return clusterList(clusters)
	case others <= maxClusterNames:
		return "all clusters but " + clusterList(slices.DeleteFunc(names(f.plans), func(name string) bool { return slices.Contains(clusters, name) }))
	}
	for _, wave := range f.Waves {
		if slices.Equal(names(wave.Clusters), clusters) {
			return fmt.Sprintf("the %d clusters of wave %s", len(clusters), wave.Name)
		}
	}
	return clusterList(clusters)
}

func clusterList(names []string) string { return text.List(names, maxClusterNames) }
