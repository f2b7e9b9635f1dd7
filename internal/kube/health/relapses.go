package health

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/spec"
)

// Relapses follows the workloads and nodes that are unwell at its first look, until each has been
// seen well once. In a busy cluster there is no moment at which all are.
type Relapses struct {
	workloads degraded
	since     time.Time
	// down is nil before the first look.
	down map[string]bool
}

// NewRelapses excuses what the baseline does, and the nodes that were down before since.
func NewRelapses(baseline contract.Baseline, since time.Time) *Relapses {
	return &Relapses{workloads: degraded{baseline: baseline}, since: since}
}

// Look says which of them are still unwell, and why.
func (r *Relapses) Look(ctx context.Context, c *kube.Cluster) (lines []string, _ error) {
	nodes, err := c.Cached().MarkedOrDownNodes(ctx)
	if err != nil {
		return nil, err
	}
	stillDown := map[string]bool{}
	for _, node := range nodes {
		if wentDownSince(node, r.since) && (r.down == nil || r.down[node.Name]) {
			stillDown[node.Name] = true
			lines = append(lines, "node "+node.Name+" is "+NotReady(node))
		}
	}
	r.down = stillDown
	slices.Sort(lines)
	workloads, err := r.workloads.look(ctx, c)
	return append(lines, workloads...), err
}

// wentDownSince is false for a node that is on its way out, as in a scale-down or a replacement.
func wentDownSince(node *corev1.Node, since time.Time) bool {
	leaving := node.DeletionTimestamp != nil || node.Labels[spec.RemovedLabel] != ""
	return !leaving && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue && c.LastTransitionTime.After(since)
	})
}

// crashesOfALoop is more than an upgrade causes: a controller restarts when it loses its lease.
const crashesOfALoop = 3

// CrashLoops describes the pods that have crashed again and again since began, and whose owner didn't at the baseline.
// Between its crashes such a pod may be ready, so a count of pods can miss it.
func CrashLoops(ctx context.Context, c *kube.Cluster, baseline contract.Baseline, began time.Time) (lines []string, _ error) {
	nodes, err := c.Cached().Nodes(ctx)
	if err != nil {
		return nil, err
	}
	pods, err := c.Cached().Pods(ctx)
	if err != nil {
		return nil, err
	}
	for i := range nodes {
		for _, pod := range pods(kube.Node(nodes[i].Name)) {
			if !loopsSince(pod, began) || slices.Contains(baseline.Crashing, ownerKey(pod)) || isNewerThan(c, pod, baseline.Newest) {
				continue
			}
			lines = append(lines, fmt.Sprintf("pod %s/%s keeps crashing, and is %s", pod.Namespace, pod.Name, PodTrouble(pod)))
		}
	}
	slices.Sort(lines)
	return lines, nil
}

func loopsSince(pod *corev1.Pod, began time.Time) bool {
	return kube.Owner(pod) != nil && kube.Owner(pod).Kind != "Job" && pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
			last, waiting := s.LastTerminationState.Terminated, s.State.Waiting
			return s.RestartCount >= crashesOfALoop && waiting != nil && waiting.Reason == "CrashLoopBackOff" && last != nil && last.StartedAt.After(began)
		})
}

// isNewerThan is true for the pod of a workload that may never have worked.
func isNewerThan(c *kube.Cluster, pod *corev1.Pod, newest time.Time) bool {
	owner := kube.Owner(pod)
	workload := c.Cached().Workload(owner.Kind, pod.Namespace, owner.Name)
	return workload != nil && workload.CreationTimestamp.After(newest)
}

// Crashing is for Baseline.Crashing. It takes all of a cluster's pods.
func Crashing(pods []corev1.Pod, now time.Time) (owners []string) {
	crashedLately := func(s corev1.ContainerStatus) bool {
		last := s.LastTerminationState.Terminated
		return s.RestartCount >= crashesOfALoop && last != nil && now.Sub(last.FinishedAt.Time) < time.Hour
	}
	for _, pod := range kube.Pointers(pods) {
		if kube.Owner(pod) != nil && slices.ContainsFunc(pod.Status.ContainerStatuses, crashedLately) {
			owners = append(owners, ownerKey(pod))
		}
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

// ownerKey stays the same when a pod is evicted, or its Deployment is rolled out.
func ownerKey(pod *corev1.Pod) string {
	owner, sum := kube.Owner(pod), fnv.New32a()
	name := owner.Name
	if IsStatic(pod) { // its node owns it, and all the others there
		name = pod.Name
	}
	_, _ = fmt.Fprint(sum, owner.Kind, "/", pod.Namespace, "/", name) // a hash takes any write
	return fmt.Sprintf("%08x", sum.Sum32())
}
