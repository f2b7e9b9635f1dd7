package component

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/health"
	"github.com/refit-project/refit/testsuite/internal/lab"
	"github.com/refit-project/refit/testsuite/internal/proxy"
)

// watched is a node with three Deployments, seen through a proxy by a cache that has all of them.
type watched struct {
	*cluster.Cluster
	lab       *lab.Cluster
	proxy     *proxy.Proxy
	workloads []health.Workload
}

func watch(t *testing.T) (w watched) {
	t.Helper()
	ctx, kubeconfig, names := t.Context(), filepath.Join(t.TempDir(), "kubeconfig"), []string{"a", "b", "c"}
	w.lab, _ = borrow(t, 1)
	for _, name := range names {
		lab.Must(t, w.lab.Deploy(ctx, lab.Workload{Namespace: "shop", Name: name, Replicas: 2}))
	}
	var err error
	w.proxy, err = proxy.Start(w.lab.Config, io.Discard)
	lab.Must(t, err)
	t.Cleanup(w.proxy.Close)
	lab.Must(t, w.proxy.WriteKubeconfig(kubeconfig, "lab"))
	w.Cluster, err = cluster.Open("lab", kubeconfig, "lab")
	lab.Must(t, err)
	t.Cleanup(w.Close)
	w.Changes(ctx)
	lab.Must(t, lab.Await(ctx, "the cache", func(context.Context) error {
		if w.GlanceAtWorkload("Deployment", "shop", "c") == nil || len(w.GlanceAtPodsOn(node)) != 2*len(names) {
			return errors.New("it is not full")
		}
		return nil
	}))
	pods, err := w.PodsOn(ctx, node)
	lab.Must(t, err)
	w.workloads, err = health.Survey(ctx, w.Reading(), pods)
	lab.Must(t, err)
	return w
}

func TestAStalledWatchDoesNotHideThatAWorkloadIsAway(t *testing.T) {
	w, ctx := watch(t), t.Context()
	w.proxy.StallWatches()
	lab.Must(t, w.lab.Command("kubectl", "cordon", node).Run())
	lab.Must(t, w.lab.Client.CoreV1().Pods("shop").DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "app=c"}))
	lines, err := (&health.Returning{Workloads: w.workloads}).Look(ctx, w.Cluster)
	if err != nil || len(lines) != 1 || !strings.HasPrefix(lines[0], "Deployment shop/c: 0/2 ready") {
		t.Errorf("it waits for %q (%v)", lines, err)
	}
}

func TestOneListVouchesForACacheThatHasCaughtUp(t *testing.T) {
	w, ctx := watch(t), t.Context()
	reading := w.Reading()
	pods, err := reading.PodsOn(ctx, node)
	lab.Must(t, err)
	for i := range pods { // as if they had changed since the cache last heard of them
		pods[i].ResourceVersion = "1"
	}
	lab.Must(t, w.lab.Deploy(ctx, lab.Workload{Namespace: "shop", Name: "later", Replicas: 1}))
	lab.Must(t, lab.Await(ctx, "the cache to catch up", func(context.Context) error {
		if !reading.CaughtUp() {
			return fmt.Errorf("it is not at %s", reading.PodsVersion)
		}
		return nil
	}))
	before := w.proxy.Reads()
	workloads, err := health.Survey(ctx, reading, pods)
	if made := w.proxy.Reads() - before; err != nil || len(workloads) != 3 || workloads[2].Ready != 2 || made != 0 {
		t.Errorf("%d requests found %+v (%v)", made, workloads, err)
	}
}
