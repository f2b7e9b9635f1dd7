package terraform

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// ValueFiles lists the files from which a located step takes values, which may be secret.
func ValueFiles(t spec.Terraform) []string {
	backend := slices.DeleteFunc(slices.Clone(t.BackendConfig), func(setting string) bool { return strings.Contains(setting, "=") })
	return slices.Concat(AutoVarFiles(t.Dir), t.VarFiles, backend)
}

// AutoVarFiles lists the var files that Terraform loads from a root module unasked.
func AutoVarFiles(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // Terraform can load nothing from there either
	for _, e := range entries {
		if name := strings.TrimSuffix(e.Name(), ".json"); name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars") {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

// CheckVarFile reads one var file.
func CheckVarFile(path string) error {
	_, err := readVarFile(path)
	return err
}

// AddVarFile adds the values in a var file to known.
func AddVarFile(known redact.Secrets, path string) {
	variables, _ := readVarFile(path) // Terraform takes no value from a file that it can't parse
	for name, variable := range variables {
		addValue(known, "var."+name, variable.Expr)
	}
}

// AddVariables adds what is inside the lists and objects that TF_VAR_ variables hold.
func AddVariables(known redact.Secrets, environ []string) {
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "TF_VAR_") {
			if expression, problems := hclsyntax.ParseExpression([]byte(value), name, hcl.InitialPos); !problems.HasErrors() {
				addValue(known, "$"+name, expression)
			}
		}
	}
}

func readVarFile(path string) (hcl.Attributes, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parse := hclparse.NewParser().ParseHCL
	if strings.HasSuffix(path, ".json") {
		parse = hclparse.NewParser().ParseJSON
	}
	var variables hcl.Attributes
	file, problems := parse(data, path)
	if !problems.HasErrors() {
		variables, problems = file.Body.JustAttributes()
	}
	for _, p := range problems {
		// The parser's message can quote the file, which may hold secrets.
		if p.Severity == hcl.DiagError && p.Subject != nil {
			return variables, fmt.Errorf("%s is not a list of variables and their values: line %d", path, p.Subject.Start.Line)
		}
	}
	return variables, nil
}

func addValue(known redact.Secrets, name string, expression hcl.Expression) {
	value, _ := expression.Value(nil) // what can't be evaluated comes back as unknown
	for path, part := range cty.DeepValues(value) {
		switch {
		case !part.IsKnown() || part.IsNull():
		case part.Type() == cty.String:
			known.AddAt(name, name+keysOf(path), part.AsString())
		case part.Type() == cty.Number:
			known.AddAt(name, name+keysOf(path), part.AsBigFloat().Text('f', -1))
		}
	}
}

// keysOf is such as ".db.password". It tells a secret from a setting, and is not shown.
func keysOf(path cty.Path) (keys string) {
	for _, step := range path {
		if attribute, ok := step.(cty.GetAttrStep); ok {
			keys += "." + attribute.Name
		}
	}
	return keys
}

// varFiles ends with one for Vars. In a file, values stay off the command line and are never read as HCL.
func (s *session) varFiles() ([]string, error) {
	if len(s.Spec.Vars) == 0 {
		return s.Spec.VarFiles, nil
	}
	path := filepath.Join(s.scratch, "refit.tfvars.json")
	data, err := json.Marshal(s.Spec.Vars)
	if err = errors.Join(err, os.WriteFile(path, data, 0o600)); err != nil {
		return nil, fmt.Errorf("writing the variables: %w", err)
	}
	return append(slices.Clone(s.Spec.VarFiles), path), nil
}

// checkVars is needed since Terraform only warns of an unknown name in a file, and then plans without the value.
func (s *session) checkVars(plan *tfjson.Plan) error {
	unknown := slices.DeleteFunc(slices.Collect(maps.Keys(s.Spec.Vars)), func(name string) bool {
		return plan.Config != nil && plan.Config.RootModule != nil && plan.Config.RootModule.Variables[name] != nil
	})
	if len(unknown) > 0 {
		return fmt.Errorf("vars sets %s, which the module doesn't declare. Correct the name, or declare the variable", text.List(unknown, 5))
	}
	return nil
}
