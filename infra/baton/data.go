package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export ID|LINK", Short: "Print all that is stored of a conversation", Args: exactly(conversationArgument),
		Long: "Print every log entry, piece of mail and file of a conversation and its sub-agents, one line of JSON each.\n" +
			"It works on a damaged conversation too.",
		Example: "  baton export slack:C0123:1798200000.123456 --stack baton > thread.jsonl",
	}
	cmd.Flags().Bool("json", true, "print JSON, which it always does")
	return onTarget(cmd, func(client *ops.Client, args []string) error {
		return export(cmd, func(w io.Writer) error { return client.Export(cmd.Context(), args[0], w) })
	})
}

func export(cmd *cobra.Command, write func(io.Writer) error) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	_, err := during(cmd, "Exporting", func(p *progress) (any, error) {
		return nil, write(&itemCounter{out: jsonWriter{out}, progress: p})
	})
	return errors.Join(err, out.Flush())
}

// itemCounter counts an export's items, each of which is one write.
type itemCounter struct {
	out          io.Writer
	progress     *progress
	items, bytes int
}

func (c *itemCounter) Write(p []byte) (int, error) {
	c.items++
	c.bytes += len(p)
	c.progress.set("item %d, %.1f MB", c.items, float64(c.bytes)/1e6)
	return c.out.Write(p)
}

func forgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "forget ID|LINK", Short: "Erase a conversation", Args: exactly(conversationArgument),
		Long: "Erase the log and files of a conversation and its sub-agents, once no work is under way in it.\n" +
			"Audit records, schedules that were made in it, backups and Slack's own messages stay.",
	}
	act, agree := newAction(cmd), yesFlag(cmd)
	act.done = func(t *ops.Timeline, mail string) bool { // The request is erased with the rest.
		isNote := func(s ops.Span) bool { return s.Kind == "note" && s.Name == "forgotten" }
		isRequest := func(s ops.Span) bool { return s.Mail == mail }
		return slices.ContainsFunc(t.Spans, isNote) && !slices.ContainsFunc(t.Spans, isRequest)
	}
	return onTarget(cmd, func(client *ops.Client, args []string) error {
		t, err := readTimeline(cmd, client, args[0])
		if err != nil {
			return err
		}
		if err := agree(plain(fmt.Sprintf("Erase %s for good? Turns in it: %d.", t.ID, len(t.Turns)))); err != nil {
			return err
		}
		mail, err := during(cmd, "Looking for its sub-agents", func(*progress) (string, error) {
			return client.Forget(cmd.Context(), t.ID)
		})
		if err != nil {
			return err
		}
		return act.confirm(client, t.ID, mail, "Erased")
	})
}

func repairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "repair ID|LINK", Short: "Let an unreadable conversation go on from its last good entry",
		Args: exactly(conversationArgument),
		Long: "Give up the log entries after the last good one, and any mail that cannot be read. Work that was under way at that\n" +
			"entry ends, and no tool call or post is repeated. The thread is told. Messages that came after the damage are answered.\n" +
			"If a backup has the damaged item, copying that back loses nothing.\n" +
			"If a bug stops the conversation, give up the mail that runs into it, or else the work under way.",
	}
	act, agree := newAction(cmd), yesFlag(cmd)
	dry := cmd.Flags().Bool("dry-run", false, "only say what would be given up")
	force := cmd.Flags().Bool("force", false, "give up even what a newer release wrote")
	return onTarget(cmd, func(client *ops.Client, args []string) error {
		d, err := during(cmd, "Reading the log", func(*progress) (ops.Damage, error) {
			return client.Diagnose(cmd.Context(), args[0])
		})
		if err != nil {
			return err
		}
		words := plain(d.Conversation+": "+d.Cause) +
			fmt.Sprintf("\nA repair keeps the log up to entry %d. Entries given up: %d. Mail given up: %d.",
				d.LastGood, d.Entries, len(d.Mail))
		if d.Bug && len(d.Mail) == 0 {
			words += "\nThe work under way ends. If it cannot be ended cleanly, the model also forgets the conversation so far."
		}
		switch {
		case *dry && *act.asJSON:
			return printJSON(cmd, d)
		case *dry:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), words)
			return err
		}
		remark(cmd, "%s", words)
		if d.Newer && !*force {
			return exitError{
				errors.New("a newer release wrote this; " +
					"deploy that release again and nothing is lost, or add --force"), exitRefused,
			}
		}
		if err := agree("Repair it?"); err != nil {
			return err
		}
		mail, err := client.Repair(cmd.Context(), d)
		if err != nil {
			return err
		}
		return act.confirm(client, d.Conversation, mail, "Repaired")
	})
}
