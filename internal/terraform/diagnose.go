package terraform

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/refit-project/refit/internal/redact"
	"github.com/refit-project/refit/internal/text"
)

// Of a provisioner's output, Terraform quotes only this many bytes at the end.
const provisionerTail = 8 << 10

// diagnose returns Terraform's own errors from its event stream, or else what
// it wrote to standard error. Source snippets are left out: they carry values.
func diagnose(streamFile string, fallback error, secrets redact.Secrets) string {
	stream, _ := os.ReadFile(streamFile) // without it there is still the fallback
	var found []string
	for line := range bytes.Lines(stream) {
		var event struct {
			Diagnostic struct {
				tfjson.Diagnostic
				Address string `json:"address"`
			} `json:"diagnostic"`
		}
		if json.Unmarshal(line, &event) != nil || event.Diagnostic.Severity != tfjson.DiagnosticSeverityError {
			continue
		}
		d := event.Diagnostic
		message := d.Summary
		if d.Address != "" {
			message = d.Address + ": " + message
		}
		if d.Range != nil {
			message += fmt.Sprintf(" (%s line %d)", d.Range.Filename, d.Range.Start.Line)
		}
		found = append(found, strings.TrimSpace(secrets.Hide(message)+"\n"+hideDetail(d.Detail, secrets)))
	}
	if len(found) == 0 {
		return strings.TrimSpace(secrets.Hide(fallback.Error()))
	}
	return strings.Join(text.Cap(found, 3), "\n")
}

func hideDetail(detail string, secrets redact.Secrets) string {
	const lead = ". Output: "
	if command, output, _ := strings.Cut(detail, lead); len(output) >= provisionerTail {
		return secrets.Hide(command) + lead + secrets.HideCut(output)
	}
	return secrets.Hide(detail)
}
