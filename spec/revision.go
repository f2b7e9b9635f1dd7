package spec

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// Revision is stamped on each node that a roll finishes, and a node with any other is
// rolled again. At most one field is set. In JSON, Text is a plain string.
type Revision struct {
	Text string
	// TerraformOutput names an output of the Terraform steps before the roll.
	TerraformOutput string
}

type revisionOutput struct {
	TerraformOutput string `json:"terraformOutput"`
}

// MarshalJSON writes a string or an object.
func (r Revision) MarshalJSON() ([]byte, error) {
	if r.TerraformOutput == "" {
		return json.Marshal(r.Text)
	}
	return json.Marshal(revisionOutput{r.TerraformOutput})
}

// UnmarshalJSON reads a string or an object.
func (r *Revision) UnmarshalJSON(data []byte) error {
	*r = Revision{}
	if json.Unmarshal(data, &r.Text) == nil {
		return nil
	}
	var from revisionOutput
	err := json.Unmarshal(data, &from)
	r.TerraformOutput = from.TerraformOutput
	return err
}

func (d *decoder) bindRevision(n *node, target *Revision, path string, in scope) {
	if n.kind != mapNode {
		target.Text, _ = d.scalar(n, path, in)
		return
	}
	var from revisionOutput
	d.bindStruct(n, reflect.ValueOf(&from).Elem(), path, in)
	if target.TerraformOutput = from.TerraformOutput; !simpleName.MatchString(from.TerraformOutput) {
		d.invalid(path+".terraformOutput", "found %s; write the name of an output of the root module", quote(from.TerraformOutput))
	}
}

func (d *decoder) validateRevision(u Upgrade) {
	roll := slices.IndexFunc(u.Steps, func(s Step) bool { return s.Nodes != nil })
	switch r := u.Revision; {
	case r == Revision{}:
	case len(r.Text) > maxRevisionBytes || strings.ContainsFunc(r.Text, unicode.IsControl):
		d.invalid("revision", "%s is not a valid revision; use one line of at most %d bytes", quote(r.Text), maxRevisionBytes)
	case roll < 0:
		d.invalid("revision", "is only for nodes steps, and there is none; remove it")
	case r.TerraformOutput != "" && !slices.ContainsFunc(u.Steps[:roll], func(s Step) bool { return s.Terraform != nil }):
		d.invalid("revision", "names a Terraform output, but no terraform step comes before steps[%d]; add one, or write the revision as text", roll)
	}
}
