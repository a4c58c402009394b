package main

import (
	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/infra/internal/demo"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Kill a worker in the middle of a turn, and watch the one reply arrive",
		Long: "Start a local stack, mention the bot, and kill its worker with SIGKILL in the middle of the turn. The exit code is 1\n" +
			"unless another worker takes over and exactly one reply stands. It needs no account, key or network, and keeps nothing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return demo.Run(cmd.Context(), cmd.OutOrStdout()) },
	}
}
