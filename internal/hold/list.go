package hold

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/mark"
)

// Marked is a node and its mark.
type Marked struct {
	Name string
	Mark mark.Node
}

// Of returns the nodes that owner has marked. It misses no write that has landed.
func Of(ctx context.Context, c *cluster.Cluster, owner mark.Owner) ([]Marked, error) {
	return list(ctx, c, metav1.ListOptions{LabelSelector: mark.OwnerLabel + "=" + owner.Key()})
}

// All returns the marked nodes of all owners.
func All(ctx context.Context, c *cluster.Cluster) ([]Marked, error) {
	return list(ctx, c, metav1.ListOptions{LabelSelector: mark.OwnerLabel})
}

// Glance is All from the API server's cache: cheap enough to repeat, but it may lag.
func Glance(ctx context.Context, c *cluster.Cluster) ([]Marked, error) {
	return list(ctx, c, metav1.ListOptions{LabelSelector: mark.OwnerLabel, ResourceVersion: "0"})
}

func list(ctx context.Context, c *cluster.Cluster, options metav1.ListOptions) ([]Marked, error) {
	nodes, err := c.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("listing marked nodes: %w", err)
	}
	var marked []Marked
	for _, node := range nodes.Items {
		m, err := readMark(node.ObjectMeta)
		if err != nil {
			return nil, err
		}
		if m != nil {
			marked = append(marked, Marked{node.Name, *m})
		}
	}
	return marked, nil
}
