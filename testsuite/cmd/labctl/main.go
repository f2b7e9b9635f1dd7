// Command labctl acts on a running lab from outside the process that started it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

const usage = `usage:
  labctl control-plane VERSION   restart the control plane of $LAB_CLUSTER at VERSION
  labctl destroy FOLDER          stop a lab that was kept, and remove it`

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "labctl:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New(usage)
	}
	switch args[0] {
	case "control-plane":
		return controlPlane(ctx, args[1])
	case "destroy":
		return lab.Destroy(ctx, args[1])
	default:
		return errors.New(usage)
	}
}

// controlPlane leaves a cluster alone that already answers at version, as a cloud provider would.
func controlPlane(ctx context.Context, version string) error {
	cluster, err := lab.Attach(os.Getenv(lab.ClusterVariable))
	if err != nil {
		return fmt.Errorf("$%s: %w", lab.ClusterVariable, err)
	}
	if info, err := cluster.Client.ServerVersion(); err == nil && info.GitVersion == version {
		return nil
	}
	return cluster.RestartControlPlane(ctx, version)
}
