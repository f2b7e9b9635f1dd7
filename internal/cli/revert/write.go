package revert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec/specfile"
)

const textTag = "!!str"

// Account says what goes back and what doesn't, in lines that can't steer a terminal.
func (w Way) Account() string {
	r := w.run.Report
	lines := []string{fmt.Sprintf("The way back from run %s, which ended (%s) at %s.", r.RunID, r.Phase, r.EndedAt.UTC().Format(time.RFC3339))}
	if w.run.WentBack() && len(w.Upgrade.Steps) > 0 {
		lines = append(lines, "That run went back itself, so this UNDOES THE WAY BACK. To go on going back, run that run's own file again.")
	}
	section := func(title string, items []string) {
		if len(items) > 0 {
			lines = append(lines, "", title)
		}
		for _, item := range items {
			lines = append(lines, "  - "+text.OneLine(text.Inert(item)))
		}
	}
	section("Goes back:", w.Back)
	section("Can't be taken back:", w.Stays)
	section("Look at these before you run it:", w.Review)
	return strings.Join(lines, "\n")
}

// File is the upgrade file, with the account as its first comment.
func (w Way) File() ([]byte, error) {
	// Encode keeps a user's ${{ from being taken for an expression.
	encoded, err := specfile.Encode(withoutDefaults(w.Upgrade))
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	root, err := readNode(decoder)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	for line := range strings.SplitSeq(w.Account(), "\n") {
		file.WriteString(strings.TrimSpace("# "+strings.Map(commentRune, line)) + "\n")
	}
	encoder := yaml.NewEncoder(&file)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	if _, err := specfile.Decode(file.Bytes()); err != nil {
		return nil, fmt.Errorf("the way back doesn't fit an upgrade file: %w", err)
	}
	return file.Bytes(), nil
}

// commentRune replaces the two that YAML allows nowhere, and that Inert leaves.
func commentRune(r rune) rune {
	if r == 0xFFFE || r == 0xFFFF {
		return '?'
	}
	return r
}

// readNode keeps the order of the fields, which a map would lose.
func readNode(d *json.Decoder) (*yaml.Node, error) {
	token, err := d.Token()
	if err != nil {
		return nil, err
	}
	switch value := token.(type) {
	case string:
		return textNode(value), nil
	case json.Delim:
		return readItems(d, value)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}, nil
}

func readItems(d *json.Decoder, opening json.Delim) (*yaml.Node, error) {
	n, words := &yaml.Node{Kind: yaml.MappingNode}, true
	for d.More() {
		item, err := readNode(d)
		if err != nil {
			return nil, err
		}
		words = words && item.Kind == yaml.ScalarNode && !strings.Contains(item.Value, "\n")
		n.Content = append(n.Content, item)
	}
	if opening == '[' {
		n.Kind = yaml.SequenceNode
		if words && len(n.Content) <= maxNamed {
			n.Style = yaml.FlowStyle
		}
	} else {
		n.Content = withoutChart(n.Content)
	}
	_, err := d.Token()
	return n, err
}

// withoutChart drops the empty chart of a release. Its revision tells it from a user's mapping, which has only text.
func withoutChart(pairs []*yaml.Node) []*yaml.Node {
	chart, isRelease := -1, false
	for i := 0; i < len(pairs); i += 2 {
		switch pairs[i].Value {
		case "chart":
			chart = i
		case "revision":
			isRelease = pairs[i+1].Tag != textTag
		}
	}
	if chart < 0 || !isRelease {
		return pairs
	}
	return slices.Delete(pairs, chart, chart+2)
}

// textNode leaves quoting to the encoder, except where a block would not give the text back, or would steer a terminal.
func textNode(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: textTag, Value: s}
	if spaced := strings.ReplaceAll(s, "\t", " "); text.Inert(spaced) != spaced || strings.TrimLeft(s, " \t\n") != s || strings.HasSuffix(s, "\n\n") || s == "<<" {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
