package runner

import (
	"path/filepath"

	"github.com/gofrs/flock"
)

// Attend tells other workers that this one can attach to the folder's work for
// a cluster, until leave is called.
func (f *Folder) Attend(cluster string) (leave func(), err error) {
	presence := flock.New(f.presence(cluster))
	if err := presence.RLock(); err != nil {
		return nil, err
	}
	return func() { _ = presence.Close() }, nil
}

// Attended reports whether any worker attends to the folder's work for a cluster.
func (f *Folder) Attended(cluster string) bool {
	attended, err := locked(f.presence(cluster))
	return attended && err == nil
}

func (f *Folder) presence(cluster string) string {
	return filepath.Join(f.path, "workers-"+digest(cluster))
}
