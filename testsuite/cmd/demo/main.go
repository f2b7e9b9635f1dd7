// Command demo upgrades a lab cluster with refit, kills refit halfway, and lets it finish.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

func main() {
	keep := flag.Bool("keep", false, "leave the lab running")
	stop := flag.Bool("stop", false, "stop a lab that was left running")
	flag.Parse()

	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *stop {
		err = stopKept(ctx)
	} else {
		err = run(ctx, *keep)
	}
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	cancel()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\n✗ Demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, keep bool) error {
	if dir := keptLab(); keep && dir != "" {
		return fmt.Errorf("the lab in %s was kept by an earlier demo: stop it first with make demo-stop", dir)
	}
	sandbox, err := lab.NewSandbox()
	if err != nil {
		return err
	}
	d, err := setUp(ctx, sandbox)
	if err != nil {
		return errors.Join(err, sandbox.Close())
	}
	err = d.play(ctx)
	if keep && ctx.Err() == nil {
		return errors.Join(err, d.keep())
	}
	return errors.Join(err, sandbox.Close())
}

func heading(format string, args ...any) { fmt.Printf("\n▸ "+format+"\n", args...) }
