package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

func lsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ls", Short: "List conversations, the most recently active first", Args: cobra.NoArgs,
		Example: "  baton ls --state blocked,failed --stack baton",
	}
	var f ops.Filter
	cmd.Flags().StringSliceVar(&f.Stages, "state", nil, "only these `STATES`: "+strings.Join(ops.Stages(), ", "))
	cmd.Flags().StringVar(&f.Agent, "agent", "", "only this `AGENT`'s")
	cmd.Flags().IntVarP(&f.Limit, "limit", "n", 50, "how many, up to 10000")
	timeFlag(cmd, &f.Since, "since", "", "only those active since then")
	// The flag exists.
	_ = cmd.RegisterFlagCompletionFunc("state",
		cobra.FixedCompletions(ops.Stages(), cobra.ShellCompDirectiveNoFileComp))
	asJSON := jsonFlag(cmd)
	return onTarget(cmd, func(client *ops.Client, _ []string) error {
		if f.Limit == 0 {
			return exitError{errors.New("--limit must be from 1 to 10000"), exitUsage}
		}
		list, err := during(cmd, "Listing", func(*progress) ([]ops.Conversation, error) {
			return client.Conversations(cmd.Context(), f)
		})
		if err != nil {
			return err
		}
		if len(list) == f.Limit && !cmd.Flags().Changed("limit") {
			defer remark(cmd, "There may be more; raise --limit.")
		}
		const header = "ID\tSTATE\tAGENT\tLAST ACTIVE"
		return printList(cmd, *asJSON, list, "No conversation matches.", header, func(c ops.Conversation) []string {
			return []string{c.ID, c.Stage, c.Agent, clock(c.ActiveAt)}
		})
	})
}

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show ID|LINK", Short: "Show why a conversation did or did not answer, and its timeline",
		Args: exactly(conversationArgument),
		Long: "Show why a conversation did or did not answer, its turns, " +
			"and each message, step, wait, post and hand-over with its cost.\n" +
			"Texts are cut to a line. --json has more of them, and `baton export` has all.",
		Example: "  baton show 'https://example.slack.com/archives/C0123/p1798200000123456' --stack baton",
	}
	asJSON := jsonFlag(cmd)
	return onTarget(cmd, func(client *ops.Client, args []string) error {
		t, err := readTimeline(cmd, client, args[0])
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, t)
		}
		return printTimeline(cmd, t)
	})
}

func readTimeline(cmd *cobra.Command, client *ops.Client, id string) (*ops.Timeline, error) {
	return during(cmd, "Reading the log", func(*progress) (*ops.Timeline, error) {
		return client.Timeline(cmd.Context(), id)
	})
}

func printTimeline(cmd *cobra.Command, t *ops.Timeline) error {
	out := cmd.OutOrStdout()
	fact := func(name, text string) {
		if text != "" {
			fmt.Fprintf(out, "%-8s %s\n", name, plain(text))
		}
	}
	fact("ID", t.ID)
	fact("Agent", t.Agent)
	fact("State", t.Stage)
	fact("Why", t.Why)
	if f := t.Failure; f != nil {
		fact("Failure",
			strings.TrimSpace(fmt.Sprintf("%s, %s, reference %s %s", f.Code, f.Disposition, f.Ref, f.Model)))
	}
	fact("Cost", costWords(t.Cost))
	var turns, spans [][]string
	for _, turn := range t.Turns {
		turns = append(turns, []string{
			strconv.Itoa(turn.ID), brief(cmp.Or(turn.Name, turn.Actor), 30),
			brief(turn.Request, 40), took(turn.Start, turn.End),
			costWords(turn.Cost), brief(turn.Why, 100),
		})
	}
	for _, s := range t.Spans {
		spans = append(spans, spanRow(s))
	}
	if len(turns) > 0 {
		fmt.Fprintln(out)
		if err := printTable(out, "TURN\tWHO\tASKED\tTOOK\tCOST\tWHY", turns); err != nil {
			return err
		}
	}
	fmt.Fprintln(out)
	if t.Partial {
		fmt.Fprintln(out, "Older entries are left out; `baton export` has them.")
	}
	if err := printTable(out, "TIME\tTURN\tWHAT\tTOOK\tOUTCOME\tDETAIL", spans); err != nil {
		return err
	}
	for _, s := range openApprovals(t) {
		fmt.Fprintf(out, "\n%s\nDecide with `baton approve %s %d`, or deny.\n", approvalWords(s), plain(t.ID), s.Wait)
	}
	return nil
}

func spanRow(s ops.Span) []string {
	what := "  " + s.Kind + " " + brief(s.Name, 50)
	switch s.Kind {
	case "slice":
		what = fmt.Sprintf("slice %d, %s", s.Slice, s.Name)
	case "wait":
		what = fmt.Sprintf("  wait %d, %s", s.Wait, s.Name)
	case "mail", "note":
		what = "  " + s.Name
	}
	turn := ""
	if s.Turn != 0 {
		turn = strconv.Itoa(s.Turn)
	}
	details := []string{brief(s.Tool+" "+s.Text, 60), brief(s.Detail, 100), s.Child, costWords(s.Cost)}
	if s.By != "" {
		details = append(details, "by "+s.By)
	}
	details = slices.DeleteFunc(details, func(d string) bool { return d == "" })
	return []string{clock(s.Start), turn, what, took(s.Start, s.End), s.Outcome, strings.Join(details, " | ")}
}

func took(start, end time.Time) string {
	d := end.Sub(start)
	switch {
	case end.IsZero():
		return "open"
	case d <= 0:
		return ""
	case d >= time.Minute:
		return d.Round(time.Second).String()
	default:
		return d.String()
	}
}

func awaitsApproval(s ops.Span) bool {
	return s.Kind == "wait" && s.Name == "approval" && s.End.IsZero()
}

func openApprovals(t *ops.Timeline) []ops.Span {
	return slices.DeleteFunc(slices.Clone(t.Spans), func(s ops.Span) bool { return !awaitsApproval(s) })
}

// approvalWords shows the arguments whole, with nothing hidden.
func approvalWords(s ops.Span) string {
	return fmt.Sprintf("Wait %d asks to run %s with:\n  %s",
		s.Wait, plain(s.Tool), strings.ReplaceAll(escaped(s.Text), "\n", "\n  "))
}
