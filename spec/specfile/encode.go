package specfile

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/refit-project/refit/spec"
)

// Encode writes an upgrade as canonical JSON. For one that Decode returned,
// decoding the result gives it back, and equal upgrades give equal bytes.
func Encode(u spec.Upgrade) ([]byte, error) {
	data, err := json.Marshal(u)
	if err != nil {
		return nil, fmt.Errorf("encoding the upgrade: %w", err)
	}
	// The text is expanded already, and must not be expanded again. In JSON a $
	// can only be inside a string.
	data = bytes.ReplaceAll(data, []byte(opening), []byte("$"+opening))
	if u.EachMinorAt() >= 0 {
		data = []byte(encodeOpen.Replace(string(data)))
	}
	if len(data) > maxEncodedBytes {
		return nil, fmt.Errorf("the upgrade takes %d bytes as JSON, and the limit is %d KiB; %s", len(data), maxEncodedBytes>>10, shrink)
	}
	return data, nil
}
