package specfile

import (
	"strings"
	"testing"
)

func TestWhereAChartComesFrom(t *testing.T) {
	for fields, want := range map[string]string{
		`chart: ./app, crds: apply`:                                                   "",
		`chart: app, repo: "https://charts.example.com/a@b", version: 1.10`:           "",
		`chart: app, repo: team, version: ">=1.2 <2"`:                                 "",
		`chart: app, repo: "oci://example.com/team"`:                                  "",
		`chart: "oci://example.com:5000/app", version: v1.2.3+4`:                      "",
		`chart: "oci://example.com/app:1.2.3@sha256:` + strings.Repeat("a", 64) + `"`: "",

		`chart: app, repo: "https://me:hunter2@example.com"`:        "repo: has credentials in it",
		`chart: app, repo: "https://hunter2@example.com"`:           "repo: has credentials in it",
		`chart: app, repo: "https://me:hunter2#%@example.com"`:      "repo: has credentials in it",
		`chart: app, repo: "https://me:hunter2/x@example.com"`:      "repo: not a repository",
		`chart: app, repo: "https://example.com?token=hunter2"`:     "repo: has a ? or a #",
		`chart: "oci://me:hunter2@example.com/app"`:                 "chart: has credentials in it",
		`chart: "https://example.com/app.tgz?sig=hunter2"`:          "chart: only an oci:// address",
		`chart: "oci://example.com"`:                                "chart: not the address of a chart",
		`chart: app, repo: "s3://bucket"`:                           "repo: not a repository",
		`chart: team/app, repo: team`:                               "chart: not the name of a chart",
		`chart: ./app, version: 1.2.3`:                              "version: a chart at a path has only one",
		`chart: "oci://example.com/app:1.2.3", version: 1.2.3`:      "version: chart has a tag or a digest already",
		`chart: app, repo: team, version: newest`:                   "is not a chart version or a range",
		`revision: 3, test: true, timeout: 1m, allowDestroy: ["*"]`: "",
		`revision: 3, chart: ./app`:                                 "chart: can't be used with revision",
		`revision: 3, repo: "https://me:hunter2@example.com"`:       "repo: can't be used with revision",
		`revision: 3, version: 1.2.3`:                               "version: can't be used with revision",
		`revision: 3, values: {a: b}`:                               "values: can't be used with revision",
		`revision: 3, valuesFiles: [a.yaml]`:                        "valuesFiles: can't be used with revision",
		`revision: 3, valuesMode: merge`:                            "valuesMode: can't be used with revision",
		`revision: 3, install: true`:                                "install: can't be used with revision",
		`revision: 3, crds: skip`:                                   "crds: can't be used with revision",
		`revision: 0`:                                               "write a whole number from 1 up",
		`revision: -1`:                                              "write a whole number from 1 up",
		`revision: last`:                                            "write a whole number from 1 up",
		`chart: ./app, crds: replace`:                               "crds: ",
	} {
		_, err := Decode([]byte("apiVersion: refit/v1\nkind: Upgrade\ncluster: c\nsteps:\n- helm: {releases: [{name: a, namespace: b, " + fields + "}]}"))
		got := ""
		if err != nil {
			got = err.Error()
		}
		if (got == "") != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}
