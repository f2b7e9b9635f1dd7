package records

import (
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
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

func TestWhetherAReleaseWentBack(t *testing.T) {
	// Each revision is VERSION/MANIFEST, and the last is deployed. The change is from revision 1 to 2.
	for name, c := range map[string]struct {
		first     int
		revisions string
		from, to  string
		want      bool
	}{
		"as the change left it":             {1, "1/a 2/b", "1", "2", false},
		"rolled back":                       {1, "1/a 2/b 1/a", "1", "2", true},
		"the old chart, with new values":    {1, "1/a 2/b 1/c", "1", "2", true},
		"the old chart, long after":         {20, "1/a", "1", "2", true},
		"a later chart":                     {1, "1/a 2/b 3/c", "1", "2", false},
		"rolled back, and forward again":    {1, "1/a 2/b 1/a 2/b", "1", "2", false},
		"new values":                        {1, "1/a 1/b", "1", "1", false},
		"new values, rolled back":           {1, "1/a 1/b 1/a", "1", "1", true},
		"new values, and then others":       {1, "1/a 1/b 1/c", "1", "1", false},
		"a change that made no difference":  {1, "1/a 1/a 1/a", "1", "1", false},
		"new values, and no record of them": {20, "1/a", "1", "1", false},
	} {
		var h History
		for i, revision := range strings.Fields(c.revisions) {
			h = append(h, historyFrom(c.first+i, "superseded")...)
			h[i].Chart.Metadata.Version, h[i].Manifest, _ = strings.Cut(revision, "/")
		}
		h.Newest().Info.Status = release.StatusDeployed
		change := spec.ReleaseChange{
			From: spec.ReleaseRevision{Revision: 1, ChartVersion: spec.ChartVersion{Version: c.from}},
			To:   spec.ReleaseRevision{Revision: 2, ChartVersion: spec.ChartVersion{Version: c.to}},
		}
		if got := h.WentBack(change); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}

	failed := spec.ReleaseChange{
		From:       spec.ReleaseRevision{Revision: 1, ChartVersion: spec.ChartVersion{Version: "1"}},
		To:         spec.ReleaseRevision{Revision: 2, ChartVersion: spec.ChartVersion{Version: "2"}},
		Unfinished: true,
	}
	h := historyFrom(1, "deployed", "failed")
	h[0].Chart.Metadata.Version = "1"
	if h.WentBack(failed) {
		t.Error("a release whose upgrade failed has never left its revision")
	}

	installed := spec.ReleaseChange{To: spec.ReleaseRevision{Revision: 1}}
	if historyFrom(1, "deployed").WentBack(installed) || !historyFrom(1, "uninstalled").WentBack(installed) || !historyFrom(1).WentBack(installed) {
		t.Error("a release that was installed must have gone back just when it is uninstalled")
	}
}
