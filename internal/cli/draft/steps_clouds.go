package draft

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/node/hold"
	"github.com/refit-project/refit/internal/node/managed"
)

func (p *page) eks(c Cluster) {
	p.terraform("version.minor")
	p.comment(6, "The node groups must get this version too, as they do in terraform-aws-modules/eks.")
	p.add(expectVersion, slowControlPlane)
	p.followCloud(c)
}

func (p *page) aks(c Cluster) {
	p.terraform("version.bare")
	p.comment(6, "Each pool's orchestrator_version must get this version too. If the pools don't wait for the control plane, "+
		"as in Azure's verified module, apply that first with targets, as in refit's examples/aks.")
	p.add(expectVersion, slowControlPlane)
	p.followCloud(c)
}

// followCloud writes a step for all the nodes that the cloud or Karpenter will roll, if there are any.
func (p *page) followCloud(c Cluster) {
	var said []managed.Outsider
	rolled := len(c.nodes)
	for i := range c.nodes {
		kind, is := managed.OutsiderOf(&c.nodes[i])
		if !is {
			continue
		}
		rolled--
		if !slices.Contains(said, kind) {
			said = append(said, kind)
			p.comment(2, "Left out: %s and its like. %s %s", c.nodes[i].Name, kind.Why, kind.Remedy)
		}
	}
	if rolled == 0 {
		return
	}
	p.comment(2, "The step above has the nodes rolled. This one waits until they and their workloads are back.")
	p.add("  - nodes:")
	if selector := managed.Without("", c.nodes); selector != "" {
		p.add("      selector: " + scalar(selector))
	}
	p.add("      upgrade: {managed: {}, timeout: 3h}")
	if labelled(c.nodes, hold.KarpenterPool) > 0 {
		p.add("    validate: {timeout: 30m}  # Karpenter takes some minutes to see the new version")
	}
}

// upgradeGKEPool is examples/gke/upgrade-pool.sh, less its comments.
const upgradeGKEPool = `set -eu
in_cluster() { gcloud container "$@" --project="$GKE_PROJECT" --location="$GKE_LOCATION" --quiet; }
while :; do
  busy=$(in_cluster operations list --filter='status!=DONE' --format='value(targetLink)')
  echo "$busy" | grep -Eq "/clusters/$GKE_CLUSTER(/|\$)" || break
  sleep 5
done
in_cluster clusters upgrade "$GKE_CLUSTER" --node-pool="$REFIT_GROUP" --cluster-version="${REFIT_VERSION#v}" --async`

func (p *page) gkeControlPlane(c Cluster) {
	if len(c.minorsBetween()) > 0 { // GKE chooses a hop's patch and suffix
		p.terraform("version.bare")
	} else {
		p.terraform("params.gke")
	}
	p.add(expectVersion, slowControlPlane)
}

func (p *page) gkeNodes(c Cluster) {
	switch {
	case len(c.nodes) == 0: // as on an Autopilot cluster with no workloads
	case slices.ContainsFunc(c.nodes, func(n corev1.Node) bool { return !managed.IsAutopilot(&n) }): // a Standard cluster can have Autopilot's nodes too
		p.gkePools(c)
	default:
		p.comment(2, "Autopilot rolls the nodes when it chooses, within your maintenance windows. To end the run before that, delete this step.")
		p.add("  - nodes:", "      upgrade: {managed: {}, timeout: 48h}", "    validate: {timeout: 24h}  # how long GKE may take to begin")
	}
}

func (p *page) gkePools(c Cluster) {
	p.comment(2, "Terraform gives no version to a pool with auto_upgrade. So this step has gcloud upgrade each pool that is behind.")
	p.add("  - nodes:", "      groupBy: cloud.google.com/gke-nodepool", "      upgrade:", "        timeout: 3h  # for each pool", "        managed:", "          start:", "            env:")
	// gcloud names a context gke_PROJECT_LOCATION_CLUSTER, and none of the three can have an underscore.
	parts := strings.Split(c.Name, "_")
	for i, what := range []string{"project", "location", "cluster"} {
		line := "              GKE_" + strings.ToUpper(what) + ": "
		if len(parts) == 4 && parts[0] == "gke" {
			p.add(line + scalar(parts[i+1]))
		} else {
			p.ask(line+"%s", "the "+what+", as gcloud names it")
		}
	}
	p.add("            exec:", "              - sh", "              - -c", "              - |")
	script := upgradeGKEPool
	if len(c.minorsBetween()) > 0 { // by default a pool gets the control plane's version, which GKE has chosen
		script = strings.Replace(script, ` --cluster-version="${REFIT_VERSION#v}"`, "", 1)
	}
	for line := range strings.SplitSeq(script, "\n") {
		p.add("                " + line)
	}
}
