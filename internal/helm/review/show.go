package review

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/refit-project/refit/internal/base/secretscan"
	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const (
	// maxText is the size of a value that is still searched and compared. A larger one shows only its size.
	maxText = 256 << 10
	// maxValue is what is shown of one line, and maxLines of one text.
	maxValue = 400
	maxLines = 200
	// A longer list has a line for each item.
	maxFlowList  = 80
	contextLines = 2
)

// side is a value before or after. Raw has its lines for comparing, and shown has the same with secrets hidden.
type side struct {
	raw, shown []string
	// whole is the value on one line. It is empty if that takes several.
	whole string
}

// show hides a difference's secrets. Again is the field in a second render, or nil if that agrees.
func (s *Secrets) show(o *unstructured.Unstructured, d difference, again any) spec.FieldChange {
	change := spec.FieldChange{Path: text.Clip(s.hideLine("version", d.path), maxValue)}
	before, after := s.sideOf(o, d.place, d.old), s.sideOf(o, d.place, d.new)
	if again != nil && !hideRandom(s.sideOf(o, d.place, again), &before, &after) {
		change.Random = true
		return change
	}
	if before.whole == "" && d.old != nil || after.whole == "" && d.new != nil {
		change.Lines = changedLines(before, after)
		return change
	}
	// What was secret in this place before, or is now, is so on the other side too.
	switch wasSecret, isSecret := placeholder.MatchString(before.whole), placeholder.MatchString(after.whole); {
	case wasSecret && !isSecret && len(after.raw) > 0 && after.raw[0] != "":
		after.whole = hidden
	case isSecret && !wasSecret && len(before.raw) > 0 && before.raw[0] != "":
		before.whole = hidden
	}
	change.Old, change.New = clipPair(before.whole, after.whole)
	return change
}

func (s *Secrets) sideOf(o *unstructured.Unstructured, at place, value any) (v side) {
	items, isList := itemsOf(value)
	whole := strings.Join(items, "\n")
	instead := func(shown string) side { return side{raw: []string{whole}, shown: []string{shown}, whole: shown} }
	if described, ok := value.(summary); ok {
		return instead(string(described))
	}
	switch {
	case value == nil:
		return side{}
	case isSecretData(o, at):
		return instead(hidden)
	case len(whole) > maxText:
		return instead("(" + text.Bytes(int64(len(whole))) + ", too large to show)")
	}
	for i, item := range items {
		lines := splitLines(item)
		shown := s.hideLines(lastOf(at.names), lines)
		// The names in a CRD are those of a schema.
		if item != "{}" && !isCRD(o) && secretscan.Suspect(namesOfItem(at.names, items, i), item) && !placeholder.MatchString(shown[0]) {
			lines, shown = []string{item}, []string{hidden}
		}
		v.raw, v.shown = append(v.raw, lines...), append(v.shown, shown...)
	}
	_, isText := value.(string)
	switch flow := "[" + strings.Join(each(v.shown, quoteInList), ", ") + "]"; {
	case isList && len(v.shown) == len(items) && len(flow) <= maxFlowList:
		v.whole = flow
	case isList || len(v.shown) > 1:
	case isText:
		v.whole = quoteIfUnclear(v.shown[0])
	default:
		v.whole = v.shown[0]
	}
	return v
}

func isSecretData(o *unstructured.Unstructured, at place) bool {
	if o.GetKind() == "Secret" {
		return len(at.names) == 0 || !slices.Contains([]string{"metadata", "type", "immutable", "apiVersion"}, at.names[0]) ||
			lastOf(at.names) == "kubectl.kubernetes.io/last-applied-configuration"
	}
	return !isCRD(o) && (slices.Contains(at.names, "stringData") || slices.Contains(at.names, "binaryData"))
}

func splitLines(s string) []string {
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(s, "\r\n", "\n"), "\n"), "\n")
}

// quoteIfUnclear tells the text "1" from the number.
func quoteIfUnclear(s string) string {
	if s == "" || s != strings.TrimSpace(s) || json.Valid([]byte(s)) && !strings.ContainsAny(s, "{[") {
		return strconv.Quote(s)
	}
	return s
}

func quoteInList(s string) string {
	if s == "" || strings.ContainsAny(s, ", ") {
		return strconv.Quote(s)
	}
	return s
}

// label is the part of a line before its value.
var label = regexp.MustCompile(`^.*?[\w"'][=:]`)

// hideRandom hides the lines that two renders don't agree on, and those with the same label on the old side.
// It returns false if it can't tell them from the others.
func hideRandom(again side, before, after *side) bool {
	if len(after.raw) < 2 || len(again.raw) != len(after.raw) {
		return false
	}
	for i, line := range slices.Clone(after.raw) {
		if line == again.raw[i] {
			continue
		}
		start := label.FindString(line)
		if start == "" || !strings.HasPrefix(again.raw[i], start) {
			return false
		}
		found := len(before.raw) == 0
		for _, v := range []*side{before, after} {
			for j := range v.raw {
				if strings.HasPrefix(v.raw[j], start) {
					found = found || v == before
					v.shown[j], v.whole = label.FindString(v.shown[j])+" (random)", ""
				}
			}
		}
		if !found {
			return false
		}
	}
	return true
}

// changedLines compares the raw lines, so that a change of a secret shows, and prints the hidden ones.
func changedLines(before, after side) (lines []string) {
	for _, group := range difflib.NewMatcher(before.raw, after.raw).GetGroupedOpCodes(contextLines) {
		if len(lines) > 0 {
			lines = append(lines, " …")
		}
		for _, op := range group {
			old, next := slices.Clone(before.shown[op.I1:op.I2]), slices.Clone(after.shown[op.J1:op.J2])
			if op.Tag == 'e' {
				// A line that either side takes for a secret stays hidden.
				for i := range next {
					if old[i] != before.raw[op.I1+i] {
						next[i] = old[i]
					}
					lines = append(lines, " "+text.Clip(next[i], maxValue))
				}
				continue
			}
			for i := range min(len(old), len(next)) {
				old[i], next[i] = clipPair(old[i], next[i])
			}
			lines = append(lines, each(old, func(s string) string { return "-" + text.Clip(s, 2*maxValue) })...)
			lines = append(lines, each(next, func(s string) string { return "+" + text.Clip(s, 2*maxValue) })...)
		}
	}
	switch {
	case len(lines) == 0:
		return []string{" (the same lines, in another form)"}
	case len(lines) > maxLines:
		return append(lines[:maxLines:maxLines], fmt.Sprintf(" … and %s", text.Count(len(lines)-maxLines, "more line")))
	}
	return lines
}

// clipPair shortens long values to the part where they start to differ.
func clipPair(a, b string) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if skip := same - maxValue/4; max(len(a), len(b)) > maxValue && skip > 0 {
		a, b = "…"+a[skip:], "…"+b[skip:]
	}
	return text.Clip(a, maxValue), text.Clip(b, maxValue)
}

func each(all []string, convert func(string) string) []string {
	converted := make([]string, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}
