package devserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"
)

const (
	startAttempts = 4
	startTimeout  = 2 * time.Minute
)

var errExited = errors.New("it exited")

func (s *Server) adoptOrStart(ctx context.Context, mayMove bool) error {
	if s.alive() && s.ports.valid() {
		err := s.awaitReady(ctx)
		if err == nil {
			s.log.Debug("Joined the running Temporal server", zap.Int("port", s.ports.API))
			return nil
		}
		if !errors.Is(err, errExited) {
			return s.explain(err)
		}
	}
	// A server whose ports are unknown is of no use, and holds the database.
	if err := s.stop(); err != nil {
		return err
	}
	return s.start(ctx, mayMove)
}

// start leaves a ready server, or none. It tries several times because any of the
// server's ports, including the internal ones it picks itself, can be lost to a race.
func (s *Server) start(ctx context.Context, mayMove bool) error {
	program, err := findProgram(ctx, s.log)
	if err != nil {
		return err
	}
	first := !Exists(s.dir)
	for range startAttempts {
		if mayMove {
			if s.ports, err = s.ports.orFree(); err != nil {
				return err
			}
		} else if err := s.ports.check(); err != nil {
			return fmt.Errorf("restart the local Temporal server: %w; free that port, or end refit and run it again", err)
		}
		if err := s.ports.write(s.path(portsFile)); err != nil {
			return err
		}
		if err := s.spawn(program, s.arguments()); err != nil {
			return fmt.Errorf("start %s: %w", program, err)
		}
		if err = s.awaitReady(ctx); err == nil {
			return nil
		}
		stopErr := s.stop()
		if first && stopErr == nil {
			stopErr = s.removeDatabase()
		}
		if !errors.Is(err, errExited) || stopErr != nil {
			return errors.Join(s.explain(err), stopErr)
		}
	}
	return s.explain(err)
}

// removeDatabase is for one that has never been served. Temporal makes its tables
// only in a new file, so one that was left half made would fail every later start.
func (s *Server) removeDatabase() error {
	database := s.path(databaseFile)
	return errors.Join(os.RemoveAll(database+"-wal"), os.RemoveAll(database+"-shm"), os.RemoveAll(database+"-journal"), os.RemoveAll(database))
}

func (s *Server) arguments() []string {
	return append(Arguments(s.path(databaseFile), s.ports.API), "--ui-port", strconv.Itoa(s.ports.UI))
}

// Arguments returns the temporal command line for a durable server on a loopback port.
func Arguments(database string, port int) []string {
	return []string{
		"server", "start-dev", "--ip", "127.0.0.1", "--port", strconv.Itoa(port),
		"--db-filename", database, "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL",
		// The stock 20 polls a second make every activity about five times slower.
		"--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000",
		// An activity goes straight to the worker that ran its workflow, which halves the round trips.
		"--dynamic-config-value", "system.enableActivityEagerExecution=true",
		"--dynamic-config-value", "matching.numTaskqueueReadPartitions=1",
		"--dynamic-config-value", "matching.numTaskqueueWritePartitions=1",
	}
}

func (s *Server) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := Probe(ctx, loopback(s.ports.API))
		if !s.alive() {
			return errExited
		}
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (last answer: %w)", ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

func (s *Server) explain(cause error) error {
	output, _ := os.ReadFile(s.path(logFile))
	lines := slices.Collect(strings.Lines(string(output)))
	tail := strings.TrimSpace(strings.Join(lines[max(0, len(lines)-5):], ""))
	return fmt.Errorf("the local Temporal server did not become ready: %w; %s ends:\n%s", cause, s.path(logFile), tail)
}
