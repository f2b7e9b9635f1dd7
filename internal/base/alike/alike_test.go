package alike

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGroup(t *testing.T) {
	// Each is CLUSTER|TOPIC|TEXT.
	for name, c := range map[string]struct{ said, want []string }{
		"the same words":        {[]string{"a||down", "b||up", "c||down"}, []string{"0 [a c] down", "1 [b] up"}},
		"another topic":         {[]string{"a|x|down", "b|y|down"}, []string{"0 [a] down", "1 [b] down"}},
		"their own names":       {[]string{`eu||"eu" has eu-1`, `us||"us" has us-1`}, []string{`0 [eu us] "<cluster>" has <cluster>-1`}},
		"one alone":             {[]string{"eu||eu is down", "us||us is up"}, []string{"0 [eu] eu is down", "1 [us] us is up"}},
		"a name in a word":      {[]string{"us||us must use status", "eu||eu must use status"}, []string{"0 [us eu] <cluster> must use status"}},
		"a name that all quote": {[]string{"prod||namespace prod", "test||namespace prod", "dev||namespace dev"}, []string{"0 [prod test] namespace prod", "2 [dev] namespace dev"}},
		"a longer name":         {[]string{"c1||c10 is down", "c2||c20 is down"}, []string{"0 [c1] c10 is down", "1 [c2] c20 is down"}},
		"said twice":            {[]string{"a||down", "a||down"}, []string{"0 [a] down"}},
	} {
		var all []Said
		for _, said := range c.said {
			parts := strings.Split(said, "|")
			all = append(all, Said{parts[0], parts[1], parts[2:]})
		}
		var got []string
		for _, shared := range Group(all) {
			got = append(got, fmt.Sprint(shared.First, " ", shared.Clusters, " ", shared.Texts[0]))
		}
		assert.Equal(t, c.want, got, name)
	}
}
