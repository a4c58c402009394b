package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

const agentArgument = "the agent's name in the config, such as default"

// pauseState is what pause and unpause print as JSON.
type pauseState struct {
	Agent  string `json:"agent"`
	Paused bool   `json:"paused"`
	Woken  int    `json:"woken"`
}

func pauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause AGENT",
		Short: "Hold back an agent's work; its mail waits",
		Long:  "Keep an agent from starting any model call or tool call. A call that is under way finishes. Messages are kept.",
		Args:  exactly(agentArgument),
	}
	asJSON := jsonFlag(cmd)
	return onTargetWith(cmd, agentNames, func(client *ops.Client, args []string) error {
		if err := checkAgent(cmd, client, args[0]); err != nil {
			return err
		}
		if err := client.Pause(cmd.Context(), args[0]); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, pauseState{Agent: args[0], Paused: true})
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(),
			"Within ten seconds %s starts no new step. Its mail waits for `baton unpause %[1]s`.\n", args[0])
		return err
	})
}

func unpauseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "unpause AGENT", Short: "Let a paused agent go on", Args: exactly(agentArgument)}
	asJSON := jsonFlag(cmd)
	return onTargetWith(cmd, agentNames, func(client *ops.Client, args []string) error {
		if err := checkAgent(cmd, client, args[0]); err != nil {
			return err
		}
		woken, err := during(cmd, "Waking conversations", func(*progress) (int, error) {
			return client.Unpause(cmd.Context(), args[0])
		})
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, pauseState{Agent: args[0], Woken: woken})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is running. Conversations woken: %d.\n", args[0], woken)
		return err
	})
}

// checkAgent refuses a misspelt agent. If the worker cannot say which agents exist, the name is accepted, since a
// broken worker may be the reason for the pause.
func checkAgent(cmd *cobra.Command, client *ops.Client, agent string) error {
	if release, err := client.Release(cmd.Context()); err != nil {
		remark(cmd, "baton: the agent's name is not checked: %s", plain(err.Error()))
	} else if !slices.Contains(release.Agents, agent) {
		return exitError{
			fmt.Errorf("stack %s has no agent %q; it has %s",
				client.Stack().Name, agent, strings.Join(release.Agents, ", ")), exitNotFound,
		}
	}
	return nil
}
