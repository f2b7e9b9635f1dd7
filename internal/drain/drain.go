// Package drain empties a node through the Eviction API, so that disruption
// budgets always apply.
package drain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/await"
	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/fault"
	"github.com/refit-project/refit/internal/health"
	"github.com/refit-project/refit/internal/hold"
	"github.com/refit-project/refit/internal/text"
)

const parallelEvictions = 8

// Drain evicts pods until the held node is empty, and returns those that it
// left because they keep coming back. Present has the pods that were there when
// the node was cordoned. A repeat carries on.
func Drain(ctx context.Context, h hold.Hold, present []types.UID, timeout time.Duration) (left []string, err error) {
	pods, err := Pods(ctx, h.Cluster, h.Node)
	if err != nil {
		return nil, err
	}
	topics := []cluster.Topic{cluster.Node(h.Node)}
	for i := range pods {
		topics = append(topics, cluster.Budgets(pods[i].Namespace))
	}
	wait := await.Wait{Failure: "node " + h.Node + " was not drained", Timeout: timeout, Wake: h.Cluster.Changes(ctx, topics...)}
	err = await.Until(ctx, wait, func() (string, error) {
		pods, err := Pods(ctx, h.Cluster, h.Node)
		if err != nil {
			return "", err
		}
		// Checked after the list, so that no pod that came after a release is evicted.
		node, err := h.Check(ctx)
		if err != nil {
			return "", err
		}
		if health.NotReady(node) != "" {
			// No kubelet will confirm that these have stopped, and the upgrade may be what mends it.
			pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
				return pod.DeletionTimestamp != nil && time.Now().After(pod.DeletionTimestamp.Time)
			})
		}
		left = nil
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
			// Evicting these would never end. Any other latecomer won a race with the cordon.
			returned := !slices.Contains(present, pod.UID) && ignoresCordon(&pod)
			if returned {
				left = append(left, Name(&pod))
			}
			return returned
		})
		return pass(ctx, h, pods)
	})
	return left, err
}

// pass tries once to evict each pod, and says what is left and why.
func pass(ctx context.Context, h hold.Hold, pods []corev1.Pod) (string, error) {
	if err := refuseBare(h.Node, pods); err != nil || len(pods) == 0 {
		return "", err
	}
	causes := make([]string, len(pods))
	budgets := newBudgets(h.Cluster)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelEvictions)
	for i := range pods {
		group.Go(func() (err error) {
			causes[i], err = evict(ctx, h.Cluster, budgets, &pods[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	byCause := map[string][]string{}
	for i, cause := range causes {
		byCause[cause] = append(byCause[cause], Name(&pods[i]))
	}
	return describe(len(pods), byCause), nil
}

func describe(pods int, byCause map[string][]string) string {
	var lines []string
	for cause, names := range byCause {
		lines = append(lines, fmt.Sprintf("%s: %s", text.List(names, 3), cause))
	}
	return text.Count(pods, "pod") + " left\n" + text.Lines(lines, 5)
}

// refuseBare fails for good if evicting the pods would lose one of them.
func refuseBare(node string, pods []corev1.Pod) error {
	var bare []string
	for i := range pods {
		if Bare(&pods[i]) {
			bare = append(bare, Name(&pods[i]))
		}
	}
	if len(bare) == 0 {
		return nil
	}
	return fault.Failf("node %s can't be drained: no controller would bring back %s. Delete or move such pods, then run again",
		node, text.List(bare, 3))
}

// CheckEmpty fails for good if a pod has come to a drained node, other than
// those that ignore a cordon.
func CheckEmpty(ctx context.Context, c *cluster.Cluster, node string) error {
	pods, err := Pods(ctx, c, node)
	if err != nil {
		return err
	}
	var names []string
	for i := range pods {
		if pod := &pods[i]; pod.DeletionTimestamp == nil && !ignoresCordon(pod) {
			names = append(names, Name(pod))
		}
	}
	if len(names) > 0 {
		return fault.Failf("%s came to node %s after it was drained. Find out what puts pods there, then run again", text.List(names, 3), node)
	}
	return nil
}

func terminating(pod *corev1.Pod) string {
	if len(pod.Finalizers) > 0 {
		return "terminating, with finalizer " + strings.Join(pod.Finalizers, ", ")
	}
	return "terminating"
}
