package records

import "testing"

func TestWhichRevisionIsTheLastGoodOne(t *testing.T) {
	for name, c := range map[string]struct {
		// revisions are STATUS or STATUS/DESCRIPTION, and want is 0 for none.
		revisions []string
		want      int
	}{
		"no history":                       {},
		"a failed upgrade":                 {[]string{"superseded", "deployed", "failed"}, 2},
		"an upgrade before its last write": {[]string{"superseded", "superseded", "pending-upgrade"}, 2},
		"its repeat":                       {[]string{"superseded", "failed", "pending-upgrade"}, 1},
		"past one that a failed rollback superseded": {
			[]string{"superseded/Install complete", `superseded/Upgrade "app" failed: denied`, "failed", "failed"}, 1,
		},
		"past one that was cut":        {[]string{"superseded", "superseded/" + DidNotFinish, "failed"}, 1},
		"past one that a repair ended": {[]string{"superseded", "superseded/Was left pending-upgrade" + endedByRepair, "failed"}, 1},
		"an uninstall that was cut":    {[]string{"superseded", "uninstalling"}, 2},
		"its repair":                   {[]string{"superseded", "superseded/Was left uninstalling" + endedByRepair}, 2},
		"a failed install":             {[]string{"failed"}, 0},
		"an uninstall":                 {[]string{"superseded", "uninstalled"}, 0},
		"a failed install after it":    {[]string{"superseded", "uninstalled", "failed", "pending-upgrade"}, 0},
		"the same by helm":             {[]string{"superseded", "superseded/" + replacedByInstall, "failed"}, 0},
	} {
		h := historyFrom(1, c.revisions...)
		got := 0
		if r, ok := h.LastGood(); ok {
			got = r.Version
		}
		if got != c.want {
			t.Errorf("%s: got revision %d, want %d", name, got, c.want)
		}
	}
}
