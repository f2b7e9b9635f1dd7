package checks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/refit-project/refit/internal/text"
	"github.com/refit-project/refit/spec"
)

const maxAnswerBytes = 8 << 20

// ErrBadQuery is in the error for a query that can never pass.
var ErrBadQuery = errors.New("the query can't be used")

// answer is the envelope of Prometheus's API. Its own client would read one of any size.
type answer struct {
	Status    string   `json:"status"`
	ErrorType string   `json:"errorType"`
	Error     string   `json:"error"`
	Warnings  []string `json:"warnings"`
	IsPartial bool     `json:"isPartial"`
	Data      struct {
		ResultType string          `json:"resultType"`
		Result     json.RawMessage `json:"result"`
	} `json:"data"`
}

func (s Site) prometheus(ctx context.Context, p spec.PrometheusCheck) error {
	series, err := s.Query(ctx, p)
	if err != nil || len(series) == 0 {
		return err
	}
	return fmt.Errorf("the query returns %s", strings.Join(series, ", "))
}

// Query names the first few series that the check's query returns. Their values
// are left out, so that the text stays the same from look to look.
func (s Site) Query(ctx context.Context, p spec.PrometheusCheck) ([]string, error) {
	address, err := url.Parse(p.URL)
	if err != nil {
		return nil, err
	}
	address = address.JoinPath("api/v1/query")
	parameters := address.Query()
	parameters.Set("query", p.Query)
	address.RawQuery = parameters.Encode()

	response, secrets, err := s.get(ctx, address.String(), p.TokenFile)
	if err != nil {
		return nil, fmt.Errorf("%s %w", p.URL, err)
	}
	defer func() { _ = response.Body.Close() }()
	var a answer
	unread := json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxAnswerBytes)).Decode(&a)
	_, tooLong := errors.AsType[*http.MaxBytesError](unread)
	var result []struct {
		Metric model.Metric `json:"metric"`
	}
	switch kind := a.Data.ResultType; {
	case tooLong:
		return nil, fmt.Errorf("%s answered with more than %d MiB. Narrow the query", p.URL, maxAnswerBytes>>20)
	case a.ErrorType == "bad_data":
		return nil, fmt.Errorf("%w: %s", ErrBadQuery, quote(secrets, a.Error))
	case a.Status == "error":
		return nil, fmt.Errorf("%s could not run the query: %s", p.URL, quote(secrets, a.Error))
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s %s", p.URL, answered(response.StatusCode))
	case kind == "scalar" || kind == "string":
		return nil, fmt.Errorf("%w: it gives a %s, which is never empty", ErrBadQuery, kind)
	case unread != nil || a.Status != "success" || (kind != "vector" && kind != "matrix") || json.Unmarshal(a.Data.Result, &result) != nil:
		return nil, fmt.Errorf("%s did not answer as Prometheus does. Give the server's URL, without /api/v1/query", p.URL)
	case len(result) == 0 && a.IsPartial:
		return nil, fmt.Errorf("%s gave only part of the answer", p.URL)
	case len(result) == 0 && len(a.Warnings) > 0: // as when a remote store is away
		return nil, fmt.Errorf("%s may have given only part of the answer: %s", p.URL, quote(secrets, a.Warnings[0]))
	}
	series := make([]string, len(result))
	for i, r := range result {
		series[i] = r.Metric.String()
	}
	slices.Sort(series)
	series = text.Cap(series, maxNamed)
	for i := range series {
		series[i] = quote(secrets, series[i])
	}
	return series, nil
}
