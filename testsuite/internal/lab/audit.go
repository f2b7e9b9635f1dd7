package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
)

const auditLog = "audit.log"

// Requests are logged as they arrive, so a client that has ended has all of its own in the log.
const auditPolicy = "apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [ResponseStarted, ResponseComplete]\nrules: [{level: Metadata}]"

// A Request is one entry of the API server's audit log.
type Request struct {
	Verb, RequestURI, UserAgent string
	User                        struct{ Username string }
	ObjectRef                   struct{ Resource, Name string }
}

// Audit restarts the control plane with an audit log, and with these flags for the API server. Both last until its next restart.
func (c *Cluster) Audit(ctx context.Context, flags ...string) error {
	if err := os.WriteFile(c.path("audit.yaml"), []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	return c.restart(ctx, c.startedVersion(), append(flags, "--audit-policy-file=audit.yaml", "--audit-log-path="+auditLog))
}

// Requests returns what a user has asked of the API server since Audit.
func (c *Cluster) Requests(user string) (requests []Request, _ error) {
	log, err := os.ReadFile(c.path(auditLog))
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) { // the last may be half written
		var r Request
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, err
		}
		if r.User.Username == user {
			requests = append(requests, r)
		}
	}
	return requests, nil
}
