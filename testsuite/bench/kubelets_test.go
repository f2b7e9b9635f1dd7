package bench_test

import (
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

const renewEvery = 100 * time.Millisecond

// kubelets renew the lease of a node from its upgrade until it is uncordoned. A real one renews
// every 10 s, and all the time, which would take a third of a core for 1,000 nodes.
type kubelets struct {
	mu      sync.Mutex
	version string
	// back has the nodes that are cordoned and at that version.
	back map[string]bool
}

func startKubelets(f *fleet, nodes []lab.Node) *kubelets {
	k := &kubelets{back: map[string]bool{}}
	leases := f.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	for _, node := range nodes {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())}}
		_, err := leases.Create(f.ctx, lease, metav1.CreateOptions{})
		f.must(err)
	}
	renew := func(name string) {
		for ; k.isBack(name) && f.ctx.Err() == nil; time.Sleep(renewEvery) {
			patch := fmt.Appendf(nil, `{"spec": {"renewTime": %q}}`, time.Now().UTC().Format(metav1.RFC3339Micro))
			_, _ = leases.Patch(f.ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}) // the next one may work
		}
	}
	factory := informers.NewSharedInformerFactory(protobufClient(f), 0)
	_, err := factory.Core().V1().Nodes().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) {
		if node := object.(*corev1.Node); k.cameBack(node) {
			go renew(node.Name)
		}
	}})
	f.must(err)
	factory.Start(f.ctx.Done())
	factory.WaitForCacheSync(f.ctx.Done())
	return k
}

func (k *kubelets) expect(version string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.version = version
}

func (k *kubelets) cameBack(node *corev1.Node) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	was := k.back[node.Name]
	k.back[node.Name] = node.Spec.Unschedulable && node.Status.NodeInfo.KubeletVersion == k.version
	return k.back[node.Name] && !was
}

func (k *kubelets) isBack(name string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.back[name]
}
