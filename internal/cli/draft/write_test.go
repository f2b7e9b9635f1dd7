package draft

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/preflight/upgraders"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

var update = flag.Bool("update", false, "write the golden files anew")

const server = "node-role.kubernetes.io/control-plane=true"

// at returns a cluster with one node for each list of labels.
func at(version string, nodes ...string) Facts {
	f := Facts{Cluster: "prod", Version: version}
	for i, list := range nodes {
		set, err := labels.ConvertSelectorToLabelsMap(list)
		if err != nil {
			panic(err)
		}
		node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i), Labels: set}}
		node.Status.NodeInfo.KubeletVersion = version
		f.Nodes = append(f.Nodes, node)
	}
	return f
}

func (f Facts) with(change func(*Facts)) Facts {
	change(&f)
	return f
}

func plan(name, selects, channel string, own map[string]string) (p upgraders.Plan) {
	p.Namespace, p.Name, p.Labels, p.Spec.Channel = "system-upgrade", name, own, channel
	p.Spec.NodeSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: selects, Operator: metav1.LabelSelectorOpExists}}}
	return p
}

func hetzner(f *Facts) {
	f.Nodes[0].Spec.ProviderID = "hcloud://4711"
	f.Plans = []upgraders.Plan{plan("k3s-agent", "k3s_upgrade", "", map[string]string{"k3s_upgrade": "agent"})}
}

func TestEachDistributionGetsItsFile(t *testing.T) {
	for _, c := range []struct {
		name, distribution, target string
		facts                      Facts
	}{
		{"", eks, "1.34", at("v1.33.5-eks-3025e55", eksGroup+"=general", eksGroup+"=gpu", "karpenter.sh/nodepool=default", "eks.amazonaws.com/compute-type=fargate").with(func(f *Facts) {
			f.Cluster = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"
			f.Releases = []Release{{"argocd", "argocd", "argo-cd", "8.1.2", ""}, {"shop", "cart", "cart", "1.0.0", "Argo CD"}, {"shop", "db", "pg", "2.0.0", "Flux"}}
		})},
		{"", gke, "1.34.3-gke.1200", at("v1.33.5-gke.1080000", "cloud.google.com/gke-nodepool=default-pool").with(func(f *Facts) {
			f.Cluster = "gke_example_europe-west1_prod"
		})},
		{"gke-autopilot", gke, "1.34.3-gke.1200", at("v1.33.5-gke.1080000", "cloud.google.com/gke-nodepool=pool-1").with(func(f *Facts) {
			f.Nodes[0].Name = "gk3-prod-pool-1-5a0c1b2d-x7kq"
		})},
		{"", aks, "1.34.3", at("v1.33.5", "kubernetes.azure.com/cluster=MC_rg_prod_westeurope,kubernetes.azure.com/agentpool=system").with(func(f *Facts) {
			f.Releases = []Release{{"kube-system", "aks-managed-overlay-upgrade-data", "overlay-upgrade-data-addon", "0.1.0", ""}}
		})},
		{"", kops, "1.34.3", at("v1.33.5", server+","+kopsGroup+"=control-plane-a", kopsGroup+"=nodes-a")},
		{"kops-unlabelled", kops, "1.34.3", at("v1.33.5", server+","+kopsControlPlane+"=", kopsAPIServer+"=", kopsKarpenter+"=spot",
			corev1.LabelTopologyZone+"=a", corev1.LabelTopologyZone+"=b")},
		{"", rancher, "v1.34.3+rke2r1", at("v1.33.5+rke2r1", server+",rke.cattle.io/machine=5c82e559").with(func(f *Facts) {
			f.Releases = []Release{{"cattle-system", "rancher-webhook", "rancher-webhook", "107.0.0", ""}}
		})},
		{"rancher-imported", rancher, "v1.34.3+k3s1", at("v1.33.5+k3s1", server).with(func(f *Facts) {
			f.Plans = []upgraders.Plan{plan("k3s-master-plan", "upgrade.cattle.io/kubernetes-upgrade", "", map[string]string{"rancher-managed": "true"})}
			f.Releases = []Release{{"cattle-system", "rancher", "rancher", "2.15.0", ""}}
		})},
		{"", kubeHetzner, "v1.34.3+k3s1", at("v1.33.5+k3s1", server+",k3s_upgrade=true", "k3s_upgrade=true", "").with(hetzner)},
		{"kube-hetzner-rke2", kubeHetzner, "v1.34.3+rke2r1", at("v1.33.5+rke2r1", server+",rke2_upgrade=disabled", "rke2_upgrade=true").with(func(f *Facts) {
			f.Nodes[0].Spec.ProviderID = "hcloud://4711"
			f.Plans = []upgraders.Plan{plan("agent-plan", "rke2_upgrade", "", map[string]string{"rke2_upgrade": "agent"})}
		})},
		{"kube-hetzner-switched-off", kubeHetzner, "v1.34.3+k3s1", at("v1.33.5+k3s1", server, "").with(hetzner)},
		{"k3s-with-plans", k3s, "v1.34.3+k3s1", at("v1.33.5+k3s1", server).with(func(f *Facts) {
			f.Plans = []upgraders.Plan{plan("server-plan", "node-role.kubernetes.io/control-plane", "https://example.com/stable", nil)}
			f.Releases = []Release{{"kube-system", "traefik", "traefik", "34.2.1", "helm-controller"}}
		})},
		{"", rke2, "v1.34.3+rke2r1", at("v1.33.5+rke2r1", server, "")},
		{"", kubeadm, "1.35.1", at("v1.34.3", server, corev1.LabelTopologyZone+"=a", corev1.LabelTopologyZone+"=b", "karpenter.sh/nodepool=spot").with(func(f *Facts) {
			f.KubeadmConfig = true
		})},
		{"cluster-api", unknown, "1.34.3", at("v1.33.5", server).with(func(f *Facts) {
			f.KubeadmConfig, f.Nodes[0].Annotations = true, map[string]string{"cluster.x-k8s.io/machine": "prod-x7k2p"}
		})},
		{"unread", unknown, "1.34.3", at("v1.33.5", "").with(func(f *Facts) {
			f.Version, f.Unread = "v1.34.3", []Unread{{"Helm releases", "secrets is forbidden"}}
		})},
		{"large", unknown, "1.34.3", at("v1.33.5", server).with(func(f *Facts) {
			for i := range 300 {
				f.Nodes = append(f.Nodes, at(f.Version, fmt.Sprintf("pool=p%02d", i%60)).Nodes...)
				f.Releases = append(f.Releases, Release{"apps", fmt.Sprintf("app-%03d", i), "app", "1.0.0", []string{"", "Flux"}[i%2]})
			}
		})},
	} {
		name := cmp.Or(c.name, c.distribution)
		t.Run(name, func(t *testing.T) {
			found := Recognise(c.facts)
			if found.Distribution != c.distribution {
				t.Errorf("recognised %s, want %s", found.Distribution, c.distribution)
			}
			file, places := Write(found)
			wantGolden(t, name, file)
			wantHops(t, name, found, c.target)
			if u := fill(t, file, places, c.target); u.Cluster != c.facts.Cluster {
				t.Errorf("the cluster is %q, want %q", u.Cluster, c.facts.Cluster)
			}
		})
	}
}

func wantGolden(t *testing.T, name string, file []byte) {
	t.Helper()
	golden := "testdata/" + name + ".yaml"
	if *update {
		if err := os.WriteFile(golden, file, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(golden); err != nil || string(want) != string(file) {
		t.Errorf("%s differs (%v); -update writes it anew. Got:\n%s", golden, err, file)
	}
}

// wantHops wants eachMinor only for a target that is more than a minor away. Next is in the minor after the cluster's.
func wantHops(t *testing.T, name string, c Cluster, next string) {
	t.Helper()
	for target, several := range map[string]bool{next: false, strings.NewReplacer("1.34", "1.35", "1.35", "1.36").Replace(next): name != "unread"} {
		aimed, err := c.Towards(target)
		if err != nil {
			t.Fatal(err)
		}
		file, places := Write(aimed)
		if u := fill(t, file, places, next); (u.EachMinorAt() >= 0) != several || !version.IsPast(u.Version, "1.33") {
			t.Errorf("the file for %s is:\n%s", target, file)
		}
		if several && slices.Contains([]string{eks, gke, rke2}, name) {
			wantGolden(t, name+"-several", file)
		}
	}
}

func TestATargetThatCannotBeReached(t *testing.T) {
	for target, want := range map[string]string{"": "not a Kubernetes version", "1.32": "can't be downgraded", "1.340": "more than 15 minor versions", "2.35": "more than 15"} {
		if _, err := Recognise(at("v1.33.5")).Towards(target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", target, err, want)
		}
	}
}

// fill wants decoding to name exactly the places, and the file to decode once they are filled in.
func fill(t *testing.T, file []byte, places []Place, target string) spec.Upgrade {
	t.Helper()
	_, err := specfile.Decode(file)
	unfinished, ok := errors.AsType[interface {
		error
		Unfinished() (spec.Upgrade, []spec.Finding)
	}](err)
	if !ok {
		t.Fatalf("got %v, want only places to fill in:\n%s", err, file)
	}
	var got, want []int
	_, named := unfinished.Unfinished()
	for _, place := range named {
		got = append(got, place.Line)
	}
	lines := strings.Split(string(file), "\n")
	for _, place := range places {
		want = append(want, place.Line)
		value := "mine"
		if strings.HasPrefix(place.Hint, "the version to reach") || strings.HasPrefix(place.Hint, "the release of") {
			value = target
		}
		lines[place.Line-1] = strings.Replace(lines[place.Line-1], fillIn, value, 1)
	}
	if !slices.Equal(got, want) || strings.Contains(err.Error(), "more") {
		t.Errorf("decoding says %v, want each of %v", err, want)
	}
	u, err := specfile.Decode([]byte(strings.Join(lines, "\n")))
	if err != nil {
		t.Fatalf("filled in: %v", err)
	}
	return u
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	const breaks = "x\nkind: y\r- a\u0085b: c\u2028d: e\x1b[2J %s \xff"
	for _, name := range []string{"null", "1.30", "a: b # c", `*x "y" \z`, "${{ version }}", "$${{ x", "grün\u2028", " prod "} {
		f := at("v1.33.5"+breaks, "pool=a")
		f.Cluster, f.Nodes[0].Labels["pool"], f.Unread = name, breaks, []Unread{{"Plans", breaks}}
		f.Releases = []Release{{"007", "null", breaks, breaks, ""}, {breaks, breaks, "", "", "Flux"}}
		c := Recognise(f)
		file, places := Write(c)
		u := fill(t, file, places, "1.34")
		if r := u.Steps[1].Helm.Releases[0]; u.Cluster != name || r.Namespace != "007" || r.Name != "null" {
			t.Errorf("%q became %q, with the release %s/%s", name, u.Cluster, r.Namespace, r.Name)
		}
		if shown := strings.Join(append(c.Describe(), c.Gaps()...), ""); strings.ContainsAny(shown, "\n\r\x1b") {
			t.Errorf("the terminal gets %q", shown)
		}
	}
}
