package main

import (
	"context"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// observe asks the API server, and takes nothing from refit.
func observe(ctx context.Context, c *lab.Cluster) (state, error) {
	version, err := c.Client.ServerVersion()
	if err != nil {
		return state{}, fmt.Errorf("read the control plane's version: %w", err)
	}
	deployment, err := c.Client.AppsV1().Deployments(workload.Namespace).Get(ctx, workload.Name, metav1.GetOptions{})
	if err != nil {
		return state{}, fmt.Errorf("read the workload: %w", err)
	}
	s := state{controlPlane: version.GitVersion, readyPods: deployment.Status.ReadyReplicas}

	list, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return state{}, fmt.Errorf("list the nodes: %w", err)
	}
	for _, node := range list.Items {
		_, held := node.Labels["refit/owner"]
		s.nodes = append(s.nodes, nodeState{
			name: node.Name, version: node.Status.NodeInfo.KubeletVersion,
			ready: lab.IsReady(&node), cordoned: node.Spec.Unschedulable, held: held,
		})
	}
	for _, name := range releases {
		release, err := observeRelease(ctx, c, name)
		if err != nil {
			return state{}, fmt.Errorf("read release %s: %w", name, err)
		}
		s.releases = append(s.releases, release)
	}
	return s, nil
}

func observeRelease(ctx context.Context, c *lab.Cluster, name string) (releaseState, error) {
	deployment, err := c.Client.AppsV1().Deployments(releaseNamespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return releaseState{}, err
	}
	records, err := c.Client.CoreV1().Secrets(releaseNamespace).List(ctx, metav1.ListOptions{LabelSelector: "owner=helm,name=" + name})
	if err != nil {
		return releaseState{}, err
	}
	r := releaseState{name: name, image: deployment.Spec.Template.Spec.Containers[0].Image}
	for _, record := range records.Items {
		if revision, _ := strconv.Atoi(record.Labels["version"]); revision > r.revision {
			r.revision, r.status = revision, record.Labels["status"]
		}
	}
	return r, nil
}
