package ops

import (
	"context"
	"errors"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// Damage is what a repair would give up.
type Damage struct {
	Conversation string `json:"conversation"`
	Cause        string `json:"cause"`
	// Newer is set if a newer release wrote it. Deploying that release again loses nothing.
	Newer bool `json:"newer,omitempty"`
	// Entries counts the log's entries after the last good one, whose number is LastGood.
	Entries  int64 `json:"entries"`
	LastGood int64 `json:"lastGood"`
	// Mail has the ids of the mail that cannot be read, or that runs into a bug.
	Mail []string `json:"mail,omitempty"`
	// Bug is set if all can be read, and a bug in Baton stops it. With no Mail, the work under way is given up.
	Bug bool `json:"bug,omitempty"`
}

// Diagnose says what [Client.Repair] would give up, and changes nothing. With nothing to repair, it returns [ErrRefused].
func (c *Client) Diagnose(ctx context.Context, id string) (Damage, error) {
	name, head, err := c.find(ctx, id)
	if err != nil {
		return Damage{}, err
	}
	need, v, err := state.Diagnose(ctx, c.store, name, conversation.At(c.now()))
	switch {
	case err != nil:
		return Damage{}, err
	case v.Cause == nil && head.BackoffUntil != 0:
		return Damage{}, errorf(ErrRefused, "this command can read all of %s, but workers have backed off from it until %s; "+
			"the worker's log says why, and `baton version --stack NAME` whether it is an older release", name, stamp(head.BackoffUntil))
	case v.Cause == nil:
		return Damage{}, errorf(ErrRefused, "all of %s can be read, so there is nothing to repair", name)
	}
	return Damage{
		Conversation: string(name), Cause: v.Cause.Error(), Newer: errors.Is(v.Cause, conversation.ErrNewer),
		Entries: v.Last - v.After, LastGood: v.After, Mail: need.Mail, Bug: need.Fault,
	}, nil
}

// Repair lets a conversation go on without what d describes. If entries are lost, the work that was under way ends,
// and none of it is done again. The thread is told.
func (c *Client) Repair(ctx context.Context, d Damage) (mailID string, err error) {
	name, _, err := c.find(ctx, d.Conversation)
	if err != nil {
		return "", err
	}
	return c.send(ctx, name, conversation.Mail{
		ID: mail.RepairPrefix, Kind: mail.KindRepair,
		Repair: &mail.Repair{Log: d.Entries > 0, After: d.LastGood, Mail: d.Mail, Fault: d.Bug},
	})
}
