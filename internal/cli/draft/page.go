package draft

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/refit-project/refit/internal/base/text"
)

const (
	// fillIn is the value that package spec refuses.
	fillIn = "FILL_IN"
	width  = 110
)

// Place is a line of the file that its reader must fill in.
type Place struct {
	Line int    `json:"line"`
	Hint string `json:"hint"`
}

// page is YAML that is being written. Text from the cluster enters it only through scalar, comment and hints.
type page struct {
	lines  []string
	places []Place
	// indent comes before each new line.
	indent string
}

func (p *page) add(lines ...string) {
	for _, line := range lines {
		p.lines = append(p.lines, p.indent+line)
	}
}

// ask adds a line whose %s is left to the reader.
func (p *page) ask(line, hint string) {
	hint = printable(hint)
	p.add(strings.Replace(line, "%s", fillIn, 1) + "  # " + hint)
	p.places = append(p.places, Place{len(p.lines), hint})
}

func (p *page) comment(indent int, format string, args ...any) {
	start := strings.Repeat(" ", indent) + "#"
	line := start
	for word := range strings.FieldsSeq(printable(fmt.Sprintf(format, args...))) {
		if line != start && len(p.indent)+len(line)+1+len(word) > width {
			p.add(line)
			line = start
		}
		line += " " + word
	}
	p.add(line)
}

// printable leaves nothing that could end a comment, or steer a terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text.Clip(s, 600))
}

var (
	plain    = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)
	reserved = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// scalar writes s so that it decodes as s. YAML has all of Go's escapes.
func scalar(s string) string {
	if plain.MatchString(s) && !reserved.MatchString(s) {
		return s
	}
	return strconv.Quote(strings.ReplaceAll(s, "${{", "$${{"))
}
