package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/cluster"
	"github.com/refit-project/refit/internal/logging"
	"github.com/refit-project/refit/internal/preflight"
	"github.com/refit-project/refit/internal/render"
	"github.com/refit-project/refit/spec"
)

func planCommand() *cobra.Command {
	var kubeconfig, kubeContext string
	var set []string
	cmd := &cobra.Command{
		Use:     "plan FILE",
		Short:   "Show what an upgrade would do and what would block it, changing nothing",
		Example: "  refit plan upgrade.yaml",
		Args:    oneArgument,
	}
	out := addOutput(cmd)
	addSet(cmd, &set)
	addKubeconfig(cmd, &kubeconfig)
	cmd.Flags().StringVar(&kubeContext, "context", "", "kubeconfig context (default: the file's cluster)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		logging.New(os.Stderr, zap.ErrorLevel)
		u, dir, err := readUpgrade(args[0], set)
		if unfinished, ok := errors.AsType[preflight.Unfinished](err); ok {
			return showPlan(out, preflight.CheckUnfinished(cmd.Context(), unfinished, kubeconfig, kubeContext))
		}
		if err != nil {
			return err
		}
		c, err := cluster.Open(u.Cluster, kubeconfig, cmp.Or(kubeContext, u.Cluster))
		if err != nil {
			return err
		}
		defer c.Close()
		plan, err := checkHere(cmd.Context(), preflight.Subject{Upgrade: u, Dir: dir, Cluster: c})
		if err != nil {
			return err
		}
		return showPlan(out, plan)
	}
	return cmd
}

func showPlan(out *output, plan spec.Plan) (err error) {
	if out.isJSON() {
		err = printJSON(plan)
	} else {
		err = render.Plan(os.Stdout, plan)
	}
	if err == nil && len(plan.Blockers()) > 0 {
		return exitRefused
	}
	return err
}
