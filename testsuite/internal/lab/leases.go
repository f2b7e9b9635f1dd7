package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	leases         = "leases"
	leasesArgument = "__renew-leases"
	renewEvery     = 700 * time.Millisecond
)

// The lab renews the nodes' leases itself, in its owner's binary run again. kwok can, but
// under load it loses a node that is deleted and created again, and then never renews its lease.
func init() {
	if len(os.Args) != 2 || os.Args[1] != leasesArgument {
		return
	}
	c, err := Attach(".")
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
	for range time.Tick(renewEvery) {
		if err := c.renewLeases(); err != nil {
			fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), err)
		}
	}
}

func (c *Cluster) startLeases() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return c.daemon(leases).start(c.layout.Marks, self, leasesArgument)
}

// StopLeases leaves the nodes' leases to the caller, as a lab of many nodes must.
func (c *Cluster) StopLeases(ctx context.Context) error { return kill(ctx, c.daemon(leases)) }

// renewLeases leaves alone one that someone else holds, which is how a test silences a kubelet.
func (c *Cluster) renewLeases() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil || len(nodes.Items) == 0 {
		return err
	}
	client := c.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	list, err := client.List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return err
	}
	found := map[string]*coordinationv1.Lease{}
	for i := range list.Items {
		found[list.Items[i].Name] = &list.Items[i]
	}
	var failures []error
	for _, node := range nodes.Items {
		renewed := coordinationv1.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NowMicro())}
		switch lease := found[node.Name]; {
		case lease == nil:
			_, err = client.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Spec: renewed}, metav1.CreateOptions{})
		case lease.Spec.HolderIdentity != nil && *lease.Spec.HolderIdentity != node.Name:
			continue
		default:
			lease.Spec = renewed
			_, err = client.Update(ctx, lease, metav1.UpdateOptions{})
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
