package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type buildInfo struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print refit's version", Args: cobra.NoArgs}
	out := addOutput(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		b := buildInfo{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
		if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
			b.Version = info.Main.Version
		}
		if out.isJSON() {
			return printJSON(b)
		}
		_, err := fmt.Printf("refit %s, %s, %s\n", b.Version, b.Go, b.Platform)
		return err
	}
	return cmd
}
