package worklog

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"time"

	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/base/capped"
	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
)

const (
	copyEvery = 3 * time.Second
	// These are short, since the work's node stays cordoned meanwhile.
	copyWithin     = 3 * time.Second
	lastCopyWithin = 10 * time.Second

	restartNotice = "[refit: the output was replaced where the work runs, so some may be missing or repeated]\n"
)

// Copier logs work that runs elsewhere, by reading its output from there. One that is made later carries on where it stopped.
type Copier struct {
	store   Store
	label   contract.LogLabel
	work    remote.Work
	task    remote.Task
	hider   hider
	notYet  time.Time
	stopped bool
}

// Copier is for a task that has its action and its secrets.
func (s Store) Copier(label contract.LogLabel, work remote.Work, task remote.Task) *Copier {
	return &Copier{store: s, label: label, work: work, task: task}
}

// Look takes each state in which the work is found. The last must come before the work is removed.
func (c *Copier) Look(ctx context.Context, state remote.State) {
	over := state.Phase == remote.Ended || state.Phase == remote.Missing
	due := over || (state.Phase == remote.Running && !c.stopped && time.Now().After(c.notYet))
	printer, prints := c.work.(remote.Printer)
	if !due || !prints {
		return
	}
	l := c.store.open(c.label)
	if !l.EndedAt.IsZero() {
		return
	}
	if c.hider.starts == nil {
		c.hider = newHider(c.secrets(l.dir))
	}
	patience := copyWithin
	if over {
		patience = lastCopyWithin
	}
	reading, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	printed, err := printer.Printed(reading, over)
	c.notYet = time.Now().Add(copyEvery)
	// Another attempt may have added to the log while this one waited.
	if l = c.store.open(c.label); ctx.Err() != nil || !l.EndedAt.IsZero() {
		return
	}
	if err == nil || len(printed.Start) > l.Taken {
		c.take(l, printed, over && err == nil)
	}
	if !over {
		if l.refused == nil { // or the next look tries again
			l.dir.save(l.LogRecord)
		}
		return
	}
	if err != nil {
		l.Missing = text.Clip(c.hider.secrets.Hide(err.Error()), 500)
	}
	_ = os.Remove(l.dir.file("passed"))
	l.end(state.Error != "" || state.Phase == remote.Missing)
}

// take adds what is new.
func (c *Copier) take(l *log, printed remote.Printed, whole bool) {
	start := printed.Start
	if l.Taken > len(start) || (l.Taken > 0 && digest(seamOf(start[:l.Taken])) != l.Seam) {
		if !whole { // output that keeps being replaced would make a log without end
			return
		}
		l.add(restartNotice)
		l.Taken = 0
	}
	seam, news := seamOf(start[:l.Taken]), start[l.Taken:]
	if whole && printed.LeftOut == 0 {
		l.add(c.hider.hideRest(seam, 0, news+printed.End))
		return
	}
	piece := news[:c.hider.ready(news)]
	l.add(c.hider.hide(seam, piece))
	l.Taken += len(piece)
	l.Seam = digest(seamOf(start[:l.Taken]))
	if whole {
		l.add(c.hider.hideRest("", printed.LeftOut+int64(len(news)-len(piece)), printed.End))
	} else if len(start) >= capped.Part {
		l.add(overflowNotice)
		c.stopped = true
	}
}

// secrets adds those that the work was given at its start. A worker that is restarted meanwhile may have others.
func (c *Copier) secrets(dir logDir) redact.Secrets {
	passed := redact.Secrets{}
	if data, err := os.ReadFile(dir.file("passed")); err == nil {
		_ = json.Unmarshal(data, &passed)
	} else if names := c.task.Action.PassEnv(); len(names) > 0 {
		for _, name := range names {
			passed.AddEnvironment([]string{name + "=" + os.Getenv(name)})
		}
		data, _ := json.Marshal(passed) // it always encodes
		_ = os.WriteFile(dir.file("passed"), data, 0o600)
	}
	maps.Copy(passed, c.task.Secrets)
	return passed
}
