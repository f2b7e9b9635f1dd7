package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/base/logging"
	"github.com/refit-project/refit/internal/cli/draft"
	"github.com/refit-project/refit/internal/kube"
)

func initCommand() *cobra.Command {
	var kubeconfig, kubeContext, target string
	var force bool
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a first upgrade file from the live cluster",
		Long: `Write a first upgrade file, by default upgrade.yaml, from the cluster's distribution, nodes, upgrade Plans and
Helm releases. It only reads the cluster, and needs no Temporal. What it can't know is marked FILL_IN.`,
		Example: "  refit init\n  refit init staging.yaml --context staging\n  refit init --to v1.34.3",
		Args:    arguments(0, "one file at most"),
	}
	out := addOutput(cmd)
	addKubeconfig(cmd, &kubeconfig)
	cmd.Flags().StringVar(&kubeContext, "context", "", "kubeconfig context (default: the current one)")
	cmd.Flags().StringVar(&target, "to", "", "the version to reach; if that is several minors away, the file has eachMinor")
	cmd.Flags().BoolVar(&force, "force", false, "overwrite the file if it exists")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		logging.New(os.Stderr, zap.ErrorLevel)
		path := "upgrade.yaml"
		if len(args) > 0 {
			path = args[0]
		}
		name, err := kube.ChooseContext(kubeconfig, kubeContext)
		if err != nil {
			return err
		}
		c, err := kube.Open(name, kubeconfig, name)
		if err != nil {
			return err
		}
		defer c.Close()
		facts, err := draft.Read(cmd.Context(), c)
		if err != nil {
			return fmt.Errorf("cluster %s: %w\nNothing was written. init needs to reach the API server and to list nodes; --context chooses another cluster", name, err)
		}
		cluster := draft.Recognise(facts)
		if cmd.Flags().Changed("to") {
			if cluster, err = cluster.Towards(target); err != nil {
				return fmt.Errorf("--to: %w. Nothing was written", err)
			}
		}
		content, places := draft.Write(cluster)
		if err := writeDraft(path, content, force); err != nil {
			return err
		}
		result := draft.Result{File: path, Cluster: cluster, FillIn: places}
		return show(out, result, result.Text(kubeconfig))
	}
	return cmd
}

func writeDraft(path string, content []byte, overwrite bool) error {
	mode := os.O_EXCL
	if overwrite {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and was left as it is. Name another file, or overwrite it with --force", path)
	}
	if err == nil {
		_, err = file.Write(content)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("the upgrade file can't be written: %w", err)
	}
	return nil
}
