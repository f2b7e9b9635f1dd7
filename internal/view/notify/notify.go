// Package notify posts notifications to the webhook that the worker's environment
// names. The URL is a credential, so no error has any part of it.
package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/contract/fault"
	"github.com/refit-project/refit/spec"
)

const (
	urlVariable    = "REFIT_NOTIFY_URL"
	formatVariable = "REFIT_NOTIFY_FORMAT"
)

// Target is where notifications go. The zero value sends none.
type Target struct {
	url  string
	json bool
	// ui is the address of Temporal's Web UI, or empty.
	ui string
}

// Wanted reports whether the environment names a target.
func Wanted() bool { return strings.TrimSpace(os.Getenv(urlVariable)) != "" }

// FromEnvironment reads the target.
func FromEnvironment() (Target, error) {
	format := os.Getenv(formatVariable)
	if format != "" && format != "slack" && format != "json" {
		return Target{}, fmt.Errorf("%s is %q. Set it to slack or json", formatVariable, format)
	}
	t := Target{url: strings.TrimSpace(os.Getenv(urlVariable)), json: format == "json"}
	if u, err := url.Parse(t.url); Wanted() && (err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http")) {
		return Target{}, fmt.Errorf("%s is not a URL. Set it to the webhook's whole address, from https:// on", urlVariable)
	}
	var err error
	t.ui, err = parseUI(os.Getenv(uiVariable))
	return t, err
}

// ErrUnanswered means that the webhook has the whole notification, so another try could only repeat it.
var ErrUnanswered = errors.New("the webhook in " + urlVariable + " took the notification, and did not answer in time. It is not sent again")

// Send posts once. The error is transient if another try may pass.
func (t Target) Send(ctx context.Context, n spec.Notification) error {
	if t.url == "" {
		return nil
	}
	var message any = n
	if !t.json {
		message = slack(n)
	}
	var body bytes.Buffer
	if err := json.NewEncoder(text.InertJSON(&body)).Encode(message); err != nil {
		return err
	}
	var written atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(w httptrace.WroteRequestInfo) { written.Store(w.Err == nil) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, &body)
	if err != nil {
		return fault.Failf("%s is not a URL", urlVariable)
	}
	request.Header.Set("Content-Type", "application/json")
	// A redirect would turn the post into a GET, which succeeds and delivers nothing.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil && ctx.Err() != nil && written.Load() {
		return ErrUnanswered
	}
	if err != nil {
		return fault.Transientf("the webhook in %s %s", urlVariable, cause(err))
	}
	_ = response.Body.Close()
	switch code := response.StatusCode; {
	case code < http.StatusMultipleChoices:
		return nil
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return fault.Transientf("the webhook in %s answered %d", urlVariable, code)
	default:
		return fault.Failf("the webhook in %s answered %d. Check the URL, and %s", urlVariable, code, formatVariable)
	}
}

// cause words an error without quoting it, since it has the address.
func cause(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "has a host name that could not be looked up"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return "could not be reached: " + errno.Error()
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "has a certificate that the worker doesn't trust"
	}
	return "did not answer"
}
