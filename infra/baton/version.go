package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version [--stack NAME]",
		Short: "Print this command's version, and a deployed stack's", Args: cobra.NoArgs,
	}
	stack, asJSON := stackFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON {
			return printVersionJSON(cmd, *stack)
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "baton %s %s %s/%s\n",
			version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		if err != nil || !cmd.Flags().Changed("stack") {
			return err
		}
		client, err := openStack(cmd.Context(), *stack)
		if err != nil {
			return err
		}
		release, err := client.Release(cmd.Context())
		if err != nil {
			return err
		}
		s := client.Stack()
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "stack %s in %s runs %s %s, deployed %s\n",
			s.Name, s.Region, release.Version, release.Go, s.DeployedAt.UTC().Format(time.RFC3339))
		return err
	}
	return cmd
}

func printVersionJSON(cmd *cobra.Command, stack string) error {
	out := map[string]any{"version": version(), "go": runtime.Version()}
	if cmd.Flags().Changed("stack") {
		client, err := openStack(cmd.Context(), stack)
		if err != nil {
			return err
		}
		release, err := client.Release(cmd.Context())
		if err != nil {
			return err
		}
		out["release"] = release
		out["stack"] = client.Stack()
	}
	return printJSON(cmd, out)
}

// packed is set by `make dist`.
var packed string

// version is the tag or commit that was stamped into the binary.
func version() string {
	if packed != "" {
		return packed
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
