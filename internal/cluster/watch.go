package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// Topic names a kind of change to be woken by.
type Topic string

// AnyNode is a change to any node.
const AnyNode Topic = "nodes"

// Node is a change to one node, or to a pod on it.
func Node(name string) Topic { return Topic("node/" + name) }

// Pods is a change to a pod in a namespace.
func Pods(namespace string) Topic { return Topic("pods/" + namespace) }

// Budgets is a change to a PodDisruptionBudget in a namespace.
func Budgets(namespace string) Topic { return Topic("budgets/" + namespace) }

// Changes returns a channel that gets a value after a change on any of the
// topics, until ctx ends. It is a hint to look again: a watch lags and breaks
// in an upgrade, so the caller reads what it needs from the API server.
func (c *Cluster) Changes(ctx context.Context, topics ...Topic) <-chan struct{} {
	w := c.watcher
	w.start()
	wake := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, topic := range topics {
		if w.waiters[topic] == nil {
			w.waiters[topic] = map[chan struct{}]bool{}
		}
		w.waiters[topic][wake] = true
	}
	context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, topic := range topics {
			if delete(w.waiters[topic], wake); len(w.waiters[topic]) == 0 {
				delete(w.waiters, topic)
			}
		}
	})
	return wake
}

// Nodes lists nodes from the API server.
func (c *Cluster) Nodes(ctx context.Context, selector string) ([]corev1.Node, error) {
	list, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	return list.Items, nil
}

// CachedNodes returns the names, labels and conditions of all nodes: from the
// cache while its watch is up, and from the API server otherwise.
func (c *Cluster) CachedNodes(ctx context.Context) ([]corev1.Node, error) {
	w := c.watcher
	w.start()
	if !w.nodes.HasSynced() || !w.nodesLive.Load() {
		return c.Nodes(ctx, "")
	}
	var nodes []corev1.Node
	err := cache.ListAll(w.nodes.GetStore(), labels.Everything(), func(object any) {
		if node, ok := object.(*corev1.Node); ok {
			nodes = append(nodes, *node)
		}
	})
	return nodes, err
}

// watcher is a cluster's one set of watches, started on first use.
type watcher struct {
	start, stop func()
	nodes       cache.SharedInformer
	nodesLive   atomic.Bool

	mu      sync.Mutex
	waiters map[Topic]map[chan struct{}]bool
}

func newWatcher(client kubernetes.Interface) *watcher {
	w := &watcher{waiters: map[Topic]map[chan struct{}]bool{}}
	all := func(api cache.Getter, resource string) *cache.ListWatch {
		return cache.NewListWatchFromClient(api, resource, metav1.NamespaceAll, fields.Everything())
	}
	core := client.CoreV1().RESTClient()
	w.nodes = w.informer(tracked(all(core, "nodes"), &w.nodesLive), &corev1.Node{})
	informers := []cache.SharedInformer{
		w.nodes,
		w.informer(all(core, "pods"), &corev1.Pod{}),
		w.informer(all(client.PolicyV1().RESTClient(), "poddisruptionbudgets"), &policyv1.PodDisruptionBudget{}),
	}
	ctx, cancel := context.WithCancel(context.Background())
	w.stop = cancel
	w.start = sync.OnceFunc(func() {
		for _, informer := range informers {
			go informer.RunWithContext(ctx)
		}
	})
	return w
}

func (w *watcher) informer(source cache.ListerWatcher, kind runtime.Object) cache.SharedInformer {
	informer := cache.NewSharedInformer(source, kind, 0)
	// Both calls fail only on an informer that has been started.
	_ = informer.SetTransform(trim)
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    w.notify,
		UpdateFunc: func(_, object any) { w.notify(object) },
		DeleteFunc: w.notify,
	})
	return informer
}

func (w *watcher) notify(object any) {
	var topics []Topic
	switch o := object.(type) {
	case *corev1.Node:
		topics = []Topic{AnyNode, Node(o.Name)}
	case *corev1.Pod:
		topics = []Topic{Pods(o.Namespace), Node(o.Spec.NodeName)}
	case *policyv1.PodDisruptionBudget:
		topics = []Topic{Budgets(o.Namespace)}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, topic := range topics {
		for wake := range w.waiters[topic] {
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	}
}

// trim keeps only what notify and CachedNodes read.
func trim(object any) (any, error) {
	key := func(m metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion}
	}
	switch o := object.(type) {
	case *corev1.Node:
		node := &corev1.Node{ObjectMeta: key(o.ObjectMeta), Status: corev1.NodeStatus{Conditions: o.Status.Conditions}}
		node.Labels = o.Labels
		return node, nil
	case *corev1.Pod:
		return &corev1.Pod{ObjectMeta: key(o.ObjectMeta), Spec: corev1.PodSpec{NodeName: o.Spec.NodeName}}, nil
	case *policyv1.PodDisruptionBudget:
		return &policyv1.PodDisruptionBudget{ObjectMeta: key(o.ObjectMeta)}, nil
	}
	return object, nil
}

// tracked keeps live true while a watch is open. An informer doesn't say when it
// is between watches, and backs off for up to a minute after an outage.
func tracked(source *cache.ListWatch, live *atomic.Bool) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: source.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			w, err := source.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			live.Store(true)
			return trackedWatch{w, live}, nil
		},
	}
}

type trackedWatch struct {
	watch.Interface
	live *atomic.Bool
}

func (w trackedWatch) Stop() {
	w.live.Store(false)
	w.Interface.Stop()
}
