package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

const (
	// refit is killed while this node's command runs.
	crashNode = "worker-2"
	playLimit = 15 * time.Minute
)

func (d *demo) play(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, playLimit)
	defer cancel()

	heading("Before, as read from the cluster")
	if err := d.show(ctx, settled(lab.Old, 1, "1.0")); err != nil {
		return err
	}
	if err := d.crash(ctx); err != nil {
		return err
	}

	heading("The same command again: %s", refitCommand)
	second, err := d.startRefit()
	if err != nil {
		return err
	}
	if err := second.wait(ctx); err != nil {
		return fmt.Errorf("the second run of refit: %w", err)
	}

	heading("After, as read from the cluster")
	if err := d.show(ctx, settled(lab.New, 2, "2.0")); err != nil {
		return err
	}
	var want []string
	for _, node := range nodes {
		want = append(want, node.Name)
	}
	if got := d.nodeCommands(); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		return fmt.Errorf("the node command ran for %v, want once for each of %v", got, want)
	}
	fmt.Printf("\n✓ Upgraded from %s to %s through a SIGKILL. Each node's command ran once, and nothing is left held.\n", lab.Old, lab.New)
	return nil
}

// crash runs refit until crashNode's command has started, kills it, and shows what it left.
func (d *demo) crash(ctx context.Context) error {
	pause := filepath.Join(d.cluster.Dir, "pause-"+crashNode)
	if err := os.WriteFile(pause, nil, 0o600); err != nil {
		return err
	}
	defer os.Remove(pause)

	heading("%s", refitCommand)
	first, err := d.startRefit()
	if err != nil {
		return err
	}
	for !slices.Contains(d.nodeCommands(), crashNode) {
		select {
		case <-first.done:
			return fmt.Errorf("refit ended before it reached %s: %s", crashNode, first.cmd.ProcessState)
		case <-ctx.Done():
			return fmt.Errorf("waiting for refit to reach %s: %w", crashNode, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
	if err := first.cmd.Process.Kill(); err != nil {
		return fmt.Errorf("kill refit: %w", err)
	}
	<-first.done

	heading("Killed refit with SIGKILL in the middle of %s", crashNode)
	now, err := observe(ctx, d.cluster)
	if err != nil {
		return err
	}
	fmt.Print(now)
	if !slices.ContainsFunc(now.nodes, func(n nodeState) bool { return n.name == crashNode && n.cordoned && n.held }) {
		return fmt.Errorf("%s should be cordoned and held", crashNode)
	}
	if first.webUI == "" {
		return errors.New("refit did not print the address of the Web UI")
	}
	fmt.Printf("\n  %s is cordoned, and its command still runs. Temporal has the history: %s\n", crashNode, first.webUI)
	return nil
}

// nodeCommands lists the nodes for which upgrade-node.sh has started.
func (d *demo) nodeCommands() []string {
	log, _ := os.ReadFile(filepath.Join(d.cluster.Dir, "node-commands.log"))
	return strings.Fields(string(log))
}

func (d *demo) show(ctx context.Context, want state) error {
	got, err := observe(ctx, d.cluster)
	if err != nil {
		return err
	}
	fmt.Print(got)
	if got.String() != want.String() {
		return fmt.Errorf("the cluster should be:\n%s", want)
	}
	return nil
}
