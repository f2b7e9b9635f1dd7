package webhook

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/refit-project/refit/internal/wire"
	"github.com/refit-project/refit/spec"
)

// reach has the cluster, files and programs that an upgrade names, by field.
func reach(u spec.Upgrade) map[string][]string {
	fields := map[string][]string{"cluster": {u.Cluster}, "source.git": {u.Source.Git}, "source.dir": {u.Source.Dir}}
	addChecks := func(path string, v spec.Validate) {
		for i, check := range v.Checks {
			fields[fmt.Sprintf("%svalidate.checks[%d]", path, i)] = checkReach(check)
		}
	}
	addChecks("", u.Validate)
	for i, s := range u.Steps {
		add := func(field string, values ...string) { fields[fmt.Sprintf("steps[%d].%s", i, field)] = values }
		addChecks(fmt.Sprintf("steps[%d].", i), s.Validate)
		for path, a := range wire.Actions(s) {
			add(path+".exec[0]", program(a.Exec)...)
			if a.SSH != nil {
				add(path+".ssh", sshReach(a)...)
			}
			if a.Job != nil {
				add(path+".job", jobReach(*a.Job)...)
			}
			if a.SystemUpgrade != nil {
				add(path+".systemUpgrade", a.SystemUpgrade.Plan, repository(a.SystemUpgrade.Image))
			}
		}
		switch {
		case s.Terraform != nil:
			add("terraform.dir", s.Terraform.Dir)
			add("terraform.binary", string(s.Terraform.Binary))
			add("terraform.workspace", s.Terraform.Workspace)
			add("terraform.backendConfig", s.Terraform.BackendConfig...)
			add("terraform.varFiles", s.Terraform.VarFiles...)
		case s.Helm != nil:
			for j, release := range s.Helm.Releases {
				add(fmt.Sprintf("helm.releases[%d].chart", j), release.Chart)
				add(fmt.Sprintf("helm.releases[%d].repo", j), release.Repo)
				add(fmt.Sprintf("helm.releases[%d].valuesFiles", j), release.ValuesFiles...)
			}
		}
	}
	return fields
}

func checkReach(c spec.Check) []string {
	switch {
	case c.SSH != nil:
		return sshReach(c.Action())
	case c.Job != nil:
		return jobReach(*c.Job)
	case c.HTTP != nil:
		return []string{c.HTTP.URL, c.HTTP.TokenFile}
	case c.Prometheus != nil:
		return []string{c.Prometheus.URL, c.Prometheus.TokenFile}
	}
	return program(c.Exec)
}

// sshReach has the variables from which the presets take programs.
func sshReach(a spec.Action) []string {
	return []string{a.SSH.Config, a.SSH.User, string(a.SSH.Preset), strconv.FormatBool(a.SSH.Sudo), a.Env["KUBE_BINARIES"], a.Env["RELEASES_URL"]}
}

func program(exec []string) []string { return exec[:min(1, len(exec))] }

// jobReach counts the first argument as the program where there is no command, as an image with no entry point does.
func jobReach(j spec.Job) []string {
	return append([]string{j.Namespace, repository(j.Image)}, program(slices.Concat(j.Command, j.Args))...)
}

// repository leaves out an image's tag, which may follow the version.
func repository(image string) string {
	if i := strings.LastIndexAny(image, ":/"); i >= 0 && image[i] == ':' {
		return image[:i]
	}
	return image
}
