package ops

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os/user"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/state"
)

const maxReason = 1000

// Stop ends all the work that a conversation has been asked for so far.
//
// Like every action it is mail, signed with the caller's AWS principal. It returns the mail's id once that is stored,
// and the [Span] with that id says what a worker made of it.
func (c *Client) Stop(ctx context.Context, id string) (mailID string, err error) {
	name, s, err := c.load(ctx, id)
	if err != nil {
		return "", err
	}
	items, err := c.store.Mailbox(ctx, name)
	if err != nil {
		return "", err
	}
	m := conversation.Mail{Kind: mail.KindStop}
	// A stop leaves alone what was asked after it was sent, and this machine's clock may be behind.
	for _, t := range s.Turns {
		m.SentAt = max(m.SentAt, t.AskedAt)
	}
	if !busy(s, items) {
		return "", errorf(ErrRefused, "nothing is running in %s", name)
	}
	return c.send(ctx, name, m)
}

// busy reports whether a stop would find anything to end.
func busy(s *conversation.State, mailbox []state.MailItem) bool {
	unread := slices.ContainsFunc(mailbox, func(item state.MailItem) bool { return !s.HasTaken(item.ID) })
	waiting := slices.ContainsFunc(s.Waits.List, func(w *wait.Wait) bool { return w.End == nil })
	working := slices.ContainsFunc(s.Turns, func(t *conversation.Turn) bool { return t.Phase != conversation.PhaseEnded })
	return unread || len(s.Inbox) > 0 || waiting || working
}

// Resume lets a blocked or failed turn go on from its failed step, or runs a thread's stopped one again. Turn
// zero is the newest that is blocked or failed. A sub-agent is resumed only by its parent.
func (c *Client) Resume(ctx context.Context, id string, turn int) (mailID string, err error) {
	name, s, err := c.load(ctx, id)
	if err != nil {
		return "", err
	}
	for _, t := range slices.Backward(s.Turns) {
		wanted := t.ID == turn || turn == 0 && t.Ending != conversation.Stopped
		if wanted && resumable(name, t) {
			return c.send(ctx, name, conversation.Mail{Kind: mail.KindResume, Turn: t.ID})
		}
	}
	switch t := s.Turn(turn); {
	case s.Origin.Parent != "":
		return "", errorf(ErrRefused, "%s is a sub-agent, which only its parent can resume; that is %s", name, s.Origin.Parent)
	case !name.IsThread() && t != nil && t.Ending == conversation.Stopped:
		return "", errorf(ErrRefused, "turn %d of %s was stopped, and only a turn in a Slack thread can be run again; ask anew",
			turn, name)
	case turn != 0:
		return "", errorf(ErrRefused, "turn %d of %s is not waiting to be started again; `baton show` lists the turns", turn, name)
	case !name.IsThread():
		return "", errorf(ErrRefused, "no turn of %s is blocked or can be resumed", name)
	}
	return "", errorf(ErrRefused, "no turn of %s is blocked or can be resumed; to run a stopped turn again, give its number", name)
}

// Approve decides an approval, whoever its approvers are. waitID is the number in its [Span].
func (c *Client) Approve(ctx context.Context, id string, waitID int) (mailID string, err error) {
	return c.decide(ctx, id, wait.Decision{Wait: waitID, Choice: wait.ChoiceApprove})
}

// Deny is the opposite of [Client.Approve]. The model is told the reason, which may be empty.
func (c *Client) Deny(ctx context.Context, id string, waitID int, reason string) (mailID string, err error) {
	if len(reason) > maxReason {
		return "", errorf(ErrInvalid, "the reason has %d bytes, and the limit is %d", len(reason), maxReason)
	}
	return c.decide(ctx, id, wait.Decision{Wait: waitID, Choice: wait.ChoiceDeny, Reason: reason})
}

func (c *Client) decide(ctx context.Context, id string, d wait.Decision) (string, error) {
	name, s, err := c.load(ctx, id)
	if err != nil {
		return "", err
	}
	switch w := s.Wait(d.Wait); {
	case w == nil:
		return "", errorf(ErrNotFound, "%s has no open wait %d; `baton show` lists its waits", name, d.Wait)
	case w.Kind() != wait.KindApproval:
		return "", errorf(ErrRefused, "wait %d is no approval; its kind is %s", w.ID, w.Kind())
	case w.End != nil && w.End.By != "":
		return "", errorf(ErrRefused, "wait %d was already %s by %s", w.ID, w.End.Ending, w.End.By)
	case w.End != nil:
		return "", errorf(ErrRefused, "wait %d has ended as %s", w.ID, w.End.Ending)
	}
	return c.send(ctx, name, conversation.Mail{Kind: mail.KindDecision, Decision: &d})
}

// load reads the state, so that an action which would change nothing is refused here, where its sender is listening.
func (c *Client) load(ctx context.Context, id string) (conversation.ID, *conversation.State, error) {
	name, _, err := c.find(ctx, id)
	if err != nil {
		return "", nil, err
	}
	replica, err := state.Load(ctx, c.store, name)
	if state.Unreadable(err) {
		return "", nil, unreadable(name, err)
	}
	if err != nil {
		return "", nil, err
	}
	return name, &replica.State, nil
}

// send delivers an operator's mail. Whatever may be denied to the caller is fetched before anything is stored.
// m's id, if it has one, is a prefix.
func (c *Client) send(ctx context.Context, id conversation.ID, m conversation.Mail) (mailID string, err error) {
	if m.From == "" {
		m.From, err = c.principal(ctx)
		if err != nil {
			return "", err
		}
	}
	p, err := c.platform(ctx)
	if err != nil {
		return "", err
	}
	m.ID = cmp.Or(m.ID, "operator:") + rand.Text()
	m.Operator = true
	m.SentAt = max(m.SentAt, conversation.At(c.now()))
	if err := p.Deliver(ctx, id, m); err != nil {
		return "", err
	}
	return m.ID, nil
}

func (c *Client) principal(ctx context.Context) (string, error) {
	if c.emulated != nil {
		me, err := user.Current()
		if err != nil {
			me = &user.User{Username: "operator"}
		}
		return "local:" + me.Username, nil
	}
	out, err := sts.NewFromConfig(c.aws).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", fmt.Errorf("ask AWS who you are: %w; check your AWS credentials", err)
	}
	return aws.ToString(out.Arn), nil
}

// platform returns as much of a function's platform as it takes to deliver mail and send wakes.
func (c *Client) platform(ctx context.Context) (*env.Platform, error) {
	keys, err := c.wakeKeys(ctx)
	if err != nil {
		return nil, err
	}
	return &env.Platform{
		Store: c.store, Queue: c.wakes, Secrets: secrets.Fixed(keys), Now: c.now, Log: slog.New(slog.DiscardHandler),
		WakeLimit: time.Minute, // An operator may be far from the queue, and has no acknowledgement to send.
	}, nil
}

func (c *Client) wakeKeys(ctx context.Context) (map[string]string, error) {
	if c.emulated != nil {
		return map[string]string{secrets.WakeKey: c.emulated.WakeKey}, nil
	}
	return c.readSecrets(ctx, c.wakeSecret)
}
