package records

import (
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/refit-project/refit/internal/contract"
)

// historyFrom numbers its revisions from first on. Each is STATUS or STATUS/DESCRIPTION.
func historyFrom(first int, revisions ...string) (h History) {
	for i, revision := range revisions {
		status, description, _ := strings.Cut(revision, "/")
		h = append(h, Revision{Release: &release.Release{
			Version: first + i, Info: &release.Info{Status: release.Status(status), Description: description},
			Chart: &chart.Chart{Metadata: &chart.Metadata{Name: "app", Version: "1.0.0"}},
		}})
	}
	return h
}

func TestWhichRevisionsCanBeGoneBackTo(t *testing.T) {
	h := historyFrom(10, "uninstalled", "superseded/"+replacedByInstall, "superseded/Rollback to 3", "failed/Rollback to 4",
		`superseded/Upgrade "app" failed: denied`, "superseded/Rollback to 14", "deployed/Rollback to 50", "pending-rollback/Rollback to 6")
	for name, c := range map[string]struct {
		number, want int
		whyNot       string
	}{
		"an earlier one":              {number: 12, want: 12},
		"the deployed one":            {number: 16, want: 16},
		"a pruned one with a copy":    {number: 3, want: 12},
		"one whose copy failed":       {number: 4, whyNot: "is gone"},
		"one whose copy is pending":   {number: 6, whyNot: "is gone"},
		"a prefix of a copy's number": {number: 5, whyNot: "is gone"},
		"a future one":                {number: 18, whyNot: "doesn't exist"},
		"a failed one":                {number: 13, whyNot: "was never deployed"},
		"a failed one, superseded":    {number: 14, whyNot: "was never deployed"},
		"a pending one":               {number: 17, whyNot: "was never deployed"},
		"an uninstalled one":          {number: 10, whyNot: "was uninstalled"},
		"the same, once reinstalled":  {number: 11, whyNot: "was uninstalled"},
	} {
		target, whyNot := h.Target(c.number)
		got := 0
		if target.Release != nil {
			got = target.Version
		}
		if got != c.want || !strings.HasPrefix(whyNot, c.whyNot) || (whyNot == "") != (c.whyNot == "") {
			t.Errorf("%s: got %d and %q, want %d and %q", name, got, whyNot, c.want, c.whyNot)
		}
	}
	if got, want := h.Targets(), "16 (app-1.0.0, deployed), 15 (app-1.0.0), 12 (app-1.0.0)"; got != want {
		t.Errorf("the choices are %q, want %q", got, want)
	}
	if _, whyNot := (History{}).Target(1); whyNot != "doesn't exist" {
		t.Errorf("with no history: got %q", whyNot)
	}
}

func TestTheLiveObjectsMayComeFromFailedRevisions(t *testing.T) {
	h := historyFrom(1, "superseded", "deployed", "failed", "failed", "failed")
	for i, manifest := range []string{"old", "good", "bad", "good", "bad"} {
		h[i].Manifest = manifest
	}
	if got, want := h.Applied(), []string{"good", "bad"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhichRevisionARunStartedFrom(t *testing.T) {
	earlier, this := contract.Owner{RunID: "earlier"}, contract.Owner{RunID: "this"}
	h := historyFrom(1, "superseded", "superseded", "failed", "superseded", "deployed")
	h[0].Stamp, h[3].Stamp, h[4].Stamp = &contract.RevisionMark{Owner: earlier}, &contract.RevisionMark{Owner: this}, &contract.RevisionMark{Owner: this}
	for run, want := range map[contract.Owner]int{this: 2, earlier: 0, {RunID: "next"}: 0} {
		if got := h.GoodBefore(run); got != want {
			t.Errorf("run %s: got %d, want %d", run.RunID, got, want)
		}
	}
}
