package addons

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withRows(t *testing.T, content string) (Table, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return BuiltIn().WithFile(path, "rows.yaml")
}

func TestAUsersRowsWin(t *testing.T) {
	table, err := withRows(t, "\ufeffaddons:\r\n"+`
  - {name: billing, images: [acme/billing], versions: [{version: 4.10, max: 1.30}]}
  - {name: rook, versions: [{version: 1.18, max: 1.35}, {version: 1.21, testedMax: "1.37"}]}
  - {name: cert-manager, images: [acme/certs], versions: [{version: 1.18.5, max: 1.34}]}
  - {name: flux, versions: [{version: 2.6, testedMax: 1.35}]}
  - {name: our-keda, images: [kedacore/keda], versions: [{version: 2.11, min: 1.34}]}
`)
	require.NoError(t, err)
	for image, want := range map[string]string{ // on 1.30 to 1.38
		"acme/billing:4.10.2":             "#XXXXXXXX",
		"acme/billing:4.1.0":              "?????????",
		"rook/ceph:v1.18.7":               "######XXX",
		"rook/ceph:v1.21.0":               "########+",
		"rook/ceph:v1.17.2":               "####XXXXX",
		"acme/certs:v1.18.4":              "####XXXXX",
		"cert-manager-controller:v1.18.5": "#####XXXX",
		"fluxcd/source-controller:v1.6.0": "######+++",
		"kedacore/keda:2.11.0":            "<<<<#####",
	} {
		assert.Equal(t, want, verdicts(t, find(t, table, image), 30, 38), image)
	}
	assert.Equal(t, "rows.yaml", find(t, table, "rook/ceph:v1.18.7").On(kubernetes(t, "1.36")).Source)
	assert.Equal(t, "#X", verdicts(t, find(t, BuiltIn(), "rook/ceph:v1.18.7"), 34, 35), "the built-in table has changed")
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	const rows = "addons:\n- name: keda\n  versions:\n  - "
	for content, want := range map[string]string{
		"":                                     "line 1: the file is empty",
		"- name: a":                            "line 1: this is not a set of fields",
		"{}":                                   "line 1: addons is missing",
		"addons:":                              "line 1: addons is not a list",
		"addons: []\n---\naddons: []":          "document",
		"addons:\n- images: [a]":               "line 2: an add-on needs a name",
		"addons:\n- name: certmanager":         "line 2: certmanager is a new add-on, and has no images",
		"addons:\n- {name: a, images: [a]}":    "line 2: a has no versions",
		"addons:\n- name: a\n  images: [a:v1]": "line 3: this is not an image's name",
		"addons:\n- name: keda\n- name: keda":  "line 3: keda is listed twice",
		"addons:\n- name: keda\n  read: today": "line 3: read is not a date",
		"addons:\n- name: a\n  sameMinor: 3":   "line 3: sameMinor is neither",
		rows + "{version: 2.1, maximum: 1.3}":  `line 4: "maximum" is not a field here; use version,`,
		rows + "{max: 1.34}":                   "line 4: the row has no version",
		rows + "{version: 2.x, max: 1.34}":     "line 4: version is not a version",
		rows + "{version: 2.1}":                "line 4: the row has no bound",
		rows + "{version: 2.1, max: }":         "line 4: max needs one value",
		rows + "{version: 2.1, max: 1.34.2}":   "line 4: max is not a minor version",

		rows + "{version: 2.1, min: 1.34, max: 1.30}":                           "line 4: the bounds are out of order",
		rows + "{version: 2.1, max: 1.34, knownUpTo: 1.33}":                     "line 4: a bound is past knownUpTo",
		rows + "{version: 2.1, max: 1.34}\n  - {version: 2.1.0, max: 1.35}":     "line 5: version 2.1.0 is listed twice",
		"addons:\n- {name: flux, versions: [{version: 2.10, testedMax: 1.37}]}": "line 2: the images of flux have other versions",
	} {
		_, err := withRows(t, content)
		assert.ErrorContains(t, err, "rows.yaml: ", content)
		assert.ErrorContains(t, err, want, content)
	}
}
