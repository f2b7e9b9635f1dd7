package hops

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

const (
	apply  = `{terraform: {dir: a, vars: {v: "${{ version }}"}}}`
	move   = "{name: move, run: {exec: [move]}}"
	soak   = "{soak: {for: 1m}}"
	byExec = "{nodes: {upgrade: {exec: [up]}}}"
)

func file(t *testing.T, target, via, each string, later ...string) spec.Upgrade {
	t.Helper()
	steps := append([]string{fmt.Sprintf("{eachMinor: {via: [%s], steps: [%s]}}", via, each)}, later...)
	u, err := specfile.Decode(fmt.Appendf(nil, "apiVersion: refit/v1\nkind: Upgrade\ncluster: a\nversion: %s\nsteps: [%s]", target, strings.Join(steps, ", ")))
	require.NoError(t, err)
	return u
}

func at(controlPlane string, kubelets ...string) Cluster {
	c := Cluster{Servers: []roll.Server{{Version: controlPlane}}}
	for i, kubelet := range kubelets {
		var node corev1.Node
		node.Name, node.Status.NodeInfo.KubeletVersion = fmt.Sprint("node-", i), kubelet
		c.Nodes = append(c.Nodes, node)
	}
	return c
}

func describe(l Layout) string {
	var words []string
	for _, step := range l.Upgrade.Steps {
		words = append(words, strings.TrimSuffix(step.Name+"@"+step.Version, "@"))
	}
	return strings.Join(words, " ")
}

func TestWhichStepsAClusterNeeds(t *testing.T) {
	const kubeadm = "{nodes: {upgrade: {ssh: {preset: kubeadm}}}}"
	for name, c := range map[string]struct {
		file    spec.Upgrade
		cluster Cluster
		want    string
	}{
		"three minors roll the nodes once": {file(t, "1.34.3", "1.32.9", move, byExec), at("v1.31.4", "v1.31.4"),
			"move-1-32@v1.32.9 move-1-33@v1.33 move-1-34@v1.34.3 nodes"},
		"a cluster on the way":               {file(t, "1.34.3", "1.32.9, 1.33.9", move, byExec), at("v1.33.4", "v1.33.4"), "move-1-34@v1.34.3 nodes"},
		"its own minor is one hop":           {file(t, "1.34.3", "", move), at("v1.34.1"), "move-1-34@v1.34.3"},
		"a cluster past the target has none": {file(t, "1.34.3", "", move), at("v1.35.0"), ""},
		"four minors roll them twice, and as late as can be": {file(t, "1.34", "", move, byExec), at("v1.30.1", "v1.30.1"),
			"move-1-31@v1.31 move-1-32@v1.32 move-1-33@v1.33 nodes-1-33@v1.33 move-1-34@v1.34 nodes"},
		"an old kubelet may lag by two": {file(t, "1.26", "", move, byExec), at("v1.23.1", "v1.23.1"),
			"move-1-24@v1.24 move-1-25@v1.25 nodes-1-25@v1.25 move-1-26@v1.26 nodes"},
		"GKE allows two": {file(t, "1.34", "", move, byExec), at("v1.31.1-gke.100", "v1.31.1-gke.100"),
			"move-1-32@v1.32 move-1-33@v1.33 nodes-1-33@v1.33 move-1-34@v1.34 nodes"},
		"kubelets at the limit go first": {file(t, "1.34", "", move, byExec), at("v1.33.4", "v1.30.1", "v1.33.4"), "nodes-1-33@v1.33 move-1-34@v1.34 nodes"},
		"a preset takes one minor at a time": {file(t, "1.34.3", "1.33.5", move, kubeadm), at("v1.32.4", "v1.31.4"),
			"nodes-1-32@v1.32 move-1-33@v1.33.5 nodes-1-33@v1.33.5 move-1-34@v1.34.3 nodes"},
		"a roll inside the hop needs no other": {file(t, "1.34", "", kubeadm), at("v1.32.4", "v1.32.4"), "nodes-1-33@v1.33 nodes-1-34@v1.34"},
		"k3s catches up to the servers' own release": {
			file(t, "v1.34.3+k3s1", "", "{nodes: {upgrade: {ssh: {preset: k3s}, env: {RELEASES_URL: a}}}}"), at("v1.33.4+k3s2", "v1.32.1+k3s1"),
			"nodes-1-33@v1.33.4+k3s2 nodes-1-34@v1.34.3+k3s1"},
		"a provider's roll comes with the apply that starts it": {
			file(t, "1.34", "", "{name: cp, terraform: {dir: a, targets: [cp]}}", apply, "{run: {exec: [other]}}", "{nodes: {upgrade: {managed: {}}}}"), at("v1.33.4", "v1.30.1"),
			"terraform-1-33@v1.33 nodes-1-33@v1.33 cp-1-34@v1.34 terraform run nodes"},
	} {
		l := LayOut(c.file, c.cluster)
		require.Equal(t, c.want, describe(l), name)
		require.Empty(t, l.Blockers, name)
	}
}

func TestKubeletsStayWithinTheSkewPolicyWithTheFewestRolls(t *testing.T) {
	for from := 25; from <= 34; from++ {
		for kubelet := max(from-3, 25); kubelet <= from; kubelet++ {
			l := LayOut(file(t, "1.35", "", move, byExec), at(fmt.Sprintf("v1.%d.1", from), fmt.Sprintf("v1.%d.1", kubelet)))
			server, node, rolls := from, kubelet, 0
			for _, step := range l.Upgrade.Steps {
				if to := minorOf(l.Upgrade.Target(step)); step.Nodes != nil {
					node, rolls = to, rolls+1
				} else {
					require.Equal(t, server+1, to)
					server = to
				}
				require.True(t, node <= server && server-node <= 3, "kubelet 1.%d under 1.%d in: %s", node, server, describe(l))
			}
			require.Equal(t, []int{35, 35, (35 - kubelet + 2) / 3}, []int{server, node, rolls}, describe(l))
		}
	}
}

// after is the record that a run leaves once that step of its first hop has ended.
func after(l Layout, step string, finished bool) contract.HopRecord {
	hop := l.Hops[0]
	return contract.HopRecord{Version: hop.Version, Done: hop.Digests[:hop.Completes[step]], Finished: finished}
}

func TestALaterRunGoesOn(t *testing.T) {
	const undoable = "{name: hush, run: {exec: [hush], undo: {exec: [unhush]}}}"
	for name, c := range map[string]struct {
		each, later, stoppedAfter string
		finished                  bool
		controlPlane, want        string
	}{
		"the soak is finished first":       {move + "," + soak, byExec, "move-1-33", false, "v1.33.5", "soak-1-33@v1.33.5 move-1-34@v1.34.3 soak-1-34@v1.34.3 nodes"},
		"also at a patch that is past via": {move + "," + soak, byExec, "move-1-33", false, "v1.33.9", "soak-1-33@v1.33 move-1-34@v1.34.3 soak-1-34@v1.34.3 nodes"},
		"a finished hop is left behind":    {move + "," + soak, byExec, "soak-1-33", true, "v1.33.5", "move-1-34@v1.34.3 soak-1-34@v1.34.3 nodes"},
		"a hop that moved nothing starts over": {move + "," + soak, byExec, "move-1-33", false, "v1.32.1",
			"move-1-33@v1.33.5 soak-1-33@v1.33.5 move-1-34@v1.34.3 soak-1-34@v1.34.3 nodes"},
		"an apply is repeated":                  {apply, byExec, "terraform-1-33", false, "v1.33.5", "terraform-1-33@v1.33.5 terraform-1-34@v1.34.3 nodes"},
		"unless it could take a later one back": {apply, apply, "terraform-1-33", false, "v1.33.5", "terraform-1-34@v1.34.3 terraform-2"},
		"what was undone is done again":         {undoable + "," + move, byExec, "move-1-33", false, "v1.33.5", "hush-1-33@v1.33.5 move-1-33@v1.33.5 hush-1-34@v1.34.3 move-1-34@v1.34.3 nodes"},
	} {
		u, now := file(t, "1.34.3", "1.33.5", c.each, c.later), at(c.controlPlane)
		now.Record = after(LayOut(u, at("v1.32.1")), c.stoppedAfter, c.finished)
		require.Equal(t, c.want, describe(LayOut(u, now)), name)
	}
}

func TestOnlyTheSameLastHopIsNotRepeated(t *testing.T) {
	u, now := file(t, "1.34.3", "", move+","+soak), at("v1.34.3")
	now.Record = after(LayOut(u, at("v1.33.1")), "soak-1-34", true)

	again := LayOut(u, now)
	require.Empty(t, describe(again))
	require.Equal(t, []string{"move-1-34", "soak-1-34"}, again.Hops[0].Done)
	require.Equal(t, now.Record, again.Hops[0].Record)

	require.Equal(t, "move-1-34@v1.34.4 soak-1-34@v1.34.4", describe(LayOut(file(t, "1.34.4", "", move+","+soak), now)))
	require.Equal(t, "soak-1-34@v1.34.3", describe(LayOut(file(t, "1.34.3", "", move+",{soak: {for: 1h}}"), now)))
}

func TestHopsThatCannotBeMade(t *testing.T) {
	for _, c := range []struct {
		file    spec.Upgrade
		cluster Cluster
		id      spec.FindingID
		want    string
	}{
		{file(t, "v1.34.3+rke2r1", "v1.32.9+rke2r1", "{nodes: {upgrade: {ssh: {preset: rke2}}}}"), at("v1.31.4+rke2r1"), spec.FindingHopNeedsRelease,
			"Step nodes would go to v1.33, and the preset rke2 needs the whole name of a release. List a release of 1.33 in eachMinor.via, as v1.33.PATCH+rke2r1."},
		{file(t, "v1.34.3+k3s1", "", "{nodes: {upgrade: {systemUpgrade: {image: rancher/k3s-upgrade}}}}"), at("v1.32.4+k3s1"), spec.FindingHopNeedsRelease, "the tag of its image"},
		{file(t, "1.340", "", move), at("v1.32.4"), spec.FindingHopsImpossible, "more than 15 hops"},
		{file(t, "2.33", "", move), at("v1.32.4"), spec.FindingHopsImpossible, "Check the version"},
		{file(t, "1.34", "", move), at("custom"), spec.FindingHopsImpossible, "not a Kubernetes version"},
		{file(t, "1.34", "", strings.Repeat(soak+",", 70)+move), at("v1.31.4"), spec.FindingHopsImpossible, "213 steps"},
		{file(t, "1.34", "", apply, `{terraform: {dir: a, vars: {pools: "${{ version }}"}}}`, "{nodes: {upgrade: {managed: {}}}}"), at("v1.30.4", "v1.30.4"),
			spec.FindingHopsImpossible, "step terraform would then take back pools"},
	} {
		blockers := LayOut(c.file, c.cluster).Blockers
		require.Len(t, blockers, 1, c.want)
		require.Equal(t, c.id, blockers[0].ID)
		require.Contains(t, blockers[0].Message+" "+blockers[0].Remedy, c.want)
	}
}

func TestASoakWaitsForTheHopsVersionIfThatIsDue(t *testing.T) {
	for each, want := range map[string]bool{
		move + "," + soak:                  true,
		move + "," + soak + "," + byExec:   true,
		soak + "," + move:                  false,
		move + "," + soak + "," + apply:    false,
		byExec + "," + soak + "," + byExec: false,
	} {
		require.Equal(t, want, len(LayOut(file(t, "1.34", "", each), at("v1.33.1")).Hops[0].NeedVersion) > 0, each)
	}
}

const approval = "{approval: {message: ready}}"

func TestAnApprovalGuardsEveryRunOfTheStepsAfterIt(t *testing.T) {
	early := LayOut(file(t, "1.34", "", move, approval, byExec), at("v1.33.4", "v1.30.1"))
	require.Equal(t, "approval-1-33@v1.33 nodes-1-33@v1.33 move-1-34@v1.34 approval nodes", describe(early))

	for each, want := range map[string]string{
		approval + "," + apply + "," + soak: "approval-1-34@v1.34 terraform-1-34@v1.34",
		apply + "," + approval + "," + soak: "terraform-1-34@v1.34",
		approval + "," + move + "," + soak:  "",
	} {
		u, now := file(t, "1.34", "", each), at("v1.34.1")
		now.Record = after(LayOut(u, at("v1.33.1")), "soak-1-34", true)
		require.Equal(t, want, describe(LayOut(u, now)), each)
	}
}

func TestARollNeverRunsWithoutTheApplyThatHasItsRevision(t *testing.T) {
	u, now := file(t, "1.34", "", apply+","+byExec, apply), at("v1.34.1")
	u.Revision.TerraformOutput = "image"
	first := LayOut(u, at("v1.33.1"))
	now.Record = after(first, "terraform-1-34", false)
	require.Equal(t, "terraform-1-34@v1.34 nodes-1-34@v1.34 terraform-2", describe(LayOut(u, now)))
	now.Record = after(first, "nodes-1-34", true)
	require.Equal(t, "terraform-2", describe(LayOut(u, now)))
}

func TestAHopKeepsItsBaselineOnceAnyServerHasMoved(t *testing.T) {
	u, now := file(t, "1.34", "", byExec+","+soak), at("v1.33.1")
	now.Record = contract.HopRecord{Version: "v1.34", Before: contract.Accepted{At: time.Unix(1, 0)}}
	require.Zero(t, LayOut(u, now).Hops[0].Record.Before)
	now.Servers = append(now.Servers, roll.Server{Node: "a", Version: "v1.34.1"})
	require.Equal(t, now.Record.Before, LayOut(u, now).Hops[0].Record.Before)
}

func TestAHopDoesNotTakeAPatchBack(t *testing.T) {
	u := file(t, "1.34", "", apply+","+byExec+","+soak)
	u.Steps[0].Version = "v1.33.4"
	require.Equal(t, "nodes-1-33@v1.33.4 soak-1-33@v1.33.4", describe(LayOut(u, at("v1.33.9"))))
}
