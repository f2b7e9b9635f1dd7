package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// keptFile, in the folder where make runs, names the lab that was left running.
const keptFile = ".demo"

func (d *demo) keep() error {
	// The lab's mark is left out, so that stopping it never kills what the user starts.
	env := filepath.Join(d.sandbox.Dir, "env")
	script := fmt.Sprintf("export KUBECONFIG=%q %s=%q PATH=%q:\"$PATH\"\ncd %q\n",
		d.cluster.Kubeconfig, lab.ClusterVariable, d.cluster.Dir, d.sandbox.Bin(), d.dir)
	if err := errors.Join(os.WriteFile(env, []byte(script), 0o600), os.WriteFile(keptFile, []byte(d.sandbox.Dir), 0o600)); err != nil {
		return errors.Join(err, d.sandbox.Close())
	}
	heading("The lab is still running. In another shell:")
	fmt.Printf(`  . %s
  kubectl get nodes
  helm list --all-namespaces
  %s

  Stop it with: make demo-stop
`, env, refitCommand)
	return d.sandbox.Keep()
}

// keptLab returns the folder of the kept lab, or "" if there is none.
func keptLab() string {
	dir, _ := os.ReadFile(keptFile)
	if _, err := os.Stat(string(dir)); err != nil {
		return ""
	}
	return string(dir)
}

func stopKept(ctx context.Context) error {
	if dir := keptLab(); dir == "" {
		fmt.Println("No lab is running.")
	} else if err := lab.Destroy(ctx, dir); err != nil {
		return err
	}
	return os.RemoveAll(keptFile)
}
