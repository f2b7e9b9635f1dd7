package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

const (
	// GitHub's signature lets anyone who sees one delivery guess at the secret offline.
	minSecretLength = 16
	// The decoders refuse far less than this, so a huge file is never read whole.
	maxFileBytes = 16 << 20
)

// Config is a configuration with its secrets read and its upgrade files checked.
type Config struct {
	url    string
	routes map[string]route
}

// route has its Upgrade as a path from the working folder.
type route struct {
	spec.Route
	provider provider
	secret   []byte
}

// Load reads the configuration and everything that it names.
func Load(path string) (Config, error) {
	data, err := readFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("the configuration can't be read: %w", err)
	}
	w, err := specfile.DecodeWebhook(data)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	c := Config{url: strings.TrimRight(w.URL, "/"), routes: map[string]route{}}
	for _, r := range w.Routes {
		if c.routes[r.Name], err = loadRoute(r, filepath.Dir(path)); err != nil {
			return Config{}, fmt.Errorf("%s: route %s: %w", path, r.Name, err)
		}
	}
	return c, nil
}

func loadRoute(r spec.Route, dir string) (route, error) {
	secret, from := os.Getenv(r.SecretEnv), "the variable "+r.SecretEnv
	if r.SecretFile != "" {
		data, err := readFile(resolve(dir, r.SecretFile))
		if err != nil {
			return route{}, fmt.Errorf("its secret can't be read: %w", err)
		}
		secret, from = string(data), "the file "+r.SecretFile
	}
	const remedy = "Make one with: openssl rand -hex 32"
	secret = strings.TrimSpace(strings.TrimPrefix(secret, "\ufeff"))
	switch {
	case secret == "":
		return route{}, fmt.Errorf("%s has no secret, and the receiver won't start without one. %s", from, remedy)
	case len(secret) < minSecretLength:
		return route{}, fmt.Errorf("the secret in %s is shorter than %d characters. %s", from, minSecretLength, remedy)
	}

	r.Upgrade = resolve(dir, r.Upgrade)
	_, err := readUpgradeFile(r)
	return route{Route: r, provider: providers[r.Provider], secret: []byte(secret)}, err
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileBytes))
}

// readUpgradeFile returns the route's file, which may be a fleet's, if it passes the checks.
func readUpgradeFile(r spec.Route) ([]byte, error) {
	data, err := readFile(r.Upgrade)
	if err != nil {
		return nil, fmt.Errorf("the upgrade file can't be read: %w", err)
	}
	if specfile.IsFleet(data) {
		return data, checkFleetFile(data, r)
	}
	return data, checkUpgradeFile(data, r)
}

// checkUpgradeFile also checks that the file declares the route's params, and where it lets them stand.
func checkUpgradeFile(data []byte, r spec.Route) error {
	t, err := specfile.DecodeTemplate(data)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Upgrade, err)
	}
	given, undeclared := sampleParams(t.Defaults, r.Params)
	if undeclared != "" {
		return fmt.Errorf("%s declares no param %q; add it there under params, with a default", r.Upgrade, undeclared)
	}
	if err := checkParamUses(t, r.Params); err != nil {
		return fmt.Errorf("%s: %w", r.Upgrade, err)
	}
	if _, err := specfile.DecodeWith(data, given); errors.As(err, new(specfile.Objection)) {
		return fmt.Errorf("%s: %w", r.Upgrade, err)
	}
	return nil
}

// sampleParams stands in for what a request would give, or names the first param that the upgrade lacks.
func sampleParams(u spec.Upgrade, sources map[string]string) (samples map[string]string, undeclared string) {
	samples = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		byDefault, declared := u.Params[name]
		if !declared {
			return nil, name
		}
		samples[name] = cmp.Or(byDefault, "1.0.0") // a request never gives an empty one
	}
	return samples, ""
}
