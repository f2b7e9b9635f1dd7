package terraform

import (
	"encoding/json"
	"io"
	"regexp"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
)

// bracket starts where a message has a value, such as a resource's ID. Only the time that has passed is kept of it.
var (
	bracket = regexp.MustCompile(`(?s) ?\[.*`)
	elapsed = regexp.MustCompile(`\w+ elapsed\]$`)
)

// narrator words Terraform's events for refit logs. It tells only kinds that it knows, so outputs and a plan's values stay out.
type narrator struct {
	to      io.Writer
	secrets redact.Secrets
	// speaker is the resource whose provisioner printed the last line.
	speaker string
}

func (n *narrator) tell(line []byte) {
	if n.to == nil {
		return
	}
	if words := n.word(line); words != "" {
		_, _ = io.WriteString(n.to, words+"\n")
	}
}

func (n *narrator) word(line []byte) string {
	var e event
	var said struct {
		Message string `json:"@message"`
		Hook    struct {
			Output string `json:"output"`
		} `json:"hook"`
	}
	if json.Unmarshal(line, &e) != nil || json.Unmarshal(line, &said) != nil {
		return ""
	}
	address := e.Hook.Resource.Address
	if e.Type == "provision_progress" {
		return n.provisioner(address, said.Hook.Output)
	}
	switch e.Type {
	case "version", "change_summary", "planned_change", "resource_drift":
	case "refresh_start", "apply_start", "apply_progress", "apply_complete", "apply_errored", "provision_start", "provision_errored":
		// An address may have brackets of its own.
		rest := strings.TrimPrefix(said.Message, address)
		said.Message = address + bracket.ReplaceAllString(rest, "")
		if took := elapsed.FindString(rest); took != "" && e.Type == "apply_progress" {
			said.Message += " [" + took
		}
	case "diagnostic":
		said.Message = "Warning: " + e.Diagnostic.Summary
		if e.Diagnostic.Severity == tfjson.DiagnosticSeverityError {
			said.Message = "Error: " + diagnose([]diagnostic{e.Diagnostic}, "", n.secrets).message
		}
	case eventLocked:
		said.Message = Progress{Lock: e.Lock}.String()
	default:
		return ""
	}
	n.speaker = ""
	return said.Message
}

// provisioner names the resource once. A name on each line would keep a secret of several lines from being found.
func (n *narrator) provisioner(address, output string) string {
	if strings.HasPrefix(output, "Executing: [") { // the command, with the plan's values filled in
		return ""
	}
	if n.speaker == address {
		return text.Indent(output)
	}
	n.speaker = address
	return address + " prints:\n" + text.Indent(output)
}
