package hops

import (
	"context"
	"encoding/json"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/home"
)

// Lease has the record of the latest hop. It outlasts the run, and locks nothing.
const Lease = "refit-hop"

const recordAnnotation = "refit/hop"

// ReadRecord returns a zero record if there is none.
func ReadRecord(ctx context.Context, c *kube.Cluster) (record contract.HopRecord, _ error) {
	leases, err := home.Leases(ctx, c, Lease)
	if err != nil || len(leases) == 0 {
		return record, err
	}
	if json.Unmarshal([]byte(leases[0].Annotations[recordAnnotation]), &record) != nil {
		return record, fault.Refusef("Lease %s/%s can't be read, so it is unknown whether the last hop was finished. If it was, run: kubectl -n %[1]s delete lease %[2]s",
			leases[0].Namespace, Lease)
	}
	return record, nil
}

// WriteRecord changes nothing if the cluster has that record already. It asks mayWrite after each
// read, so that an attempt which wakes late can't put an old record in place of a newer one.
func WriteRecord(ctx context.Context, c *kube.Cluster, record contract.HopRecord, mayWrite func() error) error {
	for {
		leases, err := home.Leases(ctx, c, Lease)
		if err == nil {
			err = mayWrite()
		}
		if err != nil {
			return err
		}
		if len(leases) == 0 {
			err = home.Write(ctx, c, func(namespace string) error { return create(ctx, c, namespace, record) })
		} else {
			err = update(ctx, c, leases[0], record)
		}
		switch {
		case err == nil:
			return nil
		case !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsNotFound(err):
			return fmt.Errorf("recording the hop to %s in Lease %s: %w", record.Version, Lease, err)
		}
	}
}

func create(ctx context.Context, c *kube.Cluster, namespace string, record contract.HopRecord) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: Lease, Annotations: map[string]string{recordAnnotation: contract.Rewrite("", record)}}}
	_, err := c.Client.CoordinationV1().Leases(namespace).Create(ctx, lease, metav1.CreateOptions{})
	return err
}

func update(ctx context.Context, c *kube.Cluster, lease *coordinationv1.Lease, record contract.HopRecord) error {
	before := lease.Annotations[recordAnnotation]
	after := contract.Rewrite(before, record)
	if after == before {
		return nil
	}
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, recordAnnotation, after)
	_, err := c.Client.CoordinationV1().Leases(lease.Namespace).Update(ctx, lease, metav1.UpdateOptions{})
	return err
}
