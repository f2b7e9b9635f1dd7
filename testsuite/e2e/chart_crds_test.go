package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// definition has one version, whose spec has the given fields.
func definition(kind, version string, fields ...string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.folder.example.com, creationTimestamp: null}
spec:
  group: folder.example.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
    - {name: %[3]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%[4]s: {type: integer, default: 1}}}}}}}
`, kind, strings.ToLower(kind), version, strings.Join(fields, ": {type: string}, "))
}

func (s *scene) wantDefinitions(want string) {
	s.t.Helper()
	all := s.tool("kubectl", "get", "crds", `--output=go-template={{range .items}}{{if eq .spec.group "folder.example.com"}}{{.spec.names.kind}}`+
		`{{range $field, $_ := (index .spec.versions 0).schema.openAPIV3Schema.properties.spec.properties}}.{{$field}}{{end}} {{end}}{{end}}`)
	wantEqual(s.t, "the CRDs", strings.TrimSpace(all), want)
}

func TestCRDsAreAppliedFirstAndOnlyForward(t *testing.T) {
	s := newScene(t, workers(1)...)
	s.serve()
	s.write("charts/ingress/crds/all.yaml", definition("Route", "v1", "port"))
	s.write("charts/ingress/Chart.yaml", "{apiVersion: v2, name: ingress, version: 1.0.0, dependencies: [{name: extra, version: 1.0.0, condition: extra.enabled}]}")
	s.editionChart("charts/ingress/charts/extra", "1.0.0", "extra", "")
	s.write("charts/ingress/charts/extra/crds/extra.yaml", definition("Extra", "v1", "size"))
	s.must(s.InstallRelease(s.ctx, platform, "ingress", s.path("charts/ingress"), "extra.enabled=false"))
	defer s.tool("kubectl", "delete", "crd/routes.folder.example.com", "crd/gates.folder.example.com", "crd/extras.folder.example.com", "--ignore-not-found") // the lab keeps CRDs
	skip, apply := s.upgrade(helmStep(release("ingress", "crds: skip, "+newTag))), s.upgrade(helmStep(release("ingress", "crds: apply, "+newTag)))
	wantNoText(t, s.refit(0, "plan", skip, "--context=lab").output(), "crds-skipped")

	// The API server refuses to drop a stored version, so the good CRD before it isn't written either.
	s.write("charts/ingress/crds/all.yaml", definition("Gate", "v1", "width")+definition("Route", "v2", "port"))
	s.run(2, apply).wantOutput("CustomResourceDefinition routes.folder.example.com", "storedVersions")
	waived := s.upgradeWith("waive: [release-refused]", helmStep(release("ingress", "crds: apply, "+newTag)))
	s.run(1, waived).wantOutput("CRD routes.folder.example.com", "storedVersions")
	s.wantDefinitions("Route.port")
	s.wantRevisions("ingress", 1)

	s.write("charts/ingress/crds/all.yaml", definition("Gate", "v1", "width")+definition("Route", "v1", "host", "port"))
	s.refit(0, "plan", skip, "--context=lab").wantOutput("an upgrade skips them", "gates.folder.example.com (new)", "routes.folder.example.com (differs)")
	s.write("charts/ingress/templates/gate.yaml", "{apiVersion: folder.example.com/v1, kind: Gate, metadata: {name: main}, spec: {width: 2}}")
	gains := s.refit(0, "plan", apply, "--context=lab", "--diff").output()
	wantText(t, gains, "add    CustomResourceDefinition gates.", "change CustomResourceDefinition routes.",
		"routes.folder.example.com @@\n+ spec.versions[v1].schema.openAPIV3Schema.properties.spec.properties.host.type: string\n\n")
	wantNoText(t, gains, "crds-applied")
	s.run(1, s.upgrade(helmStep(release("ingress", "crds: apply, timeout: 10s, "+neverReady))))
	s.refit(0, "report", s.name).wantOutput("were applied, and are never rolled back: gates.")
	s.wantRolledBack("ingress")
	s.wantDefinitions("Gate.width Route.host.port")

	wantNoText(t, s.run(0, apply).output(), "crds-applied")
	wantEqual(t, "the gate's width", s.tool("kubectl", "get", "gate/main", "--namespace", platform, "--output=jsonpath={.spec.width}"), "2")

	s.write("charts/ingress/crds/all.yaml", definition("Gate", "v1", "height", "width")+definition("Route", "v1", "port"))
	s.refit(0, "plan", apply, "--context=lab").wantOutput("crds-applied", "after a rollback: routes.folder.example.com.")
	s.tool("kubectl", "annotate", "crd/gates.folder.example.com", "meta.helm.sh/release-name=gates", "meta.helm.sh/release-namespace=other")
	s.run(2, apply).wantOutput("belongs to release other/gates")
	s.run(0, skip)
	s.wantDefinitions("Gate.width Route.host.port")

	// Without the old overrides, the subchart is on.
	s.refit(0, "plan", s.upgrade(helmStep(release("ingress", "crds: skip, valuesMode: replace"))), "--context=lab").wantOutput("extras.folder.example.com (new)")
	install := s.upgrade(helmStep(releaseFrom("extra", "chart: charts/ingress/charts/extra, install: true")))
	wantNoText(t, s.run(0, install).output(), "crds-skipped")
	s.wantDefinitions("Extra.size Gate.width Route.host.port")
}
