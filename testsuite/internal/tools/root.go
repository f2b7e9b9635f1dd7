package tools

import (
	"fmt"
	"os"
	"path/filepath"
)

// Read at start-up, because tests may change folder.
var startDir, _ = os.Getwd()

// Root returns the top folder of the checkout in which this process was started.
func Root() (string, error) {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "testsuite", "tools", "etcd", "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s is not inside a checkout of refit: run this from one", startDir)
}
