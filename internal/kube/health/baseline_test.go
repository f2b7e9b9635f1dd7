package health

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube"
)

func TestAWorkloadThatWasShortIsNoWorseForBeingScaled(t *testing.T) {
	for _, c := range []struct {
		kind           string
		replicas, want int
	}{{"DaemonSet", 10, 9}, {"DaemonSet", 8, 7}, {"DaemonSet", 12, 9}, {"Deployment", 8, 8}} {
		w := kube.Workload{Wanted: 10, Available: 9}
		w.Kind, w.UID = c.kind, "uid"
		if got := wanted(NewBaseline([]kube.Workload{w}, contract.Baseline{}), w.UID, c.replicas); got != c.want {
			t.Errorf("a %s that had 9/10 and wants %d must have %d, want %d", c.kind, c.replicas, got, c.want)
		}
	}
}

func TestALaterBaselineExcusesOnlyNewWorkloads(t *testing.T) {
	workload := func(uid types.UID, created int64, available int) kube.Workload {
		w := kube.Workload{Wanted: 3, Available: available}
		w.Kind, w.UID, w.CreationTimestamp.Time = "Deployment", uid, time.Unix(created, 0)
		return w
	}
	earlier := NewBaseline([]kube.Workload{workload("broke", 1, 3), workload("flaps", 2, 1)}, contract.Baseline{})
	later := NewBaseline([]kube.Workload{workload("broke", 1, 0), workload("flaps", 2, 3), workload("new", 3, 2)}, earlier)
	for uid, want := range map[types.UID]int{"broke": 3, "flaps": 1, "new": 2} {
		if got := wanted(later, uid, 3); got != want {
			t.Errorf("%s must have %d pods, want %d", uid, got, want)
		}
	}
	if later.Newest.Unix() != 3 {
		t.Errorf("the new workload is not watched: the newest is from %v", later.Newest)
	}
}
