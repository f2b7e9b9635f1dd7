package worklog

import (
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/capped"
	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/base/text"
)

const (
	// A line is held back if it ends with this many letters and digits of a secret's start. Nearly every line ends with fewer.
	telling = 4
	// seamBytes of what has been stored are looked at again, for a secret that began with fewer.
	seamBytes = 256

	overflowNotice = "[refit: the output is long, so the rest is kept only when the work ends]\n"
)

// hider redacts output that comes in pieces.
type hider struct {
	secrets redact.Secrets
	// starts has the letters and digits of each secret, by the first few.
	starts map[string][]string
}

func newHider(secrets redact.Secrets) hider {
	h := hider{secrets: secrets, starts: map[string][]string{}}
	for form := range secrets {
		if bare := significant(form); len(bare) > telling && !redact.IsWord(form) {
			h.starts[bare[:telling]] = append(h.starts[bare[:telling]], bare)
		}
	}
	return h
}

// significant leaves out all that quoting, wrapping or colours could add.
func significant(s string) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return -1
	}, s)
}

// ready returns how much of unfinished output can be redacted by itself: whole lines, past which no secret may go on.
func (h hider) ready(output string) int {
	var bare strings.Builder
	var lineEnds, bareEnds []int
	at := 0
	// An unfinished line shows nothing yet: it may end in half a colour code.
	for line := range strings.Lines(output[:strings.LastIndexByte(output, '\n')+1]) {
		at += len(line)
		if strings.Contains(line, "\x1b") {
			bare.WriteString(significant(text.Inert(line)))
		} else {
			bare.WriteString(significant(line))
		}
		lineEnds, bareEnds = append(lineEnds, at), append(bareEnds, bare.Len())
	}
	inside := h.insideSecrets(bare.String())
	for i, end := range slices.Backward(bareEnds) {
		if !inside[end] {
			return lineEnds[i]
		}
	}
	return 0
}

// insideSecrets marks each place in bare, and the one after it, that has a part of the same secret on both sides, or may yet have.
func (h hider) insideSecrets(bare string) []bool {
	inside := make([]bool, len(bare)+1)
	for start, marked := 0, 0; start+telling <= len(bare); start++ {
		for _, secret := range h.starts[bare[start:start+telling]] {
			if !strings.HasPrefix(bare[start:], secret) && !strings.HasPrefix(secret, bare[start:]) {
				continue
			}
			for marked = max(marked, start+1); marked < min(start+len(secret), len(inside)); marked++ {
				inside[marked] = true
			}
		}
	}
	return inside
}

// hide redacts a piece that follows the seam, which has been stored already.
func (h hider) hide(seam, piece string) string {
	if piece == "" {
		return ""
	}
	before, both := h.secrets.Hide(seam), h.secrets.Hide(seam+piece)
	same := 0
	for same < min(len(before), len(both)) && before[same] == both[same] {
		same++
	}
	return both[same:]
}

// hideRest redacts the last piece, before which some bytes may have been left out.
func (h hider) hideRest(seam string, leftOut int64, rest string) (hidden string) {
	if leftOut == 0 {
		hidden = h.hide(seam, rest)
	} else {
		// A token that is known only by its form can't be told from its end, so the cut line goes too.
		cut := strings.IndexByte(rest, '\n') + 1
		if cut == 0 || cut == len(rest) {
			cut = strings.IndexByte(rest, ' ') + 1
		}
		hidden = string(capped.Gap(leftOut + int64(cut))[1:]) + h.secrets.HideCut(rest[cut:])
	}
	if hidden != "" && !strings.HasSuffix(hidden, "\n") {
		hidden += "\n"
	}
	return hidden
}

func seamOf(stored string) string { return stored[max(0, len(stored)-seamBytes):] }
