package activities

import (
	"context"
	"os"

	"github.com/refit-project/refit/internal/checks"
	"github.com/refit-project/refit/internal/helm"
	"github.com/refit-project/refit/internal/redact"
	"github.com/refit-project/refit/internal/terraform"
	"github.com/refit-project/refit/internal/wire"
)

// secretsOf gathers what a run's commands and Terraform must not be quoted on. It
// takes the files of every step, since any command can read them, and so checks them out.
func (s *set) secretsOf(ctx context.Context, run wire.Run) (redact.Secrets, error) {
	resolved, err := s.checkOut(ctx, run.Owner)
	if err != nil {
		return nil, err
	}
	known := redact.Secrets{}
	known.AddEnvironment(os.Environ())
	known.AddCredentials(redact.Unnamed, s.Cluster.Secrets()...)
	terraform.AddVariables(known, os.Environ())
	checks.AddTokens(known, resolved.Dir, resolved.Upgrade.Validate.Checks)
	for _, step := range resolved.Upgrade.Steps {
		checks.AddTokens(known, resolved.Dir, step.Validate.Checks)
		if t := step.Terraform; t != nil {
			for _, path := range terraform.ValueFiles(terraform.Locate(*t, resolved.Dir)) {
				terraform.AddVarFile(known, path)
			}
		}
		if step.Helm != nil {
			for _, r := range step.Helm.Releases {
				helm.AddValuesFiles(known, resolved.Dir.Paths(r.ValuesFiles))
			}
		}
	}
	return known, nil
}
