package drain

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestABudgetGivesNoMoreTurnsThanItHasRoom(t *testing.T) {
	var turns Turns
	for _, step := range []struct {
		what, budget, version string
		room                  int32
		pod                   types.UID
		after                 time.Duration
		want                  bool
	}{
		{"with no room", "cart", "1", 0, "a", 0, false},
		{"the first", "cart", "2", 2, "a", 0, true},
		{"the first again", "cart", "2", 2, "a", 0, true},
		{"the second", "cart", "2", 2, "b", 0, true},
		{"the third", "cart", "2", 2, "c", 0, false},
		{"under another budget", "web", "2", 1, "d", 0, true},
		{"the third, once the budget has changed", "cart", "3", 1, "c", 0, true},
		{"the first, then", "cart", "3", 1, "a", time.Second, false},
		{"the first, once the third has left its turn unused", "cart", "3", 1, "a", 3 * time.Second, true},
	} {
		b := budget{PodDisruptionBudget: &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: step.budget, ResourceVersion: step.version}, Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: step.room},
		}}
		if got := turns.take(b, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: step.pod}}, time.Unix(0, 0).Add(step.after)); got != step.want {
			t.Errorf("%s: got %t", step.what, got)
		}
	}
}
