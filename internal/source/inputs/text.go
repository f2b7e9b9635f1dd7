package inputs

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

// Text is what shows a step's purpose: the step as it is written, its scripts, its local modules, and the names of its files.
func Text(step spec.Step, dir contract.Dir) string {
	step.Validate = spec.Validate{} // checks change nothing
	r := newReader(dir)
	r.step(spec.Upgrade{Steps: []spec.Step{step}}, 0)
	written, _ := json.Marshal(step) // it was decoded from JSON
	return strings.Join(slices.Concat([]string{string(written)}, r.texts, slices.Sorted(maps.Keys(r.groups))), "\n")
}
