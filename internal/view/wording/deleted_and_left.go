package wording

import (
	"regexp"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

const maxNamedPods = 20

// Steps, cleanups and repairs store their accounts as lines of text, and have done so in every release.
// So a report knows these lines by their wording.
var (
	deletion = regexp.MustCompile(`^(the \w+ of release \S+ (may have )?deleted(: | data, )|terraform in .+ (may have )?destroyed: |namespace \S+ was removed$|` +
		`.+ did not leave node \S+ within \S+, and had to be deleted$|pod \S+ of the failed revision was not ready, and was deleted)`)
	leftover = regexp.MustCompile(`^(\S+ \S+ (was kept[,:]|was not rolled back|stays cordoned, |is still registered and cordoned)|` +
		`the CRDs in the crds/ folder of release \S+ were kept|node \S+: what surge\.add has added for it stays|` +
		`.+ despite the cordon, and stayed$|someone else has cordoned )`)
)

// Destroyed is the note on what an apply has destroyed. One that didn't finish may have stopped short.
func Destroyed(dir string, addresses []string, finished bool) string {
	verb := " may have destroyed: "
	if finished {
		verb = " destroyed: "
	}
	return "terraform in " + dir + verb + strings.Join(addresses, ", ")
}

// PodsDeleted is the note on the pods that outstayed a drain's timeout.
func PodsDeleted(pods []string, node string, timeout spec.Duration) string {
	return text.List(pods, maxNamedPods) + " did not leave node " + node + " within " + timeout.String() + ", and had to be deleted"
}

// IsDeletion reports whether a line of an account says that something was deleted.
func IsDeletion(line string) bool { return deletion.MatchString(line) }

// WithDeletedAndLeft gathers those lines from wherever a report has them.
func WithDeletedAndLeft(r spec.Report) spec.Report {
	var lines []string
	for _, change := range r.Changed {
		lines = append(lines, change.Text)
	}
	for _, rest := range r.Remaining { // a cleanup that fails tells in its error what it did
		for line := range strings.Lines(rest.Text) {
			lines = append(lines, strings.TrimRight(line, "\n"))
		}
	}
	for _, line := range slices.Concat(lines, r.Undone, r.Notes) {
		switch {
		case slices.Contains(r.Deleted, line), slices.Contains(r.Left, line), strings.HasPrefix(line, " "): // a program's output is indented
		case IsDeletion(line):
			r.Deleted = append(r.Deleted, line)
		case leftover.MatchString(line):
			r.Left = append(r.Left, line)
		}
	}
	return r
}
