package drain

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A turn that has not led to an eviction by now is given to another pod.
const turnLasts = 2 * time.Second

// Turns shares out the room in each budget among the drains of one cluster. Otherwise all of them
// would ask whenever a budget has room for one. The zero value is ready for use.
type Turns struct {
	mu    sync.Mutex
	given map[string]round
}

// A round has the pods that may use the room in one version of a budget.
type round struct {
	version string
	began   time.Time
	pods    []types.UID
}

// take reports whether the pod has a turn, and gives it one if any is left.
func (t *Turns) take(b budget, pod *corev1.Pod, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.given[b.String()]
	if r.version != b.ResourceVersion || now.Sub(r.began) > turnLasts {
		r = round{version: b.ResourceVersion, began: now}
	}
	if slices.Contains(r.pods, pod.UID) {
		return true
	}
	if len(r.pods) >= int(b.Status.DisruptionsAllowed) {
		return false
	}
	if t.given == nil {
		t.given = map[string]round{}
	}
	r.pods = append(r.pods, pod.UID)
	t.given[b.String()] = r
	return true
}
