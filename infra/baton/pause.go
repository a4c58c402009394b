package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

const agentArgument = "the agent's name in the config, such as default"

func pauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause AGENT --stack NAME",
		Short: "Hold back an agent's work; its mail waits",
		Long:  "Keep an agent from starting any model call or tool call. A call that is under way finishes. Messages are kept.",
		Args:  exactly(agentArgument),
	}
	stack := stackFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := openAgent(cmd, *stack, args[0])
		if err != nil {
			return err
		}
		if err := client.Pause(cmd.Context(), args[0]); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Within ten seconds %s starts no new step. Its mail waits for `baton unpause %[1]s --stack %s`.\n", args[0], *stack)
		return err
	}
	return cmd
}

func unpauseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "unpause AGENT --stack NAME", Short: "Let a paused agent go on", Args: exactly(agentArgument)}
	stack := stackFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := openAgent(cmd, *stack, args[0])
		if err != nil {
			return err
		}
		woken, err := client.Unpause(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is running. Conversations woken: %d.\n", args[0], woken)
		return err
	}
	return cmd
}

// openAgent refuses a misspelt agent. If the worker cannot say which exist, it goes on: that may be why one pauses.
func openAgent(cmd *cobra.Command, stack, agent string) (*ops.Client, error) {
	client, err := openStack(cmd.Context(), stack)
	if err != nil {
		return nil, err
	}
	if release, err := client.Release(cmd.Context()); err != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "baton: the agent's name is not checked: %s\n", plain(err.Error()))
	} else if !slices.Contains(release.Agents, agent) {
		return nil, fmt.Errorf("stack %s has no agent %q; it has %s", stack, agent, strings.Join(release.Agents, ", "))
	}
	return client, nil
}
