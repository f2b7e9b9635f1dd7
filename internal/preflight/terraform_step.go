package preflight

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/terraform"
	"github.com/refit-project/refit/internal/terraform/tfconfig"
	"github.com/refit-project/refit/spec"
)

func (c *checker) terraformStep(ctx context.Context, step spec.Step) string {
	c.apply(ctx, onTerraformStep, target{step: step})
	return "plan " + step.Terraform.Dir + ", guard the plan and apply it"
}

func (c *checker) moduleFiles(_ context.Context, on target) {
	object, t := on.stepObject(), terraform.Locate(*on.step.Terraform, c.Dir)
	if c.folder(spec.FindingTerraformDirMissing, object, t.Dir) && !hasModule(t.Dir) {
		c.report(spec.FindingTerraformDirMissing, object, "Correct the path. "+c.pathHint(), "%s has no .tf files, and no terragrunt.hcl.", t.Dir)
	}
	for _, path := range terraform.ValueFiles(t) {
		if err := terraform.CheckVarFile(path); err != nil {
			c.report(spec.FindingTerraformVarFileUnusable, object, "Mend the file, or its path. "+c.pathHint(), "A var file can't be read: %v", err)
		}
	}
}

func (c *checker) terraformSettings(_ context.Context, on target) {
	object, t := on.stepObject(), terraform.Locate(*on.step.Terraform, c.Dir)
	if _, err := exec.LookPath(string(t.Binary)); err != nil {
		c.report(spec.FindingProgramMissing, object, "Install it where the worker runs, or set binary.", "%s is not on PATH.", t.Binary)
	}
	for _, conflict := range terraform.Conflicts(t, os.Getenv) {
		id := spec.FindingTerraformSettingIgnored
		if conflict.Variable == terraform.WorkspaceVariable {
			id = spec.FindingTerraformWorkspaceIgnored
		}
		c.report(id, object, conflict.Remedy, "%s", conflict.Cause)
	}
}

func (c *checker) unsavedState(ctx context.Context, on target) {
	object, t := on.stepObject(), terraform.Locate(*on.step.Terraform, c.Dir)
	if t.Binary == spec.BinaryTerragrunt { // it is asked for its cache, and may read its dependencies for that
		defer c.awaitTerraformTurn()()
	}
	if path := terraform.Unsaved(ctx, t); path != "" {
		c.report(spec.FindingTerraformStateUnsaved, object, "Upload it with terraform state push, and then move the file away.",
			"An earlier apply could not save its state, and left it in %s.", path)
	}
}

// inheritedBackend keeps a step from using the backend for which someone happened to run init last.
func (c *checker) inheritedBackend(_ context.Context, on target) {
	object, t := on.stepObject(), terraform.Locate(*on.step.Terraform, c.Dir)
	switch last := terraform.LastInit(t); {
	case len(last.Overridden) > 0:
		c.report(spec.FindingTerraformBackendUnclear, object, fmt.Sprintf("Set the step's backendConfig to what is meant. If the module's own settings are, run %s init -reconfigure there.", t.Binary),
			"It has no backendConfig, and the last init in %s gave the backend another %s than the module does.", t.Dir, text.List(last.Overridden, 5))
	case len(last.Files) > 0:
		c.report(spec.FindingTerraformBackendUnclear, object, "Name the right file in the step's backendConfig. "+c.pathHint(),
			"It has no backendConfig, so it would use the backend of the last init in %s. That folder has settings for several: %s.", t.Dir, text.List(last.Files, 10))
	case len(last.Unexplained) > 0:
		c.report(spec.FindingTerraformBackendUnclear, object, "Give the step's backendConfig what you pass to init as -backend-config.",
			"It has no backendConfig, so it would use whichever state the last init in %s chose, by its %s.", t.Dir, text.List(last.Unexplained, 5))
	}
}

func hasModule(dir string) bool {
	entries, _ := os.ReadDir(dir) // a folder that can't be read has none that Terraform could use
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		name := strings.TrimSuffix(e.Name(), ".json")
		return strings.HasSuffix(name, ".tf") || strings.HasSuffix(name, ".tofu") || name == "terragrunt.hcl"
	})
}

// moduleInSource checks a Terraform step against the repository that it comes from.
func (c *checker) moduleInSource(_ context.Context, t target) {
	step := t.step
	module := tfconfig.Module{Dir: c.Dir.Path(step.Terraform.Dir), Binary: string(step.Terraform.Binary)}
	if info, err := os.Stat(module.Dir); err != nil || !info.IsDir() {
		return // which is reported as such
	}
	c.overriddenVars(step, module)
	if c.Source.Git == "" {
		return
	}
	switch object := "step " + step.Name; module.Backend() {
	case tfconfig.Local:
		c.stateInCheckout(step)
	case tfconfig.Unknown:
		c.report(spec.FindingTerraformBackendUnknown, object, "Make sure that it has one.",
			"No remote backend was found for %s. Without one, each run starts from an empty state and creates everything again.", step.Terraform.Dir)
	case tfconfig.Remote:
	}
	for _, path := range c.UnsavedStates {
		c.report(spec.FindingTerraformStateInOldCheckout, "source.git", "Compare it with the backend's, push it with terraform state push if it is newer, and then remove the file.",
			"An earlier run could not save its state, which is in %s on the worker. The backend may lack what that run created.", path)
	}
}

func (c *checker) stateInCheckout(step spec.Step) {
	c.report(spec.FindingTerraformStateLocal, "step "+step.Name, "Give the module a remote backend and move its state there, or use source.dir without source.git.",
		"%s has no remote backend. Each run has a new checkout, so it would start from an empty state and create everything again.", step.Terraform.Dir)
}

func (c *checker) overriddenVars(step spec.Step, module tfconfig.Module) {
	t := step.Terraform
	later := c.Upgrade.Steps[c.stepIndex(step.Name)+1:]
	for _, o := range module.Overrides(t.Vars, terraform.AutoVarFiles(module.Dir), c.Dir.Paths(t.VarFiles)) {
		// A hop's value is not meant to last.
		if step.Version != "" && slices.ContainsFunc(later, func(s spec.Step) bool {
			return s.Version != step.Version && s.Terraform != nil && s.Terraform.Dir == t.Dir && s.Terraform.Vars[o.Variable] != nil
		}) {
			continue
		}
		file, err := filepath.Rel(string(c.Dir), o.File)
		if err != nil || slices.Contains(t.VarFiles, o.File) {
			file = o.File
		}
		c.report(spec.FindingTerraformVarOverridden, "step "+step.Name, "Put the new value in that file too.",
			"vars gives %s another value than %s does, so the next plain apply would revert it.", o.Variable, file)
	}
}
