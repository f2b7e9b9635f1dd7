package starter

import (
	"os/exec"
	"strings"
	"testing"
)

// A program that only starts upgrades must not have to build what runs them.
func TestNeedsNoClusterLibraries(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "go.temporal.io/sdk/client") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for name := range strings.FieldsSeq(string(out)) {
		for _, banned := range []string{"k8s.io/client-go", "helm.sh/", "github.com/google/cel-go", "github.com/hashicorp/terraform"} {
			if strings.HasPrefix(name, banned) {
				t.Fatalf("starter depends on %s. See why with: go list -deps -f {{.ImportPath}}:{{.Imports}} ./starter", name)
			}
		}
	}
}
