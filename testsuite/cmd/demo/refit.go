package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const refitCommand = "refit run upgrade.yaml --local --state-dir state"

var webUILine = regexp.MustCompile(`Web UI: (http://\S+)`)

// A refitRun is a refit process. Read webUI and err only once done is closed.
type refitRun struct {
	cmd   *exec.Cmd
	done  chan struct{}
	webUI string
	err   error
}

func (d *demo) startRefit() (*refitRun, error) {
	cmd := d.cluster.Command(filepath.Join(d.sandbox.Bin(), "refit"), strings.Fields(refitCommand)[1:]...)
	cmd.Dir, cmd.Stderr = d.dir, os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	r := &refitRun{cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			fmt.Println(" ", lines.Text())
			if match := webUILine.FindStringSubmatch(lines.Text()); match != nil {
				r.webUI = match[1]
			}
		}
		r.err = cmd.Wait()
	}()
	return r, nil
}

func (r *refitRun) wait(ctx context.Context) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}
