package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

func schedulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "schedules", Short: "List schedules, and pause, resume, run or delete one", Args: cobra.NoArgs,
		Long: "List the schedules that people have made, and those from the config. `baton show` has a schedule's runs.",
	}
	asJSON := jsonFlag(cmd)
	cmd.AddCommand(
		scheduleOrder("pause", "Paused", "Keep a schedule from running"),
		scheduleOrder("resume", "Resumed", "Let a paused schedule run again"),
		scheduleOrder("run", "Started", "Run a schedule now"),
		scheduleOrder("delete", "Deleted", "Delete a schedule that a person made"),
	)
	return onTarget(cmd, func(client *ops.Client, _ []string) error {
		all, err := client.Schedules(cmd.Context())
		if err != nil {
			return err
		}
		const header = "ID\tOWNER\tWHEN\tNEXT\tLAST\tPROMPT"
		return printList(cmd, *asJSON, all, "There are no schedules.", header, func(s ops.Schedule) []string {
			next := clock(s.Next)
			if s.Paused {
				next = "paused"
			}
			return []string{
				s.ID, s.Owner, s.When, next,
				strings.TrimSpace(clock(s.LastRun) + " " + s.LastResult), brief(s.Prompt, 60),
			}
		})
	})
}

func scheduleOrder(name, verb, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " ID", Short: short, Args: exactly("the schedule's id, as `baton schedules` or Slack shows it"),
	}
	act := newAction(cmd)
	return onTargetWith(cmd, scheduleIDs, func(client *ops.Client, args []string) error {
		mail, err := client.ChangeSchedule(cmd.Context(), args[0], name)
		if err != nil {
			return err
		}
		return act.confirm(client, args[0], mail, verb)
	})
}
