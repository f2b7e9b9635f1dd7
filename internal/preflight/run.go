package preflight

import (
	"github.com/refit-project/refit/internal/action"
	"github.com/refit-project/refit/spec"
)

func (c *checker) runStep(step spec.Step) string {
	c.program(step, "command", step.Run.Exec[0])
	summary := "run " + step.Run.Exec[0]
	if undo := step.Run.Undo; undo != nil {
		c.program(step, "undo", undo.Exec[0])
		summary += ", and " + undo.Exec[0] + " unless the upgrade succeeds"
	}
	return summary
}

func (c *checker) program(step spec.Step, role, name string) {
	if _, err := action.Program(c.Dir, name); err != nil {
		c.report(missingProgram, "step "+step.Name, "Install it, make it executable, or correct its path. "+c.pathHint(), "The %s can't be run: %v", role, err)
	}
}
