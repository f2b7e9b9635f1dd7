package specfile

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/refit-project/refit/internal/base/secretscan"
	"github.com/refit-project/refit/spec"
)

// objectToSecrets never quotes a value.
func (d *decoder) objectToSecrets(u spec.Upgrade, finder *secretscan.Finder) {
	document, _ := json.Marshal(u) // a valid upgrade always marshals
	for _, found := range finder.Find(document) {
		path := ""
		for _, step := range found.Path {
			if step.Key == nil {
				path = item(path, step.Index)
			} else {
				path = child(path, *step.Key)
			}
		}
		d.invalid(path, "holds %s, which would land in Temporal's history; %s", found.What, d.safeWay(path))
	}
}

// safeWay says how the field can do without the secret.
func (d *decoder) safeWay(path string) string {
	field := fieldOf(path)
	// What ssh and job run gets nothing of the worker's environment unless it is named.
	action := parent(path)
	if strings.HasSuffix(field, ".env") {
		action = parent(action)
	}
	for _, kind := range []string{"ssh", "job"} {
		if _, beside := d.lines[child(action, kind)]; beside || strings.Contains(field, "."+kind+".") {
			return "set it as a variable in the worker's environment, and name the variable in " + kind + ".passEnv"
		}
	}
	if _, beside := d.lines[child(action, "systemUpgrade")]; beside {
		return "put it in a Secret, and refer to that in the file of Plans"
	}
	const anywhere = "keep it on the worker, in a file or in the environment"
	if _, inherits := d.lines[child(action, "exec")]; !inherits && strings.HasSuffix(field, ".env") {
		return anywhere
	}
	return cmp.Or(safeWays[field[strings.LastIndex(field, ".")+1:]], anywhere)
}

var safeWays = map[string]string{
	"values":        "move it to a file on the worker, and name that in valuesFiles",
	"vars":          "move it to a file on the worker, and name that in varFiles, or set TF_VAR_NAME in the worker's environment",
	"backendConfig": "move it to a file on the worker, and list that file's path in backendConfig",
	"env":           "set it in the worker's environment, which the command inherits",
	"exec":          "set it in the worker's environment, and have a script read it from there",
}
