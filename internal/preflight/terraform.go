package preflight

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/terraform"
	"github.com/refit-project/refit/spec"
)

func (c *checker) terraformStep(step spec.Step) string {
	object := "step " + step.Name
	dir := c.Dir.Path(step.Terraform.Dir)
	if c.folder(missingModule, object, dir) && !hasModule(dir) {
		c.report(missingModule, object, "Correct the path. "+c.pathHint(), "%s has no .tf files.", dir)
	}
	for _, path := range append(terraform.AutoVarFiles(dir), c.Dir.Paths(step.Terraform.VarFiles)...) {
		if err := terraform.CheckVarFile(path); err != nil {
			c.report(badVarFile, object, "Mend the file, or its path. "+c.pathHint(), "A var file can't be read: %v", err)
		}
	}
	if _, err := exec.LookPath(terraform.Binary); err != nil {
		c.report(missingProgram, object, "Install Terraform where the worker runs.", "%s is not on PATH.", terraform.Binary)
	}
	if workspace := os.Getenv("TF_WORKSPACE"); workspace != "" {
		c.report(workspaceSet, object, "Unset it, and run terraform workspace select in the folder.",
			"TF_WORKSPACE is set to %q, but doesn't reach Terraform, which would use another workspace.", workspace)
	}
	c.applyFromInside(object)
	return "plan " + step.Terraform.Dir + ", guard the plan and apply it (the plan is made during the run)"
}

func hasModule(dir string) bool {
	entries, _ := os.ReadDir(dir) // a folder that can't be read has none that Terraform could use
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return strings.HasSuffix(e.Name(), ".tf") || strings.HasSuffix(e.Name(), ".tf.json")
	})
}
