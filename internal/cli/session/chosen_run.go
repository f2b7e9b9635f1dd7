package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/refit-project/refit/starter"
)

// ChosenRun is FindRun for a command with --run. With no run ID, it takes the open run or the latest.
func ChosenRun(ctx context.Context, settings Settings, cluster, runID string) (*Session, starter.Run, error) {
	s, run, err := FindRun(ctx, settings, cluster)
	if err != nil || runID == "" || runID == run.RunID {
		return s, run, err
	}
	if run, err = starter.FindRun(ctx, s.Client, cluster, runID); err != nil {
		if errors.Is(err, starter.ErrNoRun) {
			err = fmt.Errorf("%w. To list the runs: %s", err, s.Command("history", cluster))
		}
		s.Close()
		return nil, run, err
	}
	run.Local = s.IsLocal()
	return s, run, nil
}
