package devserver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/download"
)

// Version is the release of the temporal program that is fetched when none is installed.
const Version = "1.7.0"

const (
	releases        = "https://github.com/temporalio/cli/releases/download"
	mirrorVariable  = "REFIT_TEMPORAL_MIRROR"
	downloadTimeout = 15 * time.Minute
)

// Release says where the pinned temporal program for this platform is published.
func Release() download.Program {
	base := strings.TrimRight(cmp.Or(os.Getenv(mirrorVariable), releases), "/") + "/v" + Version
	return download.Program{
		URL:         fmt.Sprintf("%s/temporal_cli_%s_%s_%s.tar.gz", base, Version, runtime.GOOS, runtime.GOARCH),
		ChecksumURL: base + "/checksums.txt",
		Member:      "temporal",
	}
}

// findProgram looks on PATH, then in the cache, and then downloads.
func findProgram(ctx context.Context, log *zap.Logger) (string, error) {
	if program, err := exec.LookPath("temporal"); err == nil {
		return program, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", notInstalled(err)
	}
	program := filepath.Join(cache, "refit", "temporal-"+Version, "temporal")
	if _, err := exec.LookPath(program); err == nil {
		return program, nil
	}
	release := Release()
	log.Info("Downloading the Temporal server for local mode", zap.String("from", release.URL), zap.String("to", program))
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	if err := download.Install(ctx, release, program); err != nil {
		return "", notInstalled(err)
	}
	return program, nil
}

func notInstalled(cause error) error {
	return fmt.Errorf("local mode needs the temporal program, which is not on PATH and could not be downloaded: %w\n"+
		"Put it on PATH (brew install temporal, or see https://docs.temporal.io/cli), or set %s to a mirror of %s",
		cause, mirrorVariable, releases)
}
