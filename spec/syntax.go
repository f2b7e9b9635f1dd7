package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	yamlError     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line ([0-9]+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	tabIndent     = regexp.MustCompile(`^[ -]*\t`)
	bareOpening   = regexp.MustCompile(`[\[{,][^"']*\$\{\{`)
	jsonStart     = regexp.MustCompile(`^\s*\{\s*"`)
)

// syntaxProblem explains why the YAML parser gave up. The parser has no typed
// errors, and the line that it names may be a little off.
func syntaxProblem(source []byte, err error) problem {
	var syntax *json.SyntaxError
	if jsonStart.Match(source) && errors.As(json.Unmarshal(source, new(json.RawMessage)), &syntax) {
		line := 1 + bytes.Count(source[:max(syntax.Offset-1, 0)], []byte("\n"))
		return problem{line: line, message: "not valid JSON: " + syntax.Error() + "; check the commas, quotes and brackets"}
	}

	m := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	line, cause := max(line, 1), m[2]
	lines := strings.Split(string(source), "\n")
	if anchor := unknownAnchor.FindStringSubmatch(cause); anchor != nil {
		before, _, _ := bytes.Cut(source, []byte("*"+anchor[1]))
		return problem{line: 1 + bytes.Count(before, []byte("\n")), message: quote("*"+anchor[1]) + " refers to no anchor; define the anchor above it, or put text that starts with * in quotes"}
	}
	for i := max(line-3, 0); i < len(lines) && (i <= line || strings.Contains(cause, "tab character")); i++ {
		switch {
		case tabIndent.MatchString(lines[i]):
			return problem{line: i + 1, message: "a tab is used to indent, which YAML doesn't allow; use spaces"}
		case strings.HasPrefix(lines[i], "```"):
			return problem{line: i + 1, message: "a Markdown fence is not part of the file; remove the ``` lines"}
		case strings.HasPrefix(strings.TrimSpace(lines[i]), "//"):
			return problem{line: i + 1, message: "neither JSON nor YAML has // comments; remove the line"}
		case strings.ContainsRune(lines[i], '\u00a0'):
			return problem{line: i + 1, message: "the line has a no-break space, as text pasted from a web page may; use a plain space"}
		case strings.Contains(cause, "expected ','") && bareOpening.MatchString(lines[i]):
			return problem{line: i + 1, message: `not valid YAML: ` + cause + `; inside [ ] or { }, put an expression in quotes: "${{ version }}"`}
		}
	}
	return problem{line: line, message: "not valid YAML: " + cause + "; check the indentation, quotes and brackets from this line on"}
}
