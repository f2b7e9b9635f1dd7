package remote

import "context"

// Printer is Work whose output can be read until it is removed.
type Printer interface {
	// Printed reads the output of the work as it was last inspected. Unless whole is true, it may read only the start.
	// With an error, it returns what it had read by then.
	Printed(ctx context.Context, whole bool) (Printed, error)
}

// Printed is the output of some work, unredacted. Each of its ends has at most capped.Part bytes.
type Printed struct {
	Start string
	// LeftOut counts the bytes between the two.
	LeftOut int64
	End     string
}
