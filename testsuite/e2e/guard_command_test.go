package e2e

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// pipeline runs a shell script in dir, as a CI job does, and wants that exit code.
func pipeline(t *testing.T, dir string, code int, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = []string{"CHECKPOINT_DISABLE=1", "HOME=" + dir, "PATH=" + filepath.Dir(lab.Refit(t)) + ":" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("%s: exit %d, want %d: %v\n%s", script, got, code, err, out)
	}
	return string(out)
}

func TestGuardOnWhatTerraformWrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lab.Must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`variable "image" {}
resource "terraform_data" "pool" {
  for_each         = toset(["it's, blue"])
  triggers_replace = var.image
  lifecycle {
    precondition {
      condition     = var.image != "hunter2-bad"
      error_message = "No ${var.image}."
    }
  }
}`), 0o600))
	pipeline(t, dir, 0, `set -e
		terraform apply -auto-approve -var=image=hunter2-old
		terraform plan -out=tfplan -var=image=hunter2-new -json > events
		terraform show tfplan > text
		terraform show -json tfplan > plan.json
		terraform show -json > state.json
		! terraform plan -out=errored -var=image=hunter2-bad
		terraform show -json errored > errored.json`)

	refusal := pipeline(t, dir, 2, "refit guard < plan.json")
	_, patterns, _ := strings.Cut(refusal, "  --allow-destroy")
	passed := pipeline(t, dir, 0, "refit guard plan.json --allow-destroy"+patterns)

	wantText(t, refusal, `terraform_data.pool["it's, blue"] would be replaced: forced by triggers_replace`)
	wantText(t, passed, "Passed: 1 added, 0 changed, 1 destroyed")
	wantNoText(t, refusal+passed, "hunter2")
	for input, is := range map[string]string{
		"cat tfplan":              "a binary plan",
		"cat text":                "plain text",
		"cat events":              "event stream",
		"cat terraform.tfstate":   "state file",
		"cat state.json":          "given no plan file",
		"cat errored.json":        "planning failed",
		"head -c 900 plan.json":   "truncated",
		"cat plan.json plan.json": "several",
		"true":                    "empty",
	} {
		out := pipeline(t, dir, 2, input+" | refit guard - --allow-destroy '*'")
		wantText(t, out, is)
		wantText(t, out, "terraform show -json tfplan")
		wantNoText(t, out, "hunter2")
	}
	wantText(t, pipeline(t, dir, 2, "refit guard -o json absent.json"), `"error": "open absent.json`)
}

// publicPlans holds other people's plans, which are kept outside the repository.
const publicPlans = "../../../shared/data"

func TestGuardOnPublicPlans(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(filepath.Join(publicPlans, "plans.expected.json"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("the public plans are not in %s", publicPlans)
	}
	var expected map[string]struct {
		Passes bool
		Names  []string
	}
	lab.Must(t, errors.Join(err, json.Unmarshal(data, &expected)))
	dir := filepath.Join(publicPlans, "plans")
	files, err := os.ReadDir(dir)
	if err != nil || len(files) == 0 || len(files) != len(expected) {
		t.Fatalf("%d files, %d expectations: %v", len(files), len(expected), err)
	}
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			code := map[bool]int{true: 0, false: 2}[want.Passes]
			judge := func(dir string) (text, asJSON string) {
				return pipeline(t, dir, code, "refit guard "+name), pipeline(t, dir, code, "refit guard --output json < "+name)
			}
			text, asJSON := judge(dir)

			var result spec.GuardResult
			lab.Must(t, json.Unmarshal([]byte(asJSON), &result))
			wantEqual(t, "passes", result.Passes, want.Passes)
			var named []string
			for _, c := range result.Refused {
				// The expectations list resources only.
				if wantText(t, text, "\n  "+c.Address+" "); !slices.Contains(c.Actions, "invoke") {
					named = append(named, c.Address)
				}
			}
			slices.Sort(want.Names)
			wantEqual(t, "the refused", strings.Join(named, " "), strings.Join(want.Names, " "))

			// Output that stays the same when every value changes can hold none of them.
			blind := t.TempDir()
			lab.Must(t, os.WriteFile(filepath.Join(blind, name), withOtherValues(t, filepath.Join(dir, name)), 0o600))
			blindText, blindJSON := judge(blind)
			wantEqual(t, "the output with other values", blindText+blindJSON, text+asJSON)
		})
	}
}

// withOtherValues returns a plan in which each value of an attribute, variable or output is replaced.
func withOtherValues(t *testing.T, path string) []byte {
	t.Helper()
	holders := []string{"before", "after", "values", "value", "constant_value", "default", "config_values", "importing"}
	var replace func(node any, isValue bool) any
	replace = func(node any, isValue bool) any {
		switch n := node.(type) {
		case map[string]any:
			for key := range n {
				if isValue || !strings.HasSuffix(key, "_sensitive") { // Those are marks, not values.
					n[key] = replace(n[key], isValue || slices.Contains(holders, key))
				}
			}
		case []any:
			for i := range n {
				n[i] = replace(n[i], isValue)
			}
		case string, float64, bool:
			if isValue {
				return "another value"
			}
		}
		return node
	}
	data, err := os.ReadFile(path)
	var plan any
	lab.Must(t, errors.Join(err, json.Unmarshal(data, &plan)))
	data, err = json.Marshal(replace(plan, false))
	lab.Must(t, err)
	return data
}
