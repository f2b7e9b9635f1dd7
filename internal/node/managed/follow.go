package managed

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/await"
)

const (
	watchEvery = 2 * time.Second
	// lastLookWithin keeps an API server that is away from holding up the result of work that has ended.
	lastLookWithin = 5 * time.Second
)

// Await returns once every selected node is at the version, and fails early if the provider is doing nothing.
// It is woken by nothing: a roll takes minutes for each node, and a look may cost several requests.
func Await(ctx context.Context, c *kube.Cluster, in contract.FollowInput) (contract.Followed, error) {
	var w witness
	var quiet silence
	var last State
	err := await.Until(ctx, await.Validation("the provider's roll did not end", in.Validate, nil), func() (string, error) {
		state, err := Look(ctx, c, in.Selection)
		if err == nil {
			last, err = state, w.look(ctx, c, state)
		}
		if err != nil || state.Done() {
			return "", err
		}
		words, err := state.Describe(ctx, c)
		lines := slices.Concat([]string{words}, w.lines())
		switch lasted, limit := quiet.observe(state, time.Now()), time.Duration(in.Quiet); {
		case err != nil:
			return "", err
		case limit > 0 && lasted >= limit:
			return "", fault.Failf("the provider has shown no sign of a roll for %s:\n%s\nStart the roll in an earlier step or with managed.start, "+
				"or leave these nodes out with selector. If the provider takes longer to begin, raise the step's validate.timeout",
				text.Duration(limit), text.Indent(strings.Join(lines, "\n")))
		case limit > 0 && !quiet.broken:
			lines = append(lines, "no sign of a roll yet; the step fails after "+text.Duration(limit)+" with none")
		}
		return strings.Join(lines, "\n"), nil
	})
	return contract.Followed{Undrained: w.lines(), Kubelets: last.kubelets}, err
}

// silence measures how long a roll has shown no sign of life.
type silence struct {
	last  State
	since time.Time
	// broken is true once there has been a sign.
	broken bool
}

func (s *silence) observe(state State, now time.Time) time.Duration {
	first := s.since.IsZero()
	sign := state.busy || (!first && state.hasMovedFrom(s.last))
	if first || sign {
		s.since = now
	}
	s.last, s.broken = state, s.broken || sign
	return now.Sub(s.since)
}

// Watcher looks at a roll that may happen inside other work. A look that fails
// says nothing: the work may well be taking the API server away.
type Watcher struct {
	cluster   *kube.Cluster
	selection contract.Selection
	words     atomic.Pointer[string]
	stop      context.CancelFunc
	looking   sync.WaitGroup

	first   *State
	rolling bool
	witness witness
}

// Watch looks until ctx ends, or End is called.
func Watch(ctx context.Context, c *kube.Cluster, selection contract.Selection) *Watcher {
	w := &Watcher{cluster: c, selection: selection}
	w.words.Store(new(""))
	ctx, w.stop = context.WithCancel(ctx)
	w.looking.Go(func() {
		_ = await.Quietly(ctx, watchEvery, func() (bool, error) {
			w.words.Store(new(w.look(ctx)))
			return false, nil
		})
	})
	return w
}

func (w *Watcher) look(ctx context.Context) string {
	state, err := Look(ctx, w.cluster, w.selection)
	if err != nil || w.witness.look(ctx, w.cluster, state) != nil {
		return ""
	}
	if w.first == nil {
		w.first = &state
	}
	if w.rolling = w.rolling || state.UnderWay(*w.first); !w.rolling {
		return ""
	}
	words, _ := state.Describe(ctx, w.cluster)
	return strings.Join(slices.Concat([]string{words}, w.witness.lines()), "\n")
}

// Progress describes the roll, from its first sign on.
func (w *Watcher) Progress() string { return *w.words.Load() }

// End looks once more, and names the nodes that went with their pods on them.
func (w *Watcher) End(ctx context.Context) []string {
	w.stop()
	w.looking.Wait()
	ctx, cancel := context.WithTimeout(ctx, lastLookWithin)
	defer cancel()
	if state, err := Look(ctx, w.cluster, w.selection); err == nil {
		_ = w.witness.look(ctx, w.cluster, state)
	}
	return w.witness.lines()
}
