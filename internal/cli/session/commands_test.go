package session

import (
	"strings"
	"testing"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

func TestTheNextStepCanBePasted(t *testing.T) {
	const cluster = "prod eu"
	remote := &Session{settings: Settings{Profile: "ops"}}
	local := &Session{UI: "a link", settings: Settings{Local: true, StateDir: "/state"}}
	for _, c := range []struct{ got, ending string }{
		{(&Session{}).StillOpen(starter.Run{Cluster: cluster}), "run: refit cancel 'prod eu'"},
		{remote.GoesOn(cluster), "refit status 'prod eu' --profile ops\nOr end it with: refit cancel 'prod eu' --profile ops"},
		{remote.Waits(cluster), "To follow it again, repeat this command."},
		{local.Waits(cluster), "refit cancel 'prod eu' --local --state-dir /state"},
		{local.cleanUpCommand(starter.Run{Cluster: cluster, Open: true}), "refit cancel 'prod eu' --local --state-dir /state"},
		{local.cleanUpCommand(starter.Run{Cluster: cluster}), "refit repair 'prod eu' --local --state-dir /state"},
		{local.Taken(cluster, spec.VerbReject, true), "unlock the cluster, run: refit cancel 'prod eu' --local --state-dir /state"},
		{local.Taken(cluster, spec.VerbPause, true), repeatRun},
		{remote.Taken(cluster, spec.VerbPause, false), "at rest with: refit status 'prod eu' --profile ops"},
		{remote.Queued(cluster, spec.VerbSkip, "a-1"), "back, if question a-1 is open then.\nStart one with: refit worker --cluster 'prod eu'"},
		{local.Queued(cluster, spec.VerbPause, ""), "when a worker is back.\n" + repeatRun},
		{remote.Advise(cluster, "Run: refit resume 'prod eu'"), "refit resume 'prod eu' --profile ops"},
		{remote.Advise(cluster, "by: refit logs 'prod eu' --run 01 --node a"), "refit logs 'prod eu' --run 01 --node a --profile ops"},
		{remote.Advise(cluster, "Run: refit resume other"), "refit resume other"},
	} {
		if !strings.HasSuffix(c.got, c.ending) {
			t.Errorf("%q should end with %q", c.got, c.ending)
		}
	}
	if got := remote.Taken(cluster, spec.VerbApprove, false); got != "" {
		t.Errorf("an approval that a worker has taken needs no next step, and got %q", got)
	}
}
