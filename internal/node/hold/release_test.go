package hold

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

func TestWhatAReleaseDoesWithTheCordon(t *testing.T) {
	ran := []contract.Work{{Key: "upgrade"}}
	for name, c := range map[string]struct {
		mark       contract.NodeMark
		uncordoned bool
		keep       string
		note       string
	}{
		"a plain hold":             {note: "is schedulable again"},
		"cordoned before":          {mark: contract.NodeMark{WasCordoned: true}, note: "stays cordoned, as it was before the run"},
		"a person has lifted that": {mark: contract.NodeMark{WasCordoned: true}, uncordoned: true, note: "is schedulable again"},
		"a command has lifted it":  {mark: contract.NodeMark{WasCordoned: true, Work: ran}, uncordoned: true, note: "stays cordoned, as it was before the run"},
		"asked to keep it":         {keep: "true", note: "stays cordoned, as its annotation"},
		"asked not to":             {keep: "false", note: "is schedulable again"},
		"due for quarantine":       {mark: contract.NodeMark{Quarantine: true, Work: ran}, note: "stays cordoned, in quarantine"},
		"its machine was removed":  {mark: contract.NodeMark{Removed: true}, note: "is still registered and cordoned"},
	} {
		t.Run(name, func(t *testing.T) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: corev1.NodeSpec{Unschedulable: !c.uncordoned}}
			if c.keep != "" {
				node.Annotations = map[string]string{spec.KeepCordoned: c.keep}
			}
			c.mark.Held = true
			released, e := Release{Stopped: []string{"upgrade"}}.decide(node, &c.mark)
			assert.Contains(t, released.Note, "node a "+c.note)
			assert.Nil(t, e.mark)
			assert.Equal(t, c.note != "is schedulable again", released.Cordoned)
			assert.Equal(t, released.Cordoned, *cmp.Or(e.unschedulable, &node.Spec.Unschedulable))
			assert.Equal(t, c.mark.Quarantine, released.Quarantined)
		})
	}
}

func TestOnlyACommandThatNeverStartedEndsAQuarantine(t *testing.T) {
	in := contract.NodeInput{}
	in.Node.UID, in.Spec.Hooks = "uid", []spec.Hook{{}}
	command, hook := in.Work().Key, contract.HookInput{NodeInput: in}.Work().Key
	for unstarted, stays := range map[string]bool{command: false, hook: true} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: "uid"}, Spec: corev1.NodeSpec{Unschedulable: true}}
		mark := &contract.NodeMark{Held: true, Quarantine: true, Work: []contract.Work{{Key: command}, {Key: hook}}}
		released, _ := Release{Stopped: []string{command, hook}, Unstarted: []string{unstarted}}.decide(node, mark)
		assert.Equal(t, stays, released.Cordoned, unstarted)
	}
}

func TestAReleaseLeavesANodeThatIsNotItsOwnOrNotIdle(t *testing.T) {
	for name, mark := range map[string]contract.NodeMark{
		"another run's":  {Held: true, Owner: contract.Owner{RunID: "other"}},
		"another step's": {Held: true, Seq: 2},
		"a command runs": {Held: true, Work: []contract.Work{{Key: "upgrade"}}},
	} {
		released, e := Release{}.decide(&corev1.Node{}, &mark)
		assert.Nil(t, e, name)
		assert.Len(t, released.Running, len(mark.Work), name)
	}
}

func TestFlagsGoBackUnlessSomeoneHasChangedThem(t *testing.T) {
	prior, patch := setFlags(map[string]string{"off": "false", "own": "theirs"}, "missing", "off", "own", "changed")
	assert.Equal(t, map[string]*string{"missing": new("true"), "off": new("true"), "changed": new("true")}, patch)
	assert.Equal(t, map[string]*string{"missing": nil, "off": new("false")},
		restoreFlags(map[string]string{"missing": "true", "off": "true", "own": "theirs", "changed": "since"}, prior))
}
