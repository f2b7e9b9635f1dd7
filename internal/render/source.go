package render

import "github.com/refit-project/refit/spec"

// sourceLines says which files a run uses, once that is known.
func sourceLines(s spec.PinnedSource) []line {
	if s == (spec.PinnedSource{}) {
		return nil
	}
	return []line{{text: "  From " + oneLine(s.String())}}
}
