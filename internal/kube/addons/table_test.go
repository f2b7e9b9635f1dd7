package addons

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/base/version"
)

// sources has, under an image of each add-on, a tag for each row and its verdicts on Kubernetes 1.7 to 1.38:
//
//	<  below a stated minimum    -  below what is tested    #  supported
//	+  past what is tested       X  past a stated maximum   ?  unknown
const sources = `
           00011111111112222222222333333333
           78901234567890123456789012345678
quay.io/argoproj/argocd
  v2.9.0   ------------------####++++++++++
  v2.10.1  ------------------####++++++++++
  v2.11.14 ------------------#####+++++++++
  v2.12.0  -------------------####+++++++++
  v2.13.3  --------------------####++++++++
  v2.14.21 ---------------------####+++++++
  v3.0.0   ----------------------####++++++
  v3.1.8   ------------------------####++++
  v3.2.12  ------------------------####++++
  v3.3.14  -------------------------####+++
  v3.4.7   -------------------------####+++
  v3.5.1   --------------------------####??
docker.io/calico/node
  v3.28.2  <<<<<<<<<<<<<<------####????????
  v3.29.1  <<<<<<<<<<<<<<--------###???????
  v3.30.0  <<<<<<<<<<<<<<----------###?????
  v3.31.3  <<<<<<<<<<<<<<-----------###????
  v3.32.0  <<<<<<<<<<<<<<-------------###??
quay.io/jetstack/cert-manager-controller
  v1.21.0  <<<<<<<<<<<<<<<<<<<<<<<<<<####??
  v1.20.3  <<<<<<<<<<<<<<<<<<<<<<<<<####XXX
  v1.19.1  <<<<<<<<<<<<<<<<<<<<<<<<#####XXX
  v1.18.2  <<<<<<<<<<<<<<<<<<<<<<#####XXXXX
  v1.17.0  <<<<<<<<<<<<<<<<<<<<<<#####XXXXX
  v1.16.5  <<<<<<<<<<<<<<<<<<########XXXXXX
  v1.15.0  <<<<<<<<<<<<<<<<<<########XXXXXX
  v1.14.5  <<<<<<<<<<<<<<<<<########XXXXXXX
  v1.13.6  <<<<<<<<<<<<<<#######XXXXXXXXXXX
  v1.12.10 <<<<<<<<<<<<<<<###########XXXXXX
  v1.11.5  <<<<<<<<<<<<<<#######XXXXXXXXXXX
  v1.10.0  <<<<<<<<<<<<<#######XXXXXXXXXXXX
  v1.9.1   <<<<<<<<<<<<<#####XXXXXXXXXXXXXX
  v1.8.0   <<<<<<<<<<<<######XXXXXXXXXXXXXX
quay.io/cilium/cilium
  v1.16.7  --------------------####++++++++
  v1.18.14 -----------------------####+++++
  v1.19.3  -------------------------####+++
  v1.20.4  --------------------------####??
registry.k8s.io/autoscaling/cluster-autoscaler
  v1.22.0  ---------------#++++++++++++++++
  v1.37.1  ------------------------------#+
ghcr.io/fluxcd/source-controller
  v1.0.1   <<<<<<<<<<<<<<<<<-###+++++++++++
  v1.1.2   <<<<<<<<<<<<<<<<<<####++++++++++
  v1.2.4   <<<<<<<<<<<<<<<<<<<####+++++++++
  v1.3.0   <<<<<<<<<<<<<<<<<<<<<###++++++++
  v1.4.1   <<<<<<<<<<<<<<<<<<<<<-###+++++++
  v1.5.0   <<<<<<<<<<<<<<<<<<<<<<<###++++++
  v1.6.2   <<<<<<<<<<<<<<<<<<<<<<<<###+++++
  v1.7.4   <<<<<<<<<<<<<<<<<<<<<<<<<###++++
  v1.8.5   <<<<<<<<<<<<<<<<<<<<<<<<<<###+++
  v1.9.4   <<<<<<<<<<<<<<<<<<<<<<<<<<-###??
registry.k8s.io/ingress-nginx/controller
  v1.15.1  ------------------------#####???
  v1.14.5  -----------------------#####++++
  v1.13.9  ----------------------#####+++++
  v1.12.8  ---------------------#####++++++
  v1.11.8  -------------------#####++++++++
  v1.10.1  -------------------#####++++++++
  v1.10.0  -------------------####+++++++++
  v1.9.6   ------------------#####+++++++++
  v1.9.5   ------------------####++++++++++
docker.io/istio/pilot
  1.30.1   <<<<<<<<<<<<<<<<<<<<-----#####??
  1.29.0   <<<<<<<<<<<<<<<<<<<-----#####XXX
  1.28.0   <<<<<<<<<<<<<<<<<<-----#####XXXX
  1.27.3   <<<<<<<<<<<<<<<<<-----#####XXXXX
  1.26.0   <<<<<<<<<<<<<<<<<-----#####XXXXX
  1.25.2   <<<<<<<<<<<<<<<<<-----####XXXXXX
  1.24.0   <<<<<<<<<<<<<<<<-----####XXXXXXX
  1.23.4   <<<<<<<<<<<<<<<<----####XXXXXXXX
  1.22.0   <<<<<<<<<<<<<<<<----####XXXXXXXX
  1.21.0   <<<<<<<<<<<<<<<<---####XXXXXXXXX
  1.20.8   <<<<<<<<<<<<<<<<--#####XXXXXXXXX
  1.19.0   <<<<<<<<<<<<<<----####XXXXXXXXXX
  1.18.7   <<<<<<<<<<<<<----####XXXXXXXXXXX
public.ecr.aws/karpenter/controller
  v0.32.0  <<<<<<<<<<<<<<<<######XXXXXXXXXX
  v0.33.0  <<<<<<<<<<<<<<<<######XXXXXXXXXX
  v0.34.0  <<<<<<<<<<<<<<<<#######XXXXXXXXX
  0.35.0   <<<<<<<<<<<<<<<<#######XXXXXXXXX
  0.36.0   <<<<<<<<<<<<<<<<#######XXXXXXXXX
  0.37.0   <<<<<<<<<<<<<<<<########XXXXXXXX
  1.0.4    <<<<<<<<<<<<<<<<<<######XXXXXXXX
  1.0.5    <<<<<<<<<<<<<<<<<<#######XXXXXXX
  1.1.0    <<<<<<<<<<<<<<<<<<#######XXXXXXX
  1.2.0    <<<<<<<<<<<<<<<<<<########XXXXXX
  1.3.0    <<<<<<<<<<<<<<<<<<########XXXXXX
  1.4.0    <<<<<<<<<<<<<<<<<<########XXXXXX
  1.5.0    <<<<<<<<<<<<<<<<<<<########XXXXX
  1.6.0    <<<<<<<<<<<<<<<<<<<#########XXXX
  1.7.0    <<<<<<<<<<<<<<<<<<<#########XXXX
  1.8.0    <<<<<<<<<<<<<<<<<<<#########XXXX
  1.9.0    <<<<<<<<<<<<<<<<<<<##########XXX
  1.10.0   <<<<<<<<<<<<<<<<<<<##########XXX
  1.11.0   <<<<<<<<<<<<<<<<<<<##########XXX
  1.12.0   <<<<<<<<<<<<<<<<<<<##########XXX
  1.13.0   <<<<<<<<<<<<<<<<<<<###########??
  1.14.1   <<<<<<<<<<<<<<<<<<<###########??
ghcr.io/kedacore/keda
  2.20.0   <<<<<<<<<<<<<<<<<<<<<<<---###+++
  2.19.0   <<<<<<<<<<<<<<<<<<<<<<<--###++++
  2.18.1   <<<<<<<<<<<<<<<<<<<<<<<-###+++++
  2.17.2   <<<<<<<<<<<<<<<<<<<<<<-###++++++
  2.16.0   <<<<<<<<<<<<<<<<<<<<--###+++++++
  2.15.0   <<<<<<<<<<<<<<<<<<<<-###++++++++
  2.14.0   <<<<<<<<<<<<<<<<<<<<###+++++++++
  2.13.0   <<<<<<<<<<<<<<<<<---###+++++++++
  2.12.0   <<<<<<<<<<<<<<<<<--###++++++++++
  2.11.0   <<<<<<<<<<<<<<<<<-###+++++++++++
reg.kyverno.io/kyverno/kyverno
  v1.12.5  -------------------####+++++++++
  v1.13.0  ---------------------####+++++++
  v1.14.0  ----------------------####++++++
  v1.15.0  -----------------------####+++++
  v1.16.0  ------------------------####++++
  v1.17.0  -------------------------####+++
  v1.18.0  --------------------------###+++
longhornio/longhorn-manager
  v1.6.4   <<<<<<<<<<<<<<--------###+++++++
  v1.7.3   <<<<<<<<<<<<<<---------###++++++
  v1.8.0   <<<<<<<<<<<<<<<<<<----###+++++++
  v1.8.1   <<<<<<<<<<<<<<<<<<-----###++++++
  v1.8.2   <<<<<<<<<<<<<<<<<<------###+++++
  v1.9.1   <<<<<<<<<<<<<<<<<<-----####+++++
  v1.9.2   <<<<<<<<<<<<<<<<<<------###+++++
  v1.10.2  <<<<<<<<<<<<<<<<<<-----####+++++
  v1.11.2  <<<<<<<<<<<<<<<<<<-------####+++
  v1.11.3  ---------------------------###??
  v1.12.1  <<<<<<<<<<<<<<<<<<--------####??
registry.k8s.io/metrics-server/metrics-server
  v0.9.0   <<<<<<<<<<<<<<<<<<<<<<<<<<<###??
  v0.8.1   <<<<<<<<<<<<<<<<<<<<<<<<######??
  v0.7.2   <<<<<<<<<<<<<<<<<<<<##########??
  v0.6.4   <<<<<<<<<<<<<<<<<<############??
  v0.5.2   <#############################??
  v0.4.0   <#############################??
  v0.3.7   <##############XXXXXXXXXXXXXXXXX
docker.io/rook/ceph
  v1.13.4  <<<<<<<<<<<<<<<<#######XXXXXXXXX
  v1.14.1  <<<<<<<<<<<<<<<<<<#####XXXXXXXXX
  v1.14.2  <<<<<<<<<<<<<<<<<<######XXXXXXXX
  v1.15.9  <<<<<<<<<<<<<<<<<<<######XXXXXXX
  v1.16.0  <<<<<<<<<<<<<<<<<<<<######XXXXXX
  v1.17.1  <<<<<<<<<<<<<<<<<<<<<#####XXXXXX
  v1.17.2  <<<<<<<<<<<<<<<<<<<<<######XXXXX
  v1.18.2  <<<<<<<<<<<<<<<<<<<<<<#####XXXXX
  v1.18.3  <<<<<<<<<<<<<<<<<<<<<<######XXXX
  v1.19.10 <<<<<<<<<<<<<<<<<<<<<<<######XXX
  v1.20.6  <<<<<<<<<<<<<<<<<<<<<<<<######??
`

func kubernetes(t *testing.T, text string) version.Version {
	t.Helper()
	v, err := version.Parse(text)
	require.NoError(t, err)
	return v
}

var signs = map[Support]string{BelowMin: "<", BelowTested: "-", Supported: "#", PastTested: "+", PastMax: "X", Unknown: "?"}

func verdicts(t *testing.T, b interface{ On(version.Version) Verdict }, first, last int) (line string) {
	t.Helper()
	for minor := first; minor <= last; minor++ {
		line += signs[b.On(kubernetes(t, fmt.Sprint("1.", minor))).Support]
	}
	return line
}

func find(t *testing.T, table Table, image string) Image {
	t.Helper()
	found, ok := table.Find("rook-ceph-operator", image)
	require.True(t, ok, image)
	return found
}

func TestEachRowHasTheBoundsOfItsSource(t *testing.T) {
	var repository string
	var tested []string
	for _, line := range strings.Split(strings.TrimSpace(sources), "\n")[2:] {
		words := strings.Fields(line)
		if len(words) == 1 {
			repository = words[0]
			continue
		}
		image := find(t, BuiltIn(), repository+":"+words[0])
		assert.Equal(t, words[1], verdicts(t, image, 7, 38), "%s", image)
		r, _ := image.row()
		tested = append(tested, image.Name(), image.Name()+" "+r.version.String())
	}
	for _, a := range BuiltIn() {
		assert.True(t, slices.Contains(tested, a.name), "%s has no test", a.name)
		for _, r := range a.rows {
			assert.True(t, slices.Contains(tested, a.name+" "+r.version.String()), "%s %s has no test", a.name, r.version)
		}
	}
}

func TestEachAddonSaysWhereAndWhenItWasRead(t *testing.T) {
	require.NotEmpty(t, BuiltIn())
	for _, a := range BuiltIn() {
		assert.Regexp(t, `^https://\S+$`, a.source, a.name)
		assert.Regexp(t, `^20\d\d-\d\d-\d\d$`, a.read, a.name)
		for _, r := range a.rows {
			assert.Regexp(t, `^https://\S+$`, r.source, "%s %s", a.name, r.version)
			assert.NotZero(t, r.knownUpTo, "%s %s", a.name, r.version)
		}
	}
}

func TestWhichImagesAreAnAddon(t *testing.T) {
	const digest = "@sha256:0123456789abcdef"
	for image, want := range map[string]string{
		"quay.io/jetstack/cert-manager-controller:v1.17.2" + digest:            "cert-manager 1.17.2",
		"registry.internal:5000/cert-manager-controller:v1.17.2":               "cert-manager 1.17.2",
		"1.dkr.ecr.example/eks/cert-manager-controller:v1.19.1-eksbuild.1":     "cert-manager 1.19.1",
		"harbor.example/proxy/registry.k8s.io/ingress-nginx/controller:v1.9.6": "ingress-nginx 1.9.6",
		"mirror.example/ingress-nginx-controller:v1.9.6":                       "ingress-nginx 1.9.6",
		"rancher/mirrored-calico-node:v3.30.1":                                 "calico 3.30.1",
		"registry.istio.io/release/pilot:1.30.2-distroless":                    "istio 1.30.2",
		"gcr.io/istio-release/pilot:1.26":                                      "istio 1.26",
		"ghcr.io/fluxcd/kustomize-controller:v1.6.1":                           "flux 2.6",
		"ghcr.io/fluxcd/source-controller:v0.36.1":                             "flux with images of 0.36.1",
		"registry.internal:5000/cilium/cilium":                                 "cilium",
		"quay.io/cilium/cilium" + digest:                                       "cilium",
		"quay.io/argoproj/argocd:latest":                                       "argo-cd",
		"quay.io/argoproj/argocd:2.14b7c1":                                     "argo-cd",

		"quay.io/jetstack/cert-manager-webhook:v1.17.2":    "",
		"quay.io/cilium/cilium-envoy:v1.32.5":              "",
		"ghcr.io/fluxcd/helm-controller:v1.3.0":            "",
		"acme/my-metrics-server:0.3.1":                     "",
		"acme/controller:v1.9.6":                           "",
		"quay.io/ceph/ceph:v19.2.3":                        "",
		"docker.io/rook/ceph:v1.14.0":                      "", // in a toolbox
		"mcr.microsoft.com/aks/karpenter/controller:1.0.0": "",
	} {
		got := ""
		if found, ok := BuiltIn().Find("rook-ceph-tools", image); ok {
			got = found.String()
		}
		assert.Equal(t, want, got, image)
	}
}

func TestWhatTheTableLacksIsUnknown(t *testing.T) {
	for _, image := range []string{"cert-manager-controller:v1.99.0", "cert-manager-controller:v0.9.0", "cert-manager-controller:latest", "rook/ceph:v1.13.3", "cluster-autoscaler"} {
		assert.Equal(t, "?????", verdicts(t, find(t, BuiltIn(), image), 31, 35), image)
	}
}

func TestTheLeastVersionIsALaterOneThatSupportsTheMinor(t *testing.T) {
	for _, c := range []struct{ image, kubernetes, want string }{
		{"cert-manager-controller:v1.13.0", "1.32", "1.15"}, // 1.12 does too
		{"cert-manager-controller:v1.17.0", "v1.34.3", "1.19"},
		{"cert-manager-controller:v1.17.0", "1.37", ""},
		{"rook/ceph:v1.18.0", "1.34", "1.18.3"},
		{"fluxcd/source-controller:v1.5.0", "1.34", "2.7"},
		{"cluster-autoscaler:v1.33.0", "1.34", "1.34"},
	} {
		assert.Equal(t, c.want, find(t, BuiltIn(), c.image).Least(kubernetes(t, c.kubernetes)), "%+v", c)
	}
}

func TestAChartsKubeVersion(t *testing.T) {
	for constraint, want := range map[string]string{ // on 1.33 to 1.36
		"<1.35.0-0": "##XX", ">=1.25 <=1.34": "##XX", "1.30 - 1.35": "###X", ">=1.34.2-0": "<###", "<1.34 || >=1.35": "#X##", "soon": "????",
	} {
		assert.Equal(t, want, verdicts(t, Chart{KubeVersion: constraint}, 33, 36), constraint)
	}
	assert.Equal(t, Supported, Chart{KubeVersion: "<1.35"}.On(kubernetes(t, "v1.34.3-eks-1")).Support)
	assert.Equal(t, PastMax, Chart{KubeVersion: "<=1.34.2"}.On(kubernetes(t, "v1.34.3+k3s1")).Support)
}
