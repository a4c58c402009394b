package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton-agent/baton/pkg/ops"
)

const (
	// askPatience is how long a request may get no update before the reason is looked up and shown.
	askPatience = 10 * time.Second
	stopLimit   = 5 * time.Second
)

func askCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ask [TEXT...]", Short: "Talk to an agent in the terminal",
		Long: "Ask an agent, and print its answer as it is written. Without TEXT, a terminal starts a chat and a pipe is the request.\n" +
			"Tool calls go to standard error, and one that needs approval asks for y or n. Ctrl-C stops the turn.\n" +
			"The exit code is 6 if there is no answer, and 5 if the request is stored but held up, as by a pause.",
		Example: "  baton ask What time is it in Oslo?\n  git diff | baton ask --agent reviewer --stack baton",
	}
	a := &asker{cmd: cmd}
	cmd.Flags().StringVar(&a.request.Agent, "agent", "", "the `AGENT` (default: the config's default)")
	cmd.Flags().StringVarP(&a.request.Conversation, "conversation", "c", "",
		"go on with the conversation `ID` of an earlier ask")
	cmd.MarkFlagsMutuallyExclusive("agent", "conversation")
	cmd.Flags().BoolVar(&a.asJSON, "json", false, "print each whole reply as JSON, and stream nothing")
	return onTarget(cmd, func(client *ops.Client, args []string) error {
		a.client = client
		a.input = newPrompter(cmd)
		if a.request.Agent != "" {
			if err := checkAgent(cmd, client, a.request.Agent); err != nil {
				return err
			}
		}
		switch {
		case len(args) > 0:
			return a.ask(strings.Join(args, " "))
		case isTerminal(cmd.InOrStdin()):
			return a.chat()
		}
		text, err := interruptibly(cmd.Context(), func() ([]byte, error) {
			return io.ReadAll(io.LimitReader(cmd.InOrStdin(), ops.MaxRequest+1))
		})
		if err != nil {
			return fmt.Errorf("read the request: %w", err)
		}
		return a.ask(string(text))
	})
}

// asker holds a person's conversation in the terminal.
type asker struct {
	cmd     *cobra.Command
	client  *ops.Client
	input   *prompter
	request ops.Request
	asJSON  bool
	// shown is the text of this turn that has been printed, and midLine is set if it does not end a line.
	shown   strings.Builder
	midLine bool
}

func (a *asker) chat() error {
	remark(a.cmd, "Type a request. Ctrl-D ends the chat.")
	for {
		text, err := a.input.line("> ")
		if err == nil && text != "" {
			err = a.ask(text)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case exitCode(err) == exitUnanswered, errors.Is(err, ops.ErrInvalid):
			remark(a.cmd, "%v", err)
		case err != nil:
			return err
		}
	}
}

func (a *asker) ask(text string) error {
	ctx := a.cmd.Context()
	a.request.Text = text
	id, mail, err := a.client.Ask(ctx, a.request)
	if err != nil {
		return err
	}
	if a.request.Conversation == "" && !a.asJSON {
		remark(a.cmd, "· conversation %s", id)
	}
	a.request.Conversation = id
	a.shown.Reset()
	silence := time.AfterFunc(askPatience, func() {
		if t, err := a.client.Timeline(ctx, id); err == nil {
			remark(a.cmd, "· %s", plain(t.Why))
		}
	})
	reply, err := a.client.Follow(ctx, id, mail, func(u ops.Update) error {
		silence.Stop()
		return a.update(u)
	})
	silence.Stop()
	a.endLine()
	switch {
	case ctx.Err() != nil:
		return a.interrupt(id)
	case errors.Is(err, ops.ErrStalled):
		return fmt.Errorf("%w\nThe request is stored, and is answered once the work goes on. "+
			"`baton show %s` follows it, and `baton stop %[2]s` ends it", err, id)
	case errors.Is(err, ops.ErrRefused):
		return exitError{fmt.Errorf("no answer in %s: %w", id, err), exitUnanswered}
	case err != nil:
		return fmt.Errorf("%w; the turn goes on, and `baton show %s` follows it", err, id)
	}
	return a.finish(reply)
}

func (a *asker) finish(reply ops.Reply) (err error) {
	switch {
	case a.asJSON:
		err = printJSON(a.cmd, reply)
	case !strings.Contains(withoutSpaces(a.shown.String()), withoutSpaces(reply.Text)):
		err = a.write(reply.Text) // It was not streamed, as when Baton answers in the model's place.
		a.endLine()
	}
	if reply.Turn.Ending != "answered" && reply.Turn.Ending != "silent" {
		return exitError{errors.New(plain(reply.Turn.Why)), exitUnanswered}
	}
	return err
}

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

// interrupt stops the turn, which would otherwise go on with nobody watching.
func (a *asker) interrupt(id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(a.cmd.Context()), stopLimit)
	defer cancel()
	if _, err := a.client.Stop(ctx, id); err != nil && !errors.Is(err, ops.ErrRefused) {
		remark(a.cmd, "The turn may go on, since it could not be stopped: %v", err)
	}
	return context.Canceled
}

func (a *asker) write(text string) error {
	a.shown.WriteString(text)
	a.midLine = !strings.HasSuffix(text, "\n")
	_, err := io.WriteString(a.cmd.OutOrStdout(), prose(text))
	return err
}

func (a *asker) endLine() {
	if a.midLine {
		fmt.Fprintln(a.cmd.OutOrStdout())
	}
	a.midLine = false
}

func (a *asker) update(u ops.Update) error {
	s := u.Span
	switch {
	case s != nil && awaitsApproval(*s):
		a.endLine()
		return a.decide(*s)
	case a.asJSON:
	case u.Text != "":
		return a.write(u.Text)
	case u.Discard:
		a.endLine()
		remark(a.cmd, "· the text above was cut short, and does not count")
	case s.Kind == "note" && s.Name != "retry", s.Outcome == "ok":
	case s.End.IsZero():
		a.endLine()
		remark(a.cmd, "· %s", brief(s.Name+" "+s.Text, 100))
	default:
		a.endLine()
		remark(a.cmd, "· %s", brief(s.Name+" "+s.Outcome+" "+s.Detail, 100))
	}
	return nil
}

// decide puts an approval to the person. If nobody is there, the turn waits for a decision from elsewhere.
func (a *asker) decide(s ops.Span) error {
	ctx, id := a.cmd.Context(), a.request.Conversation
	remark(a.cmd, "%s", approvalWords(s))
	yes, err := a.input.yes("Approve it?")
	switch {
	case errors.Is(err, io.EOF):
		remark(a.cmd, "Waiting until %s for `baton approve %s %d`, or deny.", clock(s.Deadline), id, s.Wait)
		return nil
	case err != nil:
		return err
	case yes:
		_, err = a.client.Approve(ctx, id, s.Wait)
	default:
		_, err = a.client.Deny(ctx, id, s.Wait, "")
	}
	if errors.Is(err, ops.ErrRefused) {
		remark(a.cmd, "· %s", plain(err.Error()))
		return nil
	}
	return err
}
