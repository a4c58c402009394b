package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

func periodFlags(cmd *cobra.Command, p *ops.Period) {
	timeFlag(cmd, &p.Since, "since", "7d", "the period's start")
	timeFlag(cmd, &p.Until, "until", "", "its end, if not now")
}

func usageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "usage", Short: "Add up tokens and cost by person, channel and agent",
		Long: "Add up the model calls of a period. It reads the log of each conversation that has been active since the period began,\n" +
			"up to 10,000. Forgotten conversations, and calls that were lost to a crash, are not counted, so the\n" +
			"provider's bill can be higher. A + marks a sum that lacks a model with no price, and a ~ one that includes\n" +
			"the high price assumed for such a model under a dollar limit.",
		Example: "  baton usage --since 30d --by channel --stack baton",
	}
	var p ops.Period
	periodFlags(cmd, &p)
	groups := []string{"person", "channel", "agent"}
	by := cmd.Flags().StringSlice("by", groups, "the `TABLES` to print; JSON has them all")
	asJSON := jsonFlag(cmd)
	// The flag exists.
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(groups, cobra.ShellCompDirectiveNoFileComp))
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		for _, name := range *by {
			if !slices.Contains(groups, name) {
				return fmt.Errorf("--by takes person, channel or agent, and not %.40q", name)
			}
		}
		return cobra.NoArgs(cmd, args)
	}
	return onTarget(cmd, func(client *ops.Client, _ []string) error {
		u, err := during(cmd, "Reading conversations", func(report *progress) (*ops.Usage, error) {
			p.Progress = report.of
			return client.Usage(cmd.Context(), p)
		})
		if err != nil {
			return err
		}
		if u.Partial {
			remark(cmd, "Only the 10,000 most recently active conversations are counted.")
		}
		if len(u.Unreadable) > 0 {
			remark(cmd, "Counted in part, since they cannot be read whole: %s", strings.Join(u.Unreadable, " "))
		}
		if *asJSON {
			return printJSON(cmd, u)
		}
		return printUsage(cmd, u, *by)
	})
}

func printUsage(cmd *cobra.Command, u *ops.Usage, by []string) error {
	for _, name := range by {
		var rows [][]string
		for _, r := range map[string][]ops.Used{"person": u.People, "channel": u.Channels, "agent": u.Agents}[name] {
			rows = append(rows, []string{
				r.ID, brief(r.Name, 40), strconv.Itoa(r.Calls),
				strconv.Itoa(r.Cost.InputTokens), strconv.Itoa(r.Cost.CacheReadTokens),
				strconv.Itoa(r.Cost.CacheWriteTokens), strconv.Itoa(r.Cost.OutputTokens), dollars(r.Cost),
			})
		}
		if len(rows) == 0 {
			continue
		}
		header := strings.ToUpper(name) + "\tNAME\tCALLS\tINPUT\tCACHE READ\tCACHE WRITE\tOUTPUT\tCOST"
		if err := printTable(cmd.OutOrStdout(), header, rows); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout())
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Model calls: %d. Cost: %s. Conversations read: %d.\n",
		u.Total.Calls, dollars(u.Total.Cost), u.Conversations)
	return err
}

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", Short: "List tool calls and decisions by person, tool and time", Args: cobra.NoArgs,
		Long:    "List tool calls and decisions, oldest first, for up to 400 days. They outlive their conversations.",
		Example: "  baton audit --person U0123 --tool ops_restart --since 30d --stack baton",
	}
	var f ops.AuditFilter
	periodFlags(cmd, &f.Period)
	cmd.Flags().StringVar(&f.Person, "person", "",
		"only what this Slack user id or AWS `PRINCIPAL` asked for or decided")
	cmd.Flags().StringVar(&f.Tool, "tool", "", "only this `TOOL`, as the model names it")
	asJSON := jsonFlag(cmd)
	return onTarget(cmd, func(client *ops.Client, _ []string) error {
		records, err := during(cmd, "Reading each day's records", func(report *progress) ([]ops.AuditRecord, error) {
			f.Progress = report.of
			return client.Audit(cmd.Context(), f)
		})
		if err != nil {
			return err
		}
		return printList(cmd, *asJSON, records, "No record matches.", "TIME\tREQUESTER\tKIND\tTOOL\tOUTCOME\tBY\tCONVERSATION\tINPUT",
			func(r ops.AuditRecord) []string {
				return []string{
					clock(r.At), r.Requester, r.Kind, r.Tool, r.Outcome, r.By, r.Conversation, brief(r.Input, 80),
				}
			})
	})
}
