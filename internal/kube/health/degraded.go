package health

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/await"
)

const linesShown = 5

// AwaitBaseline returns once the workloads that have broken since the baseline was taken are back.
func AwaitBaseline(ctx context.Context, c *kube.Cluster, baseline contract.Baseline, timeout time.Duration) error {
	d := degraded{baseline: baseline}
	wait := await.Wait{Failure: "the workloads that have broken since the run started were not back", Timeout: timeout, Wake: c.Changes(ctx, kube.AnyWorkload)}
	return await.Until(ctx, wait, func() (string, error) {
		lines, err := d.look(ctx, c)
		return text.Lines(lines, linesShown), err
	})
}

// degraded watches the workloads that seem worse than their baseline at its first look, until
// each has been seen well once. In a busy cluster there is no moment at which all are.
type degraded struct {
	baseline contract.Baseline
	suspects []contract.ObjectRef
	looked   bool
	recheck  recheckTimer
}

// look says which of them are still worse, and why.
func (d *degraded) look(ctx context.Context, c *kube.Cluster) (lines []string, err error) {
	if !d.looked {
		short, err := c.Cached().Workloads(ctx, func(one *kube.Workload) bool {
			return one.Available < wanted(d.baseline, one.UID, one.Wanted) && !one.CreationTimestamp.After(d.baseline.Newest)
		})
		if err != nil {
			return nil, err
		}
		for _, one := range short {
			d.suspects = append(d.suspects, contract.ObjectRef{APIVersion: one.APIVersion, Kind: one.Kind, Namespace: one.Namespace, Name: one.Name, UID: one.UID})
		}
		// As the lines are shown, so that the first ones have their cause.
		slices.SortFunc(d.suspects, func(a, b contract.ObjectRef) int { return cmp.Compare(a.String(), b.String()) })
		d.looked = true
	}
	if len(d.suspects) == 0 {
		return nil, nil
	}
	nodes, err := c.Cached().MarkedOrDownNodes(ctx)
	if err != nil {
		return nil, err
	}
	var still, unsure []contract.ObjectRef
	judge := func(ref contract.ObjectRef, controller Controller, s podCount) {
		count := len(s.unavailable)
		s.unavailable = slices.DeleteFunc(s.unavailable, func(pod *corev1.Pod) bool { return excused(pod, ref, nodes) })
		if want := wanted(d.baseline, ref.UID, controller.Replicas); s.available+count-len(s.unavailable) < want {
			still, lines = append(still, ref), append(lines, s.describe(ref, want)+controller.whyNoNewPod())
		}
	}
	for _, ref := range d.suspects {
		// In a wide roll there are hundreds. While enough others hold the wait up, one whose status is short is not counted.
		if controller, cached := cachedController(c, ref); cached && len(still) >= linesShown && controller.reported < wanted(d.baseline, ref.UID, controller.Replicas) {
			still, lines = append(still, ref), append(lines, podCount{available: controller.reported}.describe(ref, controller.Replicas))
			continue
		}
		// More pods than the status counts may mean that the cache has yet to hear of one that broke.
		if controller, s, cached := inspectCached(c, ref); cached && s.available <= controller.reported {
			judge(ref, controller, s)
		} else {
			unsure = append(unsure, ref)
		}
	}
	// While another holds the wait up, the unsure ones have time to settle in the cache.
	recheck := d.recheck.due() && len(still) > 0
	if len(still) > 0 && !recheck {
		d.suspects = slices.Concat(still, unsure)
		return lines, nil
	}
	fresh := c.Fresh()
	cachedLines := lines
	unsure, still, lines = append(still, unsure...), nil, nil
	for i, ref := range unsure {
		controller, s, err := inspect(ctx, c, fresh, ref, recheck)
		if err != nil {
			return nil, err
		}
		// One that the API server finds worse is reason enough to go on waiting.
		if judge(ref, controller, s); len(still) > 0 {
			d.suspects = unsure[i:]
			return append(lines, cachedLines[min(i+1, len(cachedLines)):]...), nil
		}
	}
	d.suspects = nil
	return nil, nil
}

// excused is true for a pod that another node's turn answers for, and for a DaemonSet's
// on a node that is down, which counts against the roll's budget instead.
func excused(pod *corev1.Pod, of contract.ObjectRef, nodes []*corev1.Node) bool {
	return slices.ContainsFunc(nodes, func(node *corev1.Node) bool {
		here := pod.Spec.NodeName == node.Name
		return ((here || pod.Spec.NodeName == "") && contract.IsMarked(node.Labels)) || (here && of.Kind == "DaemonSet" && NotReady(node) != "")
	})
}

// NewBaseline records which of all of a cluster's workloads are short of pods.
// Those that an earlier baseline knew keep what it says, so that nothing is excused for having broken since.
func NewBaseline(workloads []kube.Workload, earlier contract.Baseline) contract.Baseline {
	b := contract.Baseline{Newest: earlier.Newest, Short: map[string]int{}, Lacking: map[string]int{}}
	maps.Copy(b.Short, earlier.Short)
	maps.Copy(b.Lacking, earlier.Lacking)
	for _, w := range workloads {
		if !earlier.Newest.IsZero() && !w.CreationTimestamp.After(earlier.Newest) {
			continue
		}
		if w.CreationTimestamp.After(b.Newest) {
			b.Newest = w.CreationTimestamp.UTC()
		}
		if w.Available < w.Wanted {
			b.Short[key(w.UID)] = w.Available
			if w.Kind == "DaemonSet" {
				b.Lacking[key(w.UID)] = w.Wanted - w.Available
			}
		}
	}
	return b
}

func key(uid types.UID) string { return string(uid[max(0, len(uid)-12):]) }

// wanted is how many available pods make a workload no worse than its baseline.
func wanted(b contract.Baseline, uid types.UID, replicas int) int {
	if available, short := b.Short[key(uid)]; short {
		return min(available, replicas-b.Lacking[key(uid)])
	}
	return replicas
}

// ReadyCounts is for Baseline.Ready. It takes all of a cluster's pods.
func ReadyCounts(pods []corev1.Pod) map[string]int {
	all, ready := map[string]int{}, map[string]int{}
	for _, pod := range kube.Pointers(pods) {
		owner := kube.Owner(pod)
		if owner == nil || BelongsToNode(pod) || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways || pod.DeletionTimestamp != nil ||
			(owner.APIVersion == "apps/v1" && owner.Kind != "ReplicaSet") {
			continue
		}
		all[key(owner.UID)]++
		if podutils.IsPodReady(pod) {
			ready[key(owner.UID)]++
		}
	}
	maps.DeleteFunc(ready, func(owner string, _ int) bool { return all[owner] < 2 })
	return ready
}

// ReadyAtStart is how many available pods the controller had when the run started, as far as they are still wanted.
func (c Controller) ReadyAtStart(b contract.Baseline) (ready int, known bool) {
	if c.known && c.Kind != "ReplicaSet" {
		return wanted(b, c.UID, c.Replicas), !c.created.After(b.Newest)
	}
	ready, known = b.Ready[key(c.UID)]
	return ready, known
}
