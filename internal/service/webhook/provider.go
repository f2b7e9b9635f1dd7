package webhook

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"regexp"
	"strings"

	"github.com/refit-project/refit/spec"
)

// provider is how one kind of sender proves itself and words its deliveries.
type provider struct {
	maxBody int64
	// checkHeader runs before the body is read. checkBody is nil unless the body is signed.
	checkHeader func(h http.Header, secret []byte) error
	checkBody   func(h http.Header, secret, body []byte) error
	read        func(h http.Header, body []byte) (delivery, error)
}

var providers = map[string]provider{
	"github": {maxBody: maxEventBytes, checkHeader: checkGitHubHeader, checkBody: checkGitHubSignature, read: readGitHub},
	"gitlab": {maxBody: maxEventBytes, checkHeader: checkGitLabToken, read: readGitLab},
	"bearer": {maxBody: maxBearerBytes, checkHeader: checkBearerToken, read: readBearer},
}

// delivery is an authentic request.
type delivery struct {
	// id is the same in every redelivery.
	id string
	// digest is set if the same payload under another id is a replay.
	digest string
	// payload is a JSON object.
	payload []byte
	// event is nil for a bearer's request, which needs none.
	event *event
}

// demands keeps a run to the repository's own commits, and from a worker's folder that lacks what was pushed.
// What one of a fleet's upgrades needs is demanded of all.
func (d delivery) demands(upgrades ...spec.Upgrade) *spec.SourceDemands {
	var demands spec.SourceDemands
	for _, u := range upgrades {
		for _, value := range u.Params {
			demands.OwnCommit = demands.OwnCommit || strings.Contains(u.Source.Ref, value)
		}
		if d.event != nil && u.Source.Git == "" {
			demands.Repository, demands.Commit = d.event.repository, cmp.Or(d.event.tagged, d.event.commit)
		}
	}
	return &demands
}

// An ID becomes part of a workflow ID, and of the log.
var plainID = regexp.MustCompile(`^[\w.:/@+=-]{1,128}$`)

func deliveryID(h http.Header, name string) (string, error) {
	id := h.Get(name)
	if !plainID.MatchString(id) {
		return "", refuse(resultMalformed, "the header %s must name this delivery, in 1 to 128 letters, digits and _.:/@+=-, and be the same when it is sent again", name)
	}
	return id, nil
}

// sameSecret compares digests, so that its time doesn't tell the length either.
func sameSecret(given string, secret []byte) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256(secret)
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
