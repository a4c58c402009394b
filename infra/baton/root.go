package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "baton",
		Short:         "A durable AI agent for Slack, on Lambda, SQS and DynamoDB",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		checkCommand(),
		consoleCommand(),
		demoCommand(),
		devCommand(),
		doctorCommand(),
		functionCommand(),
		manifestCommand(),
		pauseCommand(),
		secretsCommand(),
		toolsCommand(),
		unpauseCommand(),
		versionCommand(),
	)
	return root
}
