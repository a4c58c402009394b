package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

// maxBlocked is the most that one listing returns.
const maxBlocked = 10000

func stopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stop ID|LINK", Short: "End the work in a conversation, and its sub-agents'",
		Args: exactly(conversationArgument),
	}
	act := newAction(cmd)
	return onTarget(cmd, func(client *ops.Client, args []string) error {
		mail, err := client.Stop(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return act.confirm(client, args[0], mail, "Stopped")
	})
}

func resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resume [ID|LINK] [--all-blocked]", Short: "Let a blocked or failed turn go on from its failed step",
		Example: "  baton resume --all-blocked --stack baton    # after an outage, or a new API key",
	}
	act := newAction(cmd)
	all := cmd.Flags().Bool("all-blocked", false, "resume every blocked turn, and wait for none")
	turn := cmd.Flags().Int("turn", 0,
		"the turn's `NUMBER`, which in a thread may be a stopped one's, to run it again (default: the newest that can go on)")
	cmd.MarkFlagsMutuallyExclusive("all-blocked", "turn")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if *all && len(args) != 0 || !*all && len(args) != 1 {
			return errors.New("resume takes either --all-blocked or one argument: " + conversationArgument)
		}
		return nil
	}
	return onTarget(cmd, func(client *ops.Client, args []string) error {
		if *all {
			return resumeAll(cmd, client, *act.asJSON)
		}
		mail, err := client.Resume(cmd.Context(), args[0], *turn)
		if err != nil {
			return err
		}
		return act.confirm(client, args[0], mail, "Resumed")
	})
}

// resumeAll also reads the conversations that are listed as working, since one of those may have a blocked turn too.
func resumeAll(cmd *cobra.Command, client *ops.Client, asJSON bool) error {
	sent := []receipt{}
	failed := 0
	more := false
	_, err := during(cmd, "Looking for blocked turns", func(p *progress) (any, error) {
		var ids []string
		for _, stages := range [][]string{{"blocked"}, {"preparing", "streaming", "completing", "waiting"}} {
			list, err := client.Conversations(cmd.Context(), ops.Filter{Stages: stages, Limit: maxBlocked})
			if err != nil {
				return nil, err
			}
			more = more || len(list) == maxBlocked
			for _, c := range list {
				// A sub-agent is resumed by its parent.
				if !strings.HasPrefix(c.ID, "child:") && !slices.Contains(ids, c.ID) {
					ids = append(ids, c.ID)
				}
			}
		}
		for i, id := range ids {
			p.set("%d of %d conversations", i, len(ids))
			receipts, err := resumeBlocked(cmd, client, id)
			sent = append(sent, receipts...)
			if cmd.Context().Err() != nil {
				return nil, cmd.Context().Err()
			}
			if err != nil { // One failure must not hold up the rest.
				failed++
				remark(cmd, "%s: %v", id, err)
			}
		}
		return nil, nil
	})
	if err != nil {
		return err
	}
	err = printList(cmd, asJSON, sent, "Nothing was resumed.", "RESUMED\tWAS", func(r receipt) []string {
		return []string{r.Conversation, brief(r.Why, 100)}
	})
	if more {
		remark(cmd, "There may be more; run this again.")
	}
	if failed > 0 {
		return fmt.Errorf("conversations that could not be read or resumed: %d", failed)
	}
	return err
}

// resumeBlocked goes by the log, since the listing may be stale.
func resumeBlocked(cmd *cobra.Command, client *ops.Client, id string) (sent []receipt, err error) {
	t, err := client.Timeline(cmd.Context(), id)
	if err != nil {
		return nil, err
	}
	for _, turn := range t.Turns {
		if turn.Stage != "blocked" {
			continue
		}
		if turn.Failure != nil && turn.Failure.Code == "spend_limit" { // That would grant another budget.
			remark(cmd, "%s has used its budget, and is left; name it to let it spend more.", id)
			continue
		}
		mail, err := client.Resume(cmd.Context(), id, turn.ID)
		if err != nil {
			return sent, err
		}
		why, _, _ := strings.Cut(turn.Why, ". ")
		sent = append(sent, receipt{Conversation: id, Mail: mail, Outcome: "stored", Why: why})
	}
	return sent, nil
}

func approveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve ID|LINK [WAIT]",
		Short: "Approve a tool call, in the name of your AWS principal", Args: decisionArgs,
		Long: "Approve a tool call, whoever its approvers are. The card and the audit record name your AWS principal.\n" +
			"WAIT is its number in `baton show`. Without it, the one open approval is shown first.",
	}
	act, agree := newAction(cmd), yesFlag(cmd)
	return onTarget(cmd, func(client *ops.Client, args []string) error {
		wait, err := chooseWait(cmd, client, args)
		if err == nil && len(args) == 1 {
			err = agree("Approve it?")
		}
		if err != nil {
			return err
		}
		mail, err := client.Approve(cmd.Context(), args[0], wait)
		if err != nil {
			return err
		}
		return act.confirm(client, args[0], mail, fmt.Sprintf("Approved wait %d of", wait))
	})
}

func denyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "deny ID|LINK [WAIT]", Short: "Deny a tool call, in the name of your AWS principal", Args: decisionArgs,
		Long: "Deny a tool call. The card and the audit record name your AWS principal.\n" +
			"WAIT is its number in `baton show`, and is needed only if several are open.",
	}
	act, reason := newAction(cmd), cmd.Flags().String("reason", "", "`TEXT` for the model and the audit record")
	return onTarget(cmd, func(client *ops.Client, args []string) error {
		wait, err := chooseWait(cmd, client, args)
		if err != nil {
			return err
		}
		mail, err := client.Deny(cmd.Context(), args[0], wait, *reason)
		if err != nil {
			return err
		}
		return act.confirm(client, args[0], mail, fmt.Sprintf("Denied wait %d of", wait))
	})
}

func decisionArgs(cmd *cobra.Command, args []string) error {
	if len(args) < 1 || len(args) > 2 {
		return fmt.Errorf("%s takes %s, and perhaps a wait's number", cmd.Name(), conversationArgument)
	}
	if _, err := strconv.ParseUint(args[len(args)-1], 10, 31); len(args) == 2 && err != nil {
		return fmt.Errorf("%.40q is not a wait's number; `baton show` lists them", args[1])
	}
	return nil
}

func chooseWait(cmd *cobra.Command, client *ops.Client, args []string) (int, error) {
	if len(args) == 2 {
		return strconv.Atoi(args[1])
	}
	t, err := readTimeline(cmd, client, args[0])
	if err != nil {
		return 0, err
	}
	open := openApprovals(t)
	for _, s := range open {
		remark(cmd, "%s", approvalWords(s))
	}
	switch len(open) {
	case 0:
		return 0, exitError{fmt.Errorf("nothing in %s is waiting for approval. %s", t.ID, t.Why), exitRefused}
	case 1:
		return open[0].Wait, nil
	}
	return 0, exitError{fmt.Errorf("%d approvals are open; add the number of one", len(open)), exitUsage}
}
