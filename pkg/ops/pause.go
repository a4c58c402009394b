package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

const (
	// pausedRecheck is how soon a paused conversation is due again, with a minute for clocks that differ.
	pausedRecheck = 11 * time.Minute
	// maxWakes bounds an unpause. The heartbeat wakes the rest as they come due.
	maxWakes = 1000
)

// Pause holds back an agent's steps. Its mail is kept, and waits. The name is not checked, so that this works while
// the worker is broken; [Client.Release] lists the agents.
func (c *Client) Pause(ctx context.Context, agent string) error {
	return c.store.SetPaused(ctx, agent, true)
}

// Unpause lets an agent go on, and wakes every conversation that may be waiting for that. It returns how many.
func (c *Client) Unpause(ctx context.Context, agent string) (woken int, err error) {
	if err := c.store.SetPaused(ctx, agent, false); err != nil {
		return 0, err
	}
	if woken, err = c.wakeWaiting(ctx); err != nil {
		return 0, fmt.Errorf("%s is no longer paused, but its mail may wait ten more minutes: %w", agent, err)
	}
	return woken, nil
}

// wakeWaiting wakes other agents' conversations too. The index does not tell them apart, and a wake does no harm.
func (c *Client) wakeWaiting(ctx context.Context) (int, error) {
	due, err := c.store.Due(ctx, conversation.At(c.now().Add(pausedRecheck)), maxWakes)
	if err != nil || len(due) == 0 {
		return 0, err
	}
	requests := make([]wake.Request, len(due))
	for i, d := range due {
		requests[i].ID = d.ID
	}
	p, err := c.platform(ctx)
	if err != nil {
		return 0, err
	}
	return len(due), p.Waker().Send(ctx, requests...)
}
