package guard

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	showPlan      = "terraform show -json tfplan > plan.json"
	planAndShow   = "terraform plan -out=tfplan && " + showPlan
	preview       = "pulumi preview --json --show-replacement-steps > plan.json"
	makeTerraform = "Make a plan with:\n  " + planAndShow
	makePulumi    = "Make a preview with:\n  " + preview
	makeEither    = "Make a plan with one of:\n  " + planAndShow + "\n  " + preview

	lookAhead = 64 << 10
)

// scan passes on each change of the one plan or preview in r. An error says what
// r holds instead, and quotes none of it.
func scan(r io.Reader, found func(Change)) error {
	input := bufio.NewReaderSize(transform.NewReader(limitPlan(r, maxPlanBytes), unicode.BOMOverride(transform.Nop)), lookAhead)
	start, err := skipWrapper(input)
	if err != nil {
		return err
	}
	if !bytes.HasPrefix(start, []byte("{")) {
		return notAnObject(start)
	}

	s := newStream(input)
	terraform, pulumi := &terraformPlan{stream: s, found: found}, &pulumiPreview{stream: s, found: found}
	var has members
	s.object(has.watch(terraform.fields(), pulumi.fields(), telltales(s)))
	if s.decoder.StackDepth() >= maxNesting {
		return errDeep
	}
	if err := cmp.Or(has.otherDocument(), unreadable(s.broken)); err != nil {
		return err
	}

	rest, err := skipWrapper(bufio.NewReader(io.MultiReader(bytes.NewReader(s.decoder.UnreadBuffer()), input)))
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(rest, []byte("{")):
		return errors.New("it holds several JSON documents, as after >> or terragrunt run --all. Judge each plan by itself. " + makeEither)
	case len(rest) > 0:
		return errors.New("it has other text after the JSON. Keep standard error and logs out of the file. " + makeEither)
	case has.any("planned_values", "resource_changes"):
		return terraform.finish()
	case has.any("format_version") && !has.any("valid", "provider_schemas"):
		return errors.New("it is a Terraform state, which terraform show -json prints when it is given no plan file. " + makeTerraform)
	case has.any("changeSummary", "diagnostics", "steps") && !has.any("format_version", "apiVersion"):
		return pulumi.finish()
	}
	return errors.New("it is JSON, but neither a Terraform plan nor a Pulumi preview. " + makeEither)
}

// skipWrapper passes white space, and the lines that the setup-terraform action's
// wrapper writes around a command's output. It returns the start of what follows.
func skipWrapper(input *bufio.Reader) ([]byte, error) {
	for {
		next, err := input.Peek(len("[command]"))
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, unreadable(err)
		case len(bytes.TrimLeft(next, " \t\r\n")) < len(next):
			_, _ = input.Discard(1) // It is in the buffer.
		case bytes.HasPrefix(next, []byte("[command]")), bytes.HasPrefix(next, []byte("::")):
			// One of these lines repeats the whole plan.
			for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
				_, err = input.ReadSlice('\n')
			}
		default:
			next, _ = input.Peek(input.Size()) // A failing reader fails again.
			return next, nil
		}
	}
}

var (
	terraformText = regexp.MustCompile(`will perform the following|used the selected providers|Refreshing state|No changes\.|\d+ to add, `)
	pulumiText    = regexp.MustCompile(`Previewing (update|destroy)`)
)

func notAnObject(start []byte) error {
	switch {
	case len(start) == 0:
		return errors.New("it is empty, so the command that should have written it probably failed. " + makeEither)
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return errors.New("it is a binary plan file, or another zip archive. In the module's folder, convert a plan with:\n  " + showPlan)
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return errors.New("it is compressed. Unpack it with:\n  gunzip -c FILE | refit guard")
	case bytes.Contains(start, []byte(`{"format_version"`)):
		return errors.New("it has other text before the JSON, or around it. Keep standard error and logs out of the file. " + makeTerraform)
	case terraformText.Match(start):
		return errors.New("it is a plan as plain text, for people to read. " + makeTerraform)
	case pulumiText.Match(start):
		return errors.New("it is a Pulumi preview as plain text, for people to read. " + makePulumi)
	}
	return errors.New("it is not a JSON object. " + makeEither)
}

func unreadable(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errLargePlan):
		return errLargePlan
	case errors.Is(err, errLongString):
		return errLongString
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is truncated: the JSON stops before its end. " + makeEither)
	case isSyntax:
		return fmt.Errorf("it is not valid JSON at byte %d. Save it as its tool wrote it, in UTF-8 or with a byte order mark. %s", syntax.ByteOffset, makeEither)
	}
	return fmt.Errorf("it can't be read: %w", err)
}

// members are the known top-level names that a document has.
type members []string

func (m *members) any(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(*m, name) })
}

// watch joins sets of fields, and records each name as it is read.
func (m *members) watch(sets ...fields) fields {
	all := fields{}
	for _, set := range sets {
		for name, read := range set {
			all[name] = func() {
				*m = append(*m, name)
				read()
			}
		}
	}
	return all
}

// otherDocuments are the files that get mistaken for a plan, each with top-level names that no plan has.
var otherDocuments = []struct {
	names []string
	is    string
}{
	{[]string{"lineage"}, "a Terraform state file. " + makeTerraform},
	{[]string{"@level", "@message"}, "the event stream of terraform plan -json or apply -json, which is a log. " + makeTerraform},
	{[]string{"encrypted_data"}, "encrypted by OpenTofu. In the module's folder, convert a plan with:\n  tofu show -json tfplan > plan.json"},
	{[]string{"deployment", "checkpoint"}, "a Pulumi state. " + makePulumi},
	{[]string{"resourcePlans"}, "an update plan from pulumi preview --save-plan. " + makePulumi},
	{[]string{"sequence"}, "a Pulumi event stream. Unset PULUMI_ENABLE_STREAMING_JSON_PREVIEW. " + makePulumi},
}

func (m *members) otherDocument() error {
	for _, document := range otherDocuments {
		if m.any(document.names...) {
			return errors.New("it is " + document.is)
		}
	}
	return nil
}

// telltales are the members that matter only by being there.
func telltales(s *stream) fields {
	all := fields{"planned_values": s.skip, "valid": s.skip, "provider_schemas": s.skip, "apiVersion": s.skip}
	for _, document := range otherDocuments {
		for _, name := range document.names {
			all[name] = s.skip
		}
	}
	return all
}
