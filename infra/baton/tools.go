package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

func toolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tools [--stack NAME | --config FILE]",
		Short: "List each tool's policy and size, and who can reach it",
		Long: "List each agent's tools, with the policy that is in force and an estimate of the tokens that each adds to a request.\n" +
			"Then say who can reach each tool, by any agent. MCP servers are asked for their tools, and none is called. Your Go\n" +
			"tools need --stack or --worker. The exit code is 1 if a server cannot be listed, or a policy names no tool.",
		Args: cobra.NoArgs,
	}
	open, asJSON := subjectFlags(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		subject, err := open()
		if err != nil {
			return err
		}
		var findings []ops.Finding
		tools, err := during(cmd, "Asking for the tools", func(*progress) (tools []ops.Tool, err error) {
			tools, findings, err = subject.Tools(cmd.Context())
			return tools, err
		})
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd, map[string]any{"tools": tools, "findings": findings})
		} else {
			err = printTools(cmd, tools)
			if err == nil {
				passed := func(f ops.Finding) bool { return f.Status == ops.OK }
				err = printFindings(cmd, slices.DeleteFunc(slices.Clone(findings), passed))
			}
		}
		if err != nil {
			return err
		}
		return failures(findings)
	}
	return cmd
}

func printTools(cmd *cobra.Command, tools []ops.Tool) error {
	out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "AGENT\tTOOL\tSOURCE\tAPPROVAL\tREPLAY\tTIMEOUT\tTOKENS\tOFFERED")
	var agents []string
	tokens := map[string]int{}
	for _, t := range tools {
		offered := "no: " + plain(t.Withheld)
		if t.Withheld == "" {
			offered = "yes"
			tokens[t.Agent] += t.Tokens
		}
		agents = append(agents, t.Agent)
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\t%d\t%s\n",
			t.Agent, plain(t.Name), t.Source, t.Approval, t.Replay, t.Timeout, t.Tokens, offered)
	}
	fmt.Fprintln(out)
	for _, agent := range slices.Compact(agents) {
		fmt.Fprintf(out, "The tools offered to %s add about %d tokens to each request.\n", agent, tokens[agent])
	}
	printReach(out, tools)
	return out.Flush()
}

// printReach lists who may use and approve each tool, so that an agent which offers it more loosely stands out.
func printReach(out io.Writer, tools []ops.Tool) {
	type terms struct{ tool, usableBy, approvedBy string }
	var rows []terms
	var ways []string
	agents := map[terms][]string{}
	for _, t := range tools {
		if t.UsableBy == "" { // It is withheld, or the worker is older than this command.
			continue
		}
		row := terms{t.Name, t.UsableBy, t.ApprovedBy}
		if agents[row] == nil {
			rows = append(rows, row)
		}
		agents[row] = append(agents[row], t.Agent)
		ways = append(ways, fmt.Sprintf("%s is reached by %s.", t.Agent, t.ReachedBy))
	}
	if len(rows) == 0 {
		return
	}
	slices.SortStableFunc(rows, func(a, b terms) int { return strings.Compare(a.tool, b.tool) })
	fmt.Fprintln(out, "\nTOOL\tAGENTS\tWHO MAY ASK\tWHO APPROVES")
	for _, row := range rows {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", plain(row.tool),
			strings.Join(agents[row], ", "), row.usableBy, row.approvedBy)
	}
	fmt.Fprintf(out, "\n%s\n", strings.Join(slices.Compact(ways), "\n"))
}
