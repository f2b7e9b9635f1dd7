package terraform

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheLogHasNoValues(t *testing.T) {
	const events = `{"type":"refresh_start","@message":"a.b[\"x\"]: Refreshing state... [id=VALUE]","hook":{"resource":{"addr":"a.b[\"x\"]"}}}
{"type":"planned_change","@message":"a.b[0]: Plan to replace"}
{"type":"provision_progress","hook":{"resource":{"addr":"a.b"},"output":"Executing: [\"sh\" \"-c\" \"VALUE\"]"}}
{"type":"provision_progress","hook":{"resource":{"addr":"a.b"},"output":"one"}}
{"type":"provision_progress","hook":{"resource":{"addr":"a.b"},"output":"two"}}
{"type":"apply_progress","@message":"a.b: Still modifying... [id=VALUE, 10s elapsed]","hook":{"resource":{"addr":"a.b"}}}
{"type":"apply_complete","@message":"a.b: Creation complete after 1s [id=VALUE]","hook":{"resource":{"addr":"a.b"}}}
{"type":"diagnostic","diagnostic":{"severity":"warning","summary":"Check failed","detail":"VALUE"}}
{"type":"diagnostic","diagnostic":{"severity":"error","summary":"No room","detail":"Ask for more.","snippet":{"code":"VALUE"}}}
{"type":"outputs","@message":"Outputs: 1","outputs":{"a":{"value":"VALUE"}}}
{"type":"yet_to_come","@message":"VALUE"}
VALUE, and no event
`
	var log strings.Builder
	n := narrator{to: &log}
	for line := range strings.Lines(events) {
		n.tell([]byte(line))
	}
	require.Equal(t, `a.b["x"]: Refreshing state...
a.b[0]: Plan to replace
a.b prints:
  one
  two
a.b: Still modifying... [10s elapsed]
a.b: Creation complete after 1s
Warning: Check failed
Error: No room
Ask for more.
`, log.String())
}
