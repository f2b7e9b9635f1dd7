package ssh

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/base/capped"
)

var errGone = errors.New("the node no longer has the script's output")

// Printed needs no connection for short output, which the last look has brought along.
func (w *work) Printed(ctx context.Context, whole bool) (printed remote.Printed, _ error) {
	if w.last.word == "" || w.last.word == "missing" {
		return printed, errGone
	}
	if len(w.last.output) < sentBytes {
		return remote.Printed{Start: w.last.output}, nil
	}
	start, size, err := w.read(ctx, 0)
	printed.Start = start
	if err != nil || !whole || size <= len(start) {
		return printed, err
	}
	from := max(len(start), size-capped.Part)
	printed.LeftOut = int64(from - len(start))
	printed.End, _, err = w.read(ctx, from)
	return printed, err
}

// read returns a part of the output, and the size of it all.
func (w *work) read(ctx context.Context, from int) (part string, size int, _ error) {
	got, err := w.call(ctx, request{verb: "read", number: from})
	if err != nil {
		return "", 0, err
	}
	if size, err = strconv.Atoi(strings.TrimSpace(got.word)); err != nil {
		return "", 0, errGone
	}
	return got.output[:min(len(got.output), capped.Part)], size, nil
}
