package specfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDowngradesAndNamedNodes(t *testing.T) {
	const back = "nodes: {downgrade: true, upgrade: {exec: [a]}}"
	for steps, want := range map[string]string{
		"{version: 1.33, " + back + "}, {version: 1.32, " + back + "}": "",
		"{" + back + "}": "needs the version to go back to",
		"{version: 1.33, nodes: {downgrade: true, upgrade: {systemUpgrade: {image: a}}}}": "can't be used with systemUpgrade",
		"{version: 1.33, " + back + "}, {version: 1.34, nodes: {upgrade: {exec: [a]}}}":   "can't be in one file with steps[1]",
		"{version: 1.34, eachMinor: {steps: [{" + back + "}]}}":                           "can't be in one file with eachMinor",
		"{version: v0.33.4, " + back + "}":                                                "can't go back to v0.33.4",
		"{version: v1.0.33, " + back + "}":                                                "can't go back to v1.0.33",
		"{nodes: {only: [], upgrade: {exec: [a]}}}":                                       "names no node",
		"{nodes: {only: [a], expect: replaced, upgrade: {exec: [a]}}}":                    "whose new nodes have other names",
		"{nodes: {only: [" + strings.Repeat("a, ", 200) + "a], upgrade: {exec: [a]}}}":    "the limit is 200",
	} {
		_, err := Decode([]byte("{apiVersion: refit/v1, kind: Upgrade, cluster: a, steps: [" + steps + "]}"))
		if want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}
