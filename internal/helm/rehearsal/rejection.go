package rehearsal

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/helm/fence"
)

const maxReason = 400

// rejection is what stands against one object in the cluster as it is today.
type rejection struct {
	cause  cause
	reason string
	// said is the API server's own message. It may hold secrets, so only reason is shown.
	said string
}

// cause says what would have to change for an object to pass.
type cause int

const (
	accepted cause = iota
	// noAnswer is no verdict, as from a webhook that is away.
	noAnswer
	// untried was never sent.
	untried
	forbidden
	// unserved and removed are about its kind, and missing is about something that it refers to.
	unserved
	removed
	missing
	// foreign is an object of that name which isn't the release's, and conflict one that can't be changed in that way.
	foreign
	conflict
	// denied is the word of a webhook, a policy, a quota or an allocator.
	denied
	// unsupported is invalid, but may be valid in a later Kubernetes.
	unsupported
	invalid
)

// isValidation is true if the API's own validation has refused the object.
func (c cause) isValidation() bool { return c == invalid || c == unsupported }

// mayDependOnCRD is true if the object was refused for what it says, which another schema may allow.
func (c cause) mayDependOnCRD() bool { return c == conflict || c == denied || c.isValidation() }

// The API server gives admission's refusals no type of their own, so its words must tell them apart.
var (
	byGatekeeper = regexp.MustCompile(`admission webhook "[^"]*" denied|ValidatingAdmissionPolicy '[^']*' with binding '[^']*' denied|(?:exceeded|failed) quota: [\w.-]+`)
	byRBAC       = regexp.MustCompile(`User "[^"]*" cannot |is attempting to grant RBAC permissions`)
	byAbsence    = regexp.MustCompile(`not found|was found|does not exist|doesn't exist`)
	byAccident   = regexp.MustCompile(`does not support dry run|is being terminated`)
	aboutObject  = regexp.MustCompile(`^[\w.-]+ "[^"]*" is (?:forbidden|invalid): `)
)

func causeOf(err *apierrors.StatusError) cause {
	message := err.Error()
	switch gatekeeper := byGatekeeper.MatchString(message); {
	case byAccident.MatchString(message), fence.IsTemporary(http.MethodPost, "", err.ErrStatus):
		return noAnswer
	case !gatekeeper && apierrors.IsForbidden(err) && byRBAC.MatchString(message):
		return forbidden
	case apierrors.IsNotFound(err), (gatekeeper || apierrors.IsForbidden(err)) && byAbsence.MatchString(message):
		return missing
	case gatekeeper, apierrors.IsForbidden(err), apierrors.IsInvalid(err) && strings.Contains(message, "already allocated"):
		return denied
	case apierrors.IsInvalid(err) && len(causesOf(err)) > 0 && !slices.ContainsFunc(causesOf(err), invalidForGood):
		return unsupported
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err), fence.LastingFaults.MatchString(message):
		return invalid
	}
	return noAnswer
}

func causesOf(err *apierrors.StatusError) []metav1.StatusCause {
	return cmp.Or(err.ErrStatus.Details, &metav1.StatusDetails{}).Causes
}

// invalidForGood is false for how a feature shows that a version lacks: its value is unknown, or its field forbidden or dropped.
func invalidForGood(c metav1.StatusCause) bool {
	return !slices.Contains([]metav1.CauseType{metav1.CauseTypeFieldValueNotSupported, metav1.CauseTypeForbidden, metav1.CauseTypeFieldValueRequired}, c.Type)
}

// rejectionOf fails only if the API server itself is away.
func (t *trial) rejectionOf(o planned, err error) (rejection, error) {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil:
		return rejection{}, nil
	case meta.IsNoMatchError(err):
		return rejection{cause: unserved, reason: "the cluster doesn't serve that kind in " + o.GetAPIVersion()}, nil
	case !answered:
		return rejection{}, err
	}
	cause := causeOf(status)
	// One that is starting forbids and misses what it otherwise wouldn't.
	if !cause.isValidation() && !t.Cluster.Ready(t.Ctx) {
		return rejection{}, t.Cluster.Outage(errors.New("it is not ready"))
	}
	return rejection{cause: cause, reason: reasonOf(status, o.GetKind() == "Secret", t.Censor.Hide), said: aboutObject.ReplaceAllString(status.Error(), "")}, nil
}

// reasonOf words a refusal without the object's values, which no list of secrets could be sure to cover.
func reasonOf(err *apierrors.StatusError, ofSecret bool, hide func(string) string) string {
	message := err.Error()
	gatekeeper := byGatekeeper.FindString(message)
	if gatekeeper != "" && ofSecret {
		return gatekeeper + " it"
	}
	if fault := fence.LastingFaults.FindString(message); fault != "" && err.ErrStatus.Code >= http.StatusInternalServerError {
		return "the API server can't take it (" + fault + ")" // the rest quotes the object
	}
	if gatekeeper != "" || !apierrors.IsInvalid(err) || len(causesOf(err)) == 0 {
		return text.OneLine(hide(aboutObject.ReplaceAllString(message, "")))
	}
	var reasons []string
	for _, c := range causesOf(err) {
		reasons = append(reasons, hide(c.Field)+": "+withoutValue(c.Message, hide))
	}
	return strings.Join(text.Cap(slices.Compact(reasons), 3), ", ")
}

// withoutValue takes a message of the form "Invalid value: VALUE: DETAIL". A known secret leaves its name.
func withoutValue(message string, hide func(string) string) string {
	kind, rest, _ := strings.Cut(message, ": ")
	if slices.Contains([]string{"Invalid value", "Unsupported value", "Duplicate value", "Not found"}, kind) {
		if value, err := strconv.QuotedPrefix(rest); err == nil {
			rest = strings.ReplaceAll(strings.TrimPrefix(rest[len(value):], ": "), value, "it")
			if name := strings.Trim(hide(value), `"`); !strings.Contains(value, "[") && onlyAName.MatchString(name) {
				kind += " " + name
			}
		} else {
			rest = afterValue(rest)
		}
	}
	rest, _, _ = strings.Cut(rest, "\n") // what follows is a diff of the object
	return strings.TrimSuffix(kind+": "+hide(rest), ": ")
}

var onlyAName = regexp.MustCompile(`^\[[^\[\]]+\]$`)

// afterValue passes over a number, or a dump in Go's or JSON's syntax.
func afterValue(s string) string {
	for depth, i := 0, 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			quoted, err := strconv.QuotedPrefix(s[i:])
			if err != nil {
				return ""
			}
			i += len(quoted) - 1
		case '{', '[', '(':
			depth++
		case '}', ']', ')':
			depth--
		case ':':
			if depth == 0 && strings.HasPrefix(s[i:], ": ") {
				return s[i+2:]
			}
		}
	}
	return ""
}

var (
	schemaValue  = regexp.MustCompile(`: '.*' (does not match pattern .*|is not valid \w[\w-]*).*`)
	schemaNumber = regexp.MustCompile(`(?i)((?:minimum|maximum|multipleOf): )got \S+ `)
)

// schemaComplaints puts the validator's lines on one, without the values that they quote.
func schemaComplaints(message string) string {
	var lines []string
	for line := range strings.Lines(message) {
		line = schemaValue.ReplaceAllString(strings.TrimSpace(line), ": it $1")
		lines = append(lines, strings.TrimPrefix(schemaNumber.ReplaceAllString(line, "$1"), "- "))
	}
	return text.Clip(strings.ReplaceAll(strings.Join(lines, "; "), ":; ", ": "), maxReason)
}
