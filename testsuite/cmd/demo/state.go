package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// state is what the demo shows of the cluster, and all that it judges.
type state struct {
	controlPlane string
	nodes        []nodeState
	readyPods    int32
	releases     []releaseState
}

type nodeState struct {
	name, version         string
	ready, cordoned, held bool
}

type releaseState struct {
	name, status, image string
	revision            int
}

// settled is the state of a healthy cluster in which nothing is held.
func settled(version string, revision int, tag string) state {
	s := state{controlPlane: version, readyPods: workload.Replicas}
	for _, node := range nodes {
		s.nodes = append(s.nodes, nodeState{name: node.Name, version: version, ready: true})
	}
	for _, name := range releases {
		s.releases = append(s.releases, releaseState{name: name, status: "deployed", image: "example.invalid/" + name + ":" + tag, revision: revision})
	}
	return s
}

func (s state) String() string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "  control plane\t%s\n", s.controlPlane)
	for _, n := range s.nodes {
		fmt.Fprintf(w, "  node %s\t%s, %s\n", n.name, n.version, n.condition())
	}
	fmt.Fprintf(w, "  workload %s/%s\t%d/%d ready, under a budget of at least %d\n",
		workload.Namespace, workload.Name, s.readyPods, workload.Replicas, workload.MinAvailable)
	for _, r := range s.releases {
		fmt.Fprintf(w, "  release %s\trevision %d %s, runs %s\n", r.name, r.revision, r.status, r.image)
	}
	w.Flush()
	return out.String()
}

func (n nodeState) condition() string {
	text := "NotReady"
	if n.ready {
		text = "Ready"
	}
	if n.cordoned {
		text += ", CORDONED"
	}
	if n.held {
		text += ", held by refit"
	}
	return text
}
