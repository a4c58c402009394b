package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

const rootHelp = `Baton is a durable AI agent for Slack, on Lambda, SQS and DynamoDB.

The commands that see and steer act on the "baton dev" that runs in this folder or, with --stack NAME and your
usual AWS credentials, on a deployment.`

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "baton",
		Short:         "A durable AI agent for Slack, on Lambda, SQS and DynamoDB",
		Long:          rootHelp + "\n\n" + exitHelp,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(functionCommand())
	addGroup(root, "Run on this machine:",
		demoCommand(), devCommand(), askCommand())
	addGroup(root, "See:",
		lsCommand(), showCommand(), usageCommand(), auditCommand(), exportCommand(), consoleCommand())
	addGroup(root, "Steer:",
		stopCommand(), resumeCommand(), approveCommand(), denyCommand(), pauseCommand(),
		unpauseCommand(), schedulesCommand(), forgetCommand(), repairCommand())
	addGroup(root, "Set up:",
		checkCommand(), doctorCommand(), manifestCommand(), secretsCommand(), toolsCommand(), versionCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
