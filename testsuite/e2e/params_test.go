package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/refit-project/refit/spec"
)

// awkward would run, expand or render somewhere if it were taken for anything but text.
// Whatever is made of it has "trap" in it.
const awkward = `it's "quoted", a=b \ $(touch trap) ` + "`touch trap`" + ` ${upper("trap")} %{ if true } {{ fail "trap" }} $HOME
# trap
| trap | *trap* **trap** ~~trap~~ [trap](http://127.0.0.1/trap) ![trap](/trap.png) <img src=/trap.png> <b>trap</b> http://127.0.0.1/trap
` + "```\n- _trap_ &amp; the end"

func TestParamsStayText(t *testing.T) {
	s := newScene(t)
	s.serve()
	s.write("keep.sh", "#!/bin/sh\nprintf %s \"$1\" >argument; printf %s \"$NOTE\" >variable\n")
	s.write("text/main.tf", `variable "note" { type = string }
output "got" { value = var.note }`)
	s.write("charts/text/Chart.yaml", "{apiVersion: v2, name: text, version: 1.0.0}")
	s.write("charts/text/templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: text}\ndata: {{ toJson .Values }}\n")
	s.install("text")
	const note = `"${{ params.note }}"`
	file := s.upgradeWith("params: {note: none}",
		"run: {exec: [./keep.sh, "+note+"], env: {NOTE: "+note+"}}",
		"terraform: {dir: text, vars: {note: "+note+"}}",
		helmStep(release("text", "values: {note: "+note+"}")),
		"approval: {message: "+note+"}",
		`run: {exec: [sh, -c, 'printf %s "$0"; exit 1', `+note+"]}")

	s.refit(2, "run", file, "--set", "note=${{ version }}").wantOutput("params.note", "give plain text")
	question := decode[spec.Status](s.refit(3, "run", file, "--set", "note="+awkward, "--until", "waiting", "--output", "json")).Question

	var state struct {
		Outputs struct{ Got struct{ Value string } }
	}
	s.must(json.Unmarshal([]byte(s.read("text/terraform.tfstate")), &state))
	wantEqual(t, "the argument", s.read("argument"), awkward)
	wantEqual(t, "the variable", s.read("variable"), awkward)
	wantEqual(t, "Terraform's variable", state.Outputs.Got.Value, awkward)
	wantEqual(t, "Helm's value", s.tool("kubectl", "get", "configmap", "text", "--namespace", platform, "--output=jsonpath={.data.note}"), awkward)
	wantEqual(t, "the question", question.Text, awkward)

	lines := strings.Split(awkward, "\n")
	b := s.browse()
	staysText := func() {
		t.Helper()
		b.openRun(s.workflowID(), "user-metadata")
		b.awaitText(lines...)
		wantEqual(t, "the elements that the Web UI made of it", b.elementsWith("trap"), nil)

		wantText(t, s.refit(0, "report", s.name).stdout(), lines...)
		var page strings.Builder
		renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
		s.must(renderer.Convert([]byte(s.refit(0, "report", s.name, "--output", "markdown").stdout()), &page))
		b.show(page.String())
		b.awaitText(lines...)
		wantEqual(t, "the elements that the Markdown report made of it", b.elementsWith("trap"), nil)
	}
	staysText()

	// Now it is in a step's summary, a decision and a failure too.
	s.refit(0, "approve", s.name, "--id", question.ID, "--reason", awkward)
	temporalCLI{s, s.workflowID()}.start("result").wantSettled(1)
	staysText()
	report := decode[struct{ Decisions [1]spec.Decision }](s.refit(0, "report", s.name, "--output", "json"))
	wantEqual(t, "the reason in the JSON report", report.Decisions[0].Reason, awkward)
	b.openRun(s.workflowID(), "timeline")
	b.awaitText("ended with exit status 1")
	wantEqual(t, "the elements that the run's page made of it", b.elementsWith("trap"), nil)
}
