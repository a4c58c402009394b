package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Check a config, without calling anything",
		Long: "Check a config as the functions will read it. Each mistake is given with its line and its fix, and the exit code is 1.\n" +
			"What is valid and probably a mistake gets a warning. With --worker, a policy must name a Go or built-in tool.",
		Args: exactly("the config's path, as in `baton check infra/agent.yaml`"),
	}
	worker, asJSON := workerFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		summary, err := ops.Local{Path: args[0], Worker: *worker}.Check(cmd.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, summary)
		}
		for _, warning := range summary.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
		}
		secrets := strings.Join(slices.Concat(summary.Secrets, summary.APISecrets), ", ")
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid. Agents: %s. Secrets that it names: %s.\n",
			args[0], strings.Join(summary.Agents, ", "), cmp.Or(secrets, "none"))
		return err
	}
	return cmd
}
