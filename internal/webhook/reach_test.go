package webhook

import (
	"errors"
	"testing"

	"github.com/refit-project/refit/spec"
)

func TestAParamMayChooseOnlyTheTagOfAnImage(t *testing.T) {
	for action, refused := range map[string]bool{
		`job: {image: "example.com:5000/tools:${{ params.p }}", command: [up, "${{ params.p }}"]}`: false,
		`job: {image: "example.com:5000/${{ params.p }}"}`:                                         true,
		`job: {image: tools, args: ["${{ params.p }}"]}`:                                           true,
		`job: {image: tools, namespace: "${{ params.p }}"}`:                                        true,
		`systemUpgrade: {image: "tools:${{ params.p }}"}`:                                          false,
		`systemUpgrade: {image: "${{ params.p }}:1"}`:                                              true,
		`systemUpgrade: {plan: "${{ params.p }}"}`:                                                 true,
	} {
		data := []byte("apiVersion: refit/v1\nkind: Upgrade\ncluster: c\nversion: v1.34.3\nparams: {p: a}\nsteps: [{nodes: {upgrade: {" + action + "}}}]")
		defaults, err := spec.Decode(data)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := (upgradeFile{data, defaults}).with(map[string]string{"p": "b"}); errors.Is(err, errReach) != refused || !refused && err != nil {
			t.Errorf("%s: got %v, want a refusal: %t", action, err, refused)
		}
	}
}
