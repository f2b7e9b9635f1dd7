package draft

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/refit-project/refit/internal/text"
)

// Context returns the wanted context if the kubeconfig has it, or with none wanted, the one that kubectl would use.
func Context(path, wanted string) (string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = path, nil
	kubeconfig, err := rules.Load()
	if err != nil {
		return "", fmt.Errorf("can't read the kubeconfig: %w", err)
	}
	if wanted == "" {
		wanted = kubeconfig.CurrentContext
	}
	names := text.List(slices.Collect(maps.Keys(kubeconfig.Contexts)), 10)
	switch {
	case names == "":
		return "", errors.New("no kubeconfig with a context was found. Set KUBECONFIG or pass --kubeconfig")
	case wanted == "":
		return "", fmt.Errorf("the kubeconfig has no current context. Pass --context with one of: %s", names)
	case kubeconfig.Contexts[wanted] == nil:
		return "", fmt.Errorf("the kubeconfig has no context %q. Pass --context with one of: %s", wanted, names)
	}
	return wanted, nil
}
