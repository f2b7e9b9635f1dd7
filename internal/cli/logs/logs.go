// Package logs is refit logs. It finds the state folders in which a run's work was done, and prints their logs.
package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/refit-project/refit/internal/action/runner"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/await"
	"github.com/refit-project/refit/starter"
)

const (
	followEvery    = time.Second
	historiesEvery = 30 * time.Second
)

// Request says which logs to print.
type Request struct {
	Run        starter.Run
	Step, Node string
	// Follow goes on until the run has ended.
	Follow bool
	// Here is this machine's state folder. Its ID is empty if there is none.
	Here *runner.Folder
}

// Print writes the logs to out, and remarks about them to notes. If a worker is away,
// it prints what the others have, and returns an error.
func Print(ctx context.Context, c client.Client, request Request, out, notes io.Writer) error {
	r := &reader{
		finder:  &finder{client: c, Request: request, places: map[string]place{}, closed: map[execution][]execution{}},
		printer: printer{out: out, progress: map[string]*progress{}},
		sources: map[string]source{}, silent: map[string]bool{},
	}
	for told := false; ; {
		began := time.Now()
		// This comes first, so that the last round sees all that the run has printed.
		d, err := c.DescribeWorkflowExecution(ctx, request.Run.WorkflowID, request.Run.RunID)
		if err != nil {
			return fmt.Errorf("asking Temporal about %s: %w", request.Run.WorkflowID, err)
		}
		open := d.GetWorkflowExecutionInfo().GetCloseTime() == nil
		last := !open || !request.Follow
		away, err := r.round(ctx, last)
		if err != nil {
			return err
		}
		if last {
			return r.conclude(open, away, notes)
		}
		if len(away) > 0 && !told {
			_, _ = io.WriteString(notes, text.Inert(fmt.Sprintf("Waiting for the worker that has %s.\n", away[0])))
		}
		told = len(away) > 0
		// A large run is asked less often.
		if err := await.Sleep(ctx, min(max(followEvery, time.Since(began)), patience)); err != nil {
			return err
		}
	}
}

type reader struct {
	*finder
	printer
	sources map[string]source
	// silent has the folders that didn't answer. Those that the run hasn't used are not asked again for a while.
	silent        map[string]bool
	historiesRead time.Time
}

// round prints what is new, and returns the places that it needed and could not read.
func (r *reader) round(ctx context.Context, last bool) (away []place, _ error) {
	if last || time.Since(r.historiesRead) > historiesEvery {
		if err := r.readHistories(ctx); err != nil {
			return nil, err
		}
		r.historiesRead = time.Now()
		clear(r.silent)
	}
	r.askWorkers(ctx)
	r.note("", r.Here.ID, false)
	var logs []located
	for _, p := range r.known() {
		if r.silent[p.folder] && !p.used {
			continue
		}
		found, err := r.listAll(ctx, p)
		r.silent[p.folder] = errors.Is(err, errAway)
		if err != nil && !r.silent[p.folder] && (p.used || ctx.Err() != nil) {
			return nil, err
		}
		if len(found) > 0 {
			r.note("", p.folder, true)
		}
		logs = append(logs, found...)
	}
	for _, log := range r.inOrder(logs) {
		if r.silent[log.folder] {
			continue
		}
		err := r.print(ctx, r.sources[log.folder], log)
		if r.silent[log.folder] = errors.Is(err, errAway); err != nil && !r.silent[log.folder] {
			return nil, err
		}
	}
	return slices.DeleteFunc(r.known(), func(p place) bool { return !p.used || !r.silent[p.folder] }), nil
}

func (r *reader) listAll(ctx context.Context, p place) (logs []located, _ error) {
	from := r.sourceAt(p)
	for request := (contract.ListLogs{RunID: r.Run.RunID, Step: r.Step, Node: r.Node}); ; {
		page, err := from.list(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, log := range page.Logs {
			logs = append(logs, located{log, p.folder})
		}
		if page.Next <= request.After {
			return logs, nil
		}
		request.After = page.Next
	}
}

func (r *reader) sourceAt(p place) source {
	switch known, asked := r.sources[p.folder].(*served); {
	case p.folder == r.Here.ID:
		r.sources[p.folder] = onDisk{r.Here.Logs().Of(r.Run.Cluster)}
	case asked:
		known.place = p
	default:
		r.sources[p.folder] = &served{client: r.client, cluster: r.Run.Cluster, place: p}
	}
	return r.sources[p.folder]
}

// inOrder sorts by start. Of remote work that has passed from one folder to another, it keeps the log that has the end.
func (r *reader) inOrder(logs []located) []located {
	ended := map[string]bool{}
	for _, log := range logs {
		ended[log.Key] = ended[log.Key] || !log.EndedAt.IsZero()
	}
	logs = slices.DeleteFunc(logs, func(log located) bool { return log.EndedAt.IsZero() && ended[log.Key] })
	slices.SortFunc(logs, func(a, b located) int { return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.id(), b.id())) })
	return logs
}

func (r *reader) conclude(open bool, away []place, notes io.Writer) error {
	if err := r.remarkOnUnended(open); err != nil {
		return err
	}
	if len(away) > 0 {
		var missing []string
		for _, p := range away {
			missing = append(missing, fmt.Sprintf("Output of this run is in %s, and no worker that has this folder answers.", p))
		}
		return fmt.Errorf("the output is incomplete.\n%s\nStart that worker, or run this command on its machine with its --state-dir. "+
			"A worker of an older refit doesn't answer", strings.Join(missing, "\n"))
	}
	if len(r.progress) > 0 {
		return nil
	}
	note := "No output was found"
	if r.Step != "" {
		note += " for step " + r.Step
	}
	if r.Node != "" {
		note += " for node " + r.Node
	}
	note += " in run " + r.Run.RunID + ". Only commands, hooks, undos and Terraform have any.\n"
	if r.Node == "" && slices.ContainsFunc(r.known(), func(p place) bool { return p.used }) {
		note += "The run did such work. Its output may have been pruned, or an older refit did the work and kept none.\n"
	}
	_, err := io.WriteString(notes, text.Inert(note))
	return err
}
