package notify

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/refit-project/refit/spec"
)

const (
	uiVariable = "REFIT_UI_URL"
	cloudUI    = "https://cloud.temporal.io"
)

var (
	cloudAddress = regexp.MustCompile(`(?i)\.(tmprl\.cloud|api\.temporal\.io)(:\d+)?$`)
	// uiKey starts the path of each link that refit prints for its own Web UI.
	uiKey = regexp.MustCompile(`/[A-Z2-7]{26,}(/|$)`)
)

// parseUI refuses an address that has a credential, since all who read a notification would get it.
func parseUI(address string) (string, error) {
	if address = strings.TrimSpace(address); address == "" {
		return "", nil
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return "", fmt.Errorf("%s is not a URL. Set it to the address of Temporal's Web UI, such as https://temporal.example.com", uiVariable)
	case u.User != nil || strings.ContainsAny(address, "?#"):
		return "", fmt.Errorf("%s has a login, a query or a fragment, which every notification would show. Take that out", uiVariable)
	case uiKey.MatchString(u.Path):
		return "", fmt.Errorf("%s has the key of refit's Web UI, which every notification would show. Set it to %s://%s", uiVariable, u.Scheme, u.Host)
	}
	base, _, _ := strings.Cut(u.String(), "/namespaces/") // as when it was copied from a browser
	return strings.TrimRight(base, "/"), nil
}

// Link is the page of n's run, or "" if it isn't known where the Web UI of the Temporal at that address is.
func (t Target) Link(address, namespace string, n spec.Notification) string {
	ui := t.ui
	if ui == "" && cloudAddress.MatchString(address) {
		ui = cloudUI
	}
	if ui == "" {
		return ""
	}
	return fmt.Sprintf("%s/namespaces/%s/workflows/%s/%s/history", ui, url.PathEscape(namespace), url.PathEscape(n.WorkflowID), url.PathEscape(n.RunID))
}
