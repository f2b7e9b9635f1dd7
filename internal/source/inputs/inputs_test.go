package inputs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

const upgradeFile = `apiVersion: refit/v1
kind: Upgrade
cluster: c
validate: {checks: [{name: a, when: [end], exec: [bash, check.sh]}]}
steps:
  - terraform: {dir: infra, varFiles: [secret.tfvars]}
  - nodes: {upgrade: {exec: [./bin/node, progress.yaml]}}
  - run: {exec: [kubectl, apply, -f, job.yaml]}
  - helm: {releases: [{name: a, namespace: a, chart: chart, valuesFiles: [values.yaml]}]}
`

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

func project(t *testing.T, dir string) spec.Upgrade {
	t.Helper()
	write(t, dir, "infra/main.tf", `module "a" { source = "../modules/a" }
resource "local_file" "out" { filename = "${path.module}/out.yaml" }
locals { out = file("out.yaml") }`)
	write(t, dir, "modules/a/main.tf", `locals { a = templatefile("${path.module}/init.tftpl", {}) }`)
	write(t, dir, "bin/node", "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\necho >scratch.sh >>node.log")
	for name := range strings.FieldsSeq(`modules/a/init.tftpl modules/b/main.tf infra/out.yaml secret.tfvars bin/lib.sh scratch.sh node.log progress.yaml
		job.yaml values.yaml check.sh chart/Chart.yaml chart/templates/a.yaml`) {
		write(t, dir, name, "first")
	}
	u, err := specfile.Decode([]byte(upgradeFile))
	require.NoError(t, err)
	return u
}

func TestOnlyWhatAStepReadsCounts(t *testing.T) {
	for name, want := range map[string]string{
		"infra/main.tf": "infra/*.tf", "infra/new.tf.json": "infra/*.tf", "infra/new.auto.tfvars": "infra/*.tfvars", "secret.tfvars": "secret.tfvars",
		"modules/a/more.tf": "modules/a/*.tf", "modules/a/init.tftpl": "modules/a/init.tftpl", "bin/lib.sh": "bin/lib.sh",
		"job.yaml": "job.yaml", "values.yaml": "values.yaml", "check.sh": "check.sh",

		"infra/terraform.tfstate": "", "infra/.terraform.lock.hcl": "", "infra/.terraform/modules/x.tf": "", "infra/out.yaml": "", "infra/README.md": "",
		"modules/b/main.tf": "", "scratch.sh": "", "node.log": "", "progress.yaml": "",
	} {
		dir := t.TempDir()
		u := project(t, dir)
		before := Read(u, contract.Dir(dir))
		write(t, dir, name, "second")
		var changed []string
		for i, now := range Read(u, contract.Dir(dir)) {
			changed = append(changed, before[i].Changed(now)...)
		}
		if name == "infra/main.tf" { // it no longer calls its module
			changed = changed[:1]
		}
		assert.Equal(t, want, strings.Join(changed, " "), name)
	}
}

func TestTheCallersFilesAreComparedWithTheWorkers(t *testing.T) {
	top, worker := t.TempDir(), t.TempDir()
	u := project(t, filepath.Join(top, "clusters/prod"))
	project(t, worker)
	write(t, top, ".gitignore", "secret.tfvars")
	write(t, top, "clusters/prod/infra/sizes.auto.tfvars", "second")
	git(t, top, "init", "add .", "commit -m a")
	for _, name := range []string{"secret.tfvars", "README.md", "infra/sizes.auto.tfvars", "infra/terraform.tfvars", "infra/override.tf", "chart/charts/dependency.tgz", "chart/templates/a.yaml", "values.yaml"} {
		write(t, worker, name, "second")
	}
	for dir, folder := range map[string]string{"": "clusters/prod", "prod": "clusters", "clusters/prod": "clusters/prod", "/srv/platform/clusters/prod": "."} {
		u.Source.Dir = dir
		assert.Equal(t, []string{"chart", "values.yaml"}, Differing(Meant(t.Context(), u, filepath.Join(top, folder)), u, contract.Dir(worker)), dir)
	}
	assert.Empty(t, Meant(t.Context(), u, t.TempDir()))
}

func TestARollMayWriteTheValuesThatItNames(t *testing.T) {
	dir := t.TempDir()
	u := project(t, dir)
	write(t, dir, "bin/lib.sh", "echo \"last: $REFIT_NODE\" >values.yaml; ./check.sh")
	files := Read(u, contract.Dir(dir))
	assert.Empty(t, files[3])
	assert.Equal(t, []string{"check.sh"}, files[4].Names())

	u.Steps[1].Nodes.Hooks = []spec.Hook{{Run: spec.Action{Exec: []string{"kubectl", "apply", "-f", "job.yaml"}}}}
	u.Steps[1].Nodes.Upgrade.Exec = []string{"ansible-playbook", "progress.yaml", "./bin/node"}
	assert.Contains(t, Read(u, contract.Dir(dir))[1], "progress.yaml")
	assert.Contains(t, Read(u, contract.Dir(dir))[1], "job.yaml")
	write(t, dir, "bin/lib.sh", "render >job.yaml")
	assert.NotContains(t, Read(u, contract.Dir(dir))[1], "job.yaml")
}

func TestFilesOfAddonsCountForStepsThatMayChangeTheVersion(t *testing.T) {
	dir := t.TempDir()
	u := project(t, dir)
	u.Addons = []string{"rows.yaml"}
	write(t, dir, "rows.yaml", "first")
	files, meant := Read(u, contract.Dir(dir)), Meant(t.Context(), u, dir)
	assert.Contains(t, files[0], "rows.yaml")
	assert.NotContains(t, files[3], "rows.yaml")
	write(t, dir, "rows.yaml", "second")
	assert.Equal(t, []string{"rows.yaml"}, Differing(meant, u, contract.Dir(dir)))
}

func TestAStepsTextHasItsScriptsAndModules(t *testing.T) {
	dir := t.TempDir()
	u := project(t, dir)
	write(t, dir, "bin/lib.sh", "upgrade keda")
	write(t, dir, "modules/a/main.tf", `resource "helm_release" "cilium" {}`)
	assert.Contains(t, Text(u.Steps[0], contract.Dir(dir)), "cilium")
	assert.NotContains(t, Text(u.Steps[0], contract.Dir(dir)), "keda")
	assert.Contains(t, Text(u.Steps[1], contract.Dir(dir)), "keda")
	assert.Contains(t, Text(u.Steps[2], contract.Dir(dir)), "job.yaml")
}
