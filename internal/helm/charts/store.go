// Package charts fetches and pins charts, and loads them and their values files. It needs no cluster.
package charts

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/registry"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/refit-project/refit/internal/base/atomicfile"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/spec"
)

const maxNameSize = 400

// Store turns the charts of releases into archives in one folder, with this
// machine's Helm settings. It is for one goroutine, and asks for each chart once.
type Store struct {
	// Folder is made when it is first needed.
	Folder string
	// Patience is how long repositories that are down are waited for, all together.
	Patience time.Duration

	waited  time.Duration
	indexes map[string]*repo.IndexFile
	fetched map[origin]archive
}

// origin is a chart as a release or a dependency asks for it. Without repo, name is an oci:// address.
type origin struct{ repo, name, version string }

func (o origin) String() string {
	s := o.name
	if o.version != "" && !strings.HasSuffix(s, ":"+o.version) {
		s += " " + o.version
	}
	if o.repo != "" {
		s += " from " + o.repo
	}
	return s
}

type archive struct {
	pin  spec.PinnedChart
	data []byte
}

// Pin settles which chart a release gets. It returns the release with the path of
// an archive of that chart, dependencies included, as its Chart.
func (c *Store) Pin(ctx context.Context, dir contract.Dir, r spec.Release) (spec.Release, spec.PinnedChart, error) {
	a, err := c.obtain(ctx, dir, r, nil)
	if err != nil {
		return r, spec.PinnedChart{}, err
	}
	for _, pin := range append([]spec.PinnedChart{a.pin}, a.pin.Dependencies...) {
		if len(pin.Name)+len(pin.Version) > maxNameSize { // they go into the history
			return r, spec.PinnedChart{}, fmt.Errorf("a chart's name and version have more than %d bytes", maxNameSize)
		}
	}
	return c.local(r, a.pin), a.pin, c.keep(a)
}

// Ensure is Pin for a chart that has been pinned, perhaps on another machine. It
// fails for good rather than return anything else. A release that goes back needs no chart.
func (c *Store) Ensure(ctx context.Context, dir contract.Dir, r spec.Release, pin spec.PinnedChart) (spec.Release, error) {
	if r.GoesBack() {
		return r, nil
	}
	if pin.Digest == "" {
		return r, fault.Failf("the chart of release %s/%s was not pinned when the run started. Start a new run", r.Namespace, r.Name)
	}
	local := c.local(r, pin)
	if _, err := os.Stat(local.Chart); err == nil {
		return local, nil
	}
	a, err := c.obtain(ctx, dir, r, &pin)
	switch {
	case ctx.Err() != nil:
		return r, ctx.Err()
	case err != nil:
		return r, fault.Failf("this worker could not get the chart that was pinned for release %s/%s: %v", r.Namespace, r.Name, err)
	}
	return local, c.keep(a)
}

// NoteEdits adds to a failure or a refusal that the local chart is no longer as it was pinned,
// to tell whoever mended it and answered retry why that didn't help.
func (c *Store) NoteEdits(ctx context.Context, in contract.ReleaseInput, err error) error {
	if kind := fault.KindOf(err); IsRemote(in.Spec) || in.Spec.GoesBack() || (kind != fault.Failed && kind != fault.Refused) {
		return err
	}
	now, _ := c.pack(ctx, in.Dir.Path(in.Spec.Chart), &in.Chart) // it has a digest if it could be packed
	if now.pin.Digest == "" || now.pin.Digest == in.Chart.Digest {
		return err
	}
	return fmt.Errorf("%w\nThis run uses %s as it was at the start. It has changed since, which only a new run sees", err, in.Spec.Chart)
}

// IsRemote reports whether a release's chart is in a repository or a registry.
func IsRemote(r spec.Release) bool { return r.Repo != "" || registry.IsOCI(r.Chart) }

// Tag returns what follows the colon in the address of a release's chart, if anything. Such a release has no version.
func Tag(r spec.Release) string {
	_, tag, _ := strings.Cut(path.Base(r.Chart), ":")
	return tag
}

func (c *Store) obtain(ctx context.Context, dir contract.Dir, r spec.Release, pin *spec.PinnedChart) (archive, error) {
	if IsRemote(r) {
		return c.fetch(ctx, origin{r.Repo, r.Chart, r.Version}, pin)
	}
	return c.pack(ctx, dir.Path(r.Chart), pin)
}

// fetch gets the newest match, or else what was pinned.
func (c *Store) fetch(ctx context.Context, o origin, pin *spec.PinnedChart) (archive, error) {
	if pin != nil {
		o.version = pin.Version
	}
	a, known := c.fetched[o]
	if !known {
		var version string
		err := c.patiently(ctx, o.String(), func(ctx context.Context) (err error) {
			a.data, version, err = c.download(ctx, o)
			return err
		})
		if err != nil {
			return archive{}, err
		}
		loaded, err := loader.LoadArchive(bytes.NewReader(a.data))
		if err != nil {
			return archive{}, fmt.Errorf("what was fetched is not a chart: %w", err)
		}
		a.pin = pinOf(loaded, version, fmt.Sprintf("sha256:%x", sha256.Sum256(a.data)))
		if c.fetched == nil {
			c.fetched = map[origin]archive{}
		}
		c.fetched[o] = a
	}
	return a, checkPin(o.String(), a.pin, pin)
}

// download also returns the version under which the chart is listed, if that is how it was found.
func (c *Store) download(ctx context.Context, o origin) (data []byte, version string, err error) {
	switch {
	case o.repo == "":
		return pull(ctx, o.name, o.version)
	case registry.IsOCI(o.repo):
		return pull(ctx, strings.TrimSuffix(o.repo, "/")+"/"+o.name, o.version)
	}
	return c.fromRepository(ctx, o)
}

func pinOf(c *chart.Chart, listedAs, digest string) spec.PinnedChart {
	return spec.PinnedChart{Name: c.Name(), Version: cmp.Or(listedAs, c.Metadata.Version), Digest: digest}
}

func checkPin(what string, found spec.PinnedChart, pin *spec.PinnedChart) error {
	if pin == nil || pin.Digest == found.Digest {
		return nil
	}
	return fmt.Errorf("%s has other content than when the run started (%s, and was %s). Find out why it changed; a new run takes it as it is now",
		what, found.Digest, pin.Digest)
}

func (c *Store) local(r spec.Release, pin spec.PinnedChart) spec.Release {
	r.Chart, r.Repo, r.Version = c.path(pin), "", ""
	return r
}

func (c *Store) path(pin spec.PinnedChart) string {
	return filepath.Join(c.Folder, filepath.Base(strings.TrimPrefix(pin.Digest, "sha256:"))+".tgz")
}

func (c *Store) keep(a archive) error {
	if err := os.MkdirAll(c.Folder, 0o700); err != nil {
		return err
	}
	_, err := atomicfile.Create(c.path(a.pin), a.data)
	return err
}
