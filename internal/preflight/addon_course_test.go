package preflight

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/helm/manifest"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/addons"
	"github.com/refit-project/refit/internal/node/roll"
	"github.com/refit-project/refit/spec"
)

// courseOf takes a cluster at 1.32 to a version. A step is "KIND", "KIND@VERSION", "KIND:NAME" or "helm=IMAGE".
func courseOf(t *testing.T, running kube.Workload, to, steps string) addonCourse {
	t.Helper()
	const from = "v1.32.3"
	a := addonCourse{upgrade: spec.Upgrade{Version: to}, served: from, installed: liveAddons(addons.BuiltIn(), []kube.Workload{running}, nil)}
	for i, word := range strings.Fields(steps) {
		kind, image, _ := strings.Cut(word, "=")
		kind, name, _ := strings.Cut(kind, ":")
		kind, hop, _ := strings.Cut(kind, "@")
		step := spec.Step{Name: fmt.Sprint(kind, i, name), Version: hop}
		switch kind {
		case "terraform":
			step.Terraform = &spec.Terraform{}
		case "run":
			step.Run = &spec.Run{}
		case "approval":
			step.Approval = &spec.Approval{}
		default:
			require.Equal(t, "helm", kind)
			step.Helm = &spec.Helm{}
			objects := []manifest.Object{{APIVersion: "apps/v1", Kind: "Deployment", Name: "x", Images: []string{image}}}
			a.upgrades = append(a.upgrades, addonUpgrade{
				step: i, release: "release n/x", loaded: true, rendered: image != "",
				workloads: workloadsOf("n", objects), brings: renderedAddons(addons.BuiltIn(), "n", "x", objects),
			})
		}
		a.upgrade.Steps = append(a.upgrade.Steps, step)
	}
	movers := walkVersions(a.upgrade, []roll.Server{{Version: from}}, nil).movers
	a.moves = minorMoves(a.upgrade, from, movers)
	a.atMost, _ = controlPlaneAt(a.upgrade, from, movers)
	a.names = func(i int, addon string) bool { return mentions(a.stepName(i), addon) }
	return a
}

func running(image string) kube.Workload {
	return kube.Workload{TypeMeta: metav1.TypeMeta{Kind: "Deployment"}, ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: "x"}, Wanted: 1, Images: []string{image}}
}

func outcome(a addonCourse) string {
	var all []string
	for _, f := range a.findings() {
		all = append(all, fmt.Sprintf("%s %s", f.Severity, strings.TrimPrefix(string(f.ID), "addon-")))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

const (
	upTo31, upTo32, upTo33 = "cert-manager-controller:v1.14.0", "cert-manager-controller:v1.16.0", "cert-manager-controller:v1.18.0"
	upTo35, from33         = "cert-manager-controller:v1.19.0", "cert-manager-controller:v1.21.0"
	blocks, warns          = "blocker unsupported", "warning unsupported"
)

func TestAddonsAreFollowedThroughTheSteps(t *testing.T) {
	const scaler = "cluster-autoscaler:v1."
	for _, c := range []struct{ name, image, to, steps, want string }{
		{"within its bounds", upTo33, "1.33", "terraform", ""},
		{"past its bound", upTo32, "1.33", "terraform", blocks},
		{"past it at the second hop", upTo33, "1.34", "terraform@1.33 terraform@1.34", blocks},
		{"past it already, and a patch", upTo31, "1.32.9", "terraform", ""},
		{"past it already, and a minor", upTo31, "1.33", "terraform", blocks},
		{"past it already, and given a patch", upTo31, "", "helm=cert-manager-controller:v1.14.7", warns},
		{"past it already, and left as it is", upTo31, "", "helm=" + upTo31, ""},
		{"taken back past its bound", upTo33, "", "helm=" + upTo31, blocks},
		{"taken back within it", upTo33, "", "helm=" + upTo32, ""},
		{"older than the table, and catching up", "cert-manager-controller:v1.7.0", "", "helm=cert-manager-controller:v1.8.0", warns},
		{"too new already, and given a patch", from33, "", "helm=cert-manager-controller:v1.21.1", "warning too-new"},

		{"upgraded first", upTo32, "1.33", "helm=" + upTo33 + " terraform", ""},
		{"upgraded too little", upTo31, "1.33", "helm=" + upTo32 + " terraform", blocks},
		{"upgraded too late", upTo32, "1.33", "terraform helm=" + upTo33, blocks},
		{"taken out first", upTo32, "1.33", "helm=other:1 terraform", ""},
		{"upgraded between hops", upTo33, "1.34", "terraform@1.33 helm=" + upTo35 + " terraform@1.34", ""},
		{"upgraded after an apply that is no hop", upTo32, "1.34", "terraform helm=" + upTo35 + " terraform@1.33 terraform@1.34", ""},
		{"upgraded between two commands", upTo32, "1.33", "run helm=" + upTo33 + " run", warns},

		{"after a backup", upTo32, "1.33", "run terraform", blocks},
		{"after a step that names it", upTo32, "1.33", "run:CERT_MANAGER terraform", warns},
		{"after such a step, and a person's hop", upTo32, "1.33", "run:cert-manager approval", warns},
		{"named only by the hop", upTo32, "1.33", "terraform:cert-manager", blocks},

		{"installed too early", upTo33, "1.33", "helm=" + from33 + " terraform", "blocker too-new"},
		{"installed in time", upTo33, "1.33", "terraform helm=" + from33, ""},
		{"perhaps installed too early", upTo33, "1.33", "terraform helm=" + from33 + " terraform", "warning too-new"},

		{"only untested", scaler + "32.0", "1.33", "terraform", "warning untested"},
		{"following the control plane", scaler + "32.0", "1.33", "terraform helm=" + scaler + "33.0", ""},
		{"just ahead of it", scaler + "32.0", "1.33", "helm=" + scaler + "33.0 terraform", ""},
		{"ahead of it for good", scaler + "32.0", "", "helm=" + scaler + "33.0", "warning untested"},

		{"no version", "cilium:latest", "1.34", "terraform@1.33 terraform@1.34", "warning support-unknown"},
		{"no version, and no hop", "cilium:latest", "1.32.9", "terraform", ""},
		{"past what the source knew", from33, "1.37", "terraform", "warning support-unknown"},
	} {
		assert.Equal(t, c.want, outcome(courseOf(t, running(c.image), c.to, c.steps)), c.name)
	}
}

func TestWhichWorkloadsCanBlock(t *testing.T) {
	idle, managed, operated := running(upTo32), running(upTo32), running(upTo32)
	idle.Wanted = 0
	managed.Labels = map[string]string{"addonmanager.kubernetes.io/mode": "Reconcile"}
	operated.Name, operated.OwnerReferences = "y", []metav1.OwnerReference{{Kind: "Installation"}}
	assert.Equal(t, warns, outcome(courseOf(t, idle, "1.33", "terraform")))
	assert.Empty(t, outcome(courseOf(t, managed, "1.33", "terraform")))
	assert.Equal(t, blocks, outcome(courseOf(t, operated, "1.33", "terraform")))
	assert.Equal(t, warns, outcome(courseOf(t, operated, "1.33", "helm=operator:2 terraform")))

	unrendered := courseOf(t, running(upTo32), "1.33", "helm terraform")
	assert.Equal(t, blocks, outcome(unrendered))
	unrendered.installed[0].release = "release n/x"
	assert.Equal(t, warns, outcome(unrendered))
}

func TestOneFindingNamesTheFirstHopAndTheLeastVersionForEach(t *testing.T) {
	found := courseOf(t, running(upTo33), "1.37", "terraform@1.33 terraform@1.34 terraform@1.35 terraform@1.36 terraform@1.37").findings()
	require.Len(t, found, 1)
	assert.Equal(t, "add-on n/cert-manager", found[0].Object)
	assert.Equal(t, "cert-manager 1.18.0 (Deployment n/x) supports Kubernetes only up to 1.33, and step terraform1 takes the control plane to 1.34.", found[0].Message)
	assert.Contains(t, found[0].Remedy, "The least version is 1.19 for 1.34, 1.19 for 1.35, 1.21 for 1.36, not in the table for 1.37. Upgrade it first")
	assert.Contains(t, found[0].Remedy, "waive: [addon-unsupported add-on n/cert-manager]. See https://github.com/cert-manager/")
}
