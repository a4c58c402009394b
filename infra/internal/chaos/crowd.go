package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/baton-agent/baton/infra/internal/stack"
)

// patience is how long a person waits for an answer. It covers Slack's last retry, six minutes after the first try.
const patience = 8 * time.Minute

// crowd is the people who talk to the bot.
type crowd struct {
	slack   *stack.Workspace
	stopped <-chan struct{}
	talking sync.WaitGroup
	begun   []*thread

	mu    sync.Mutex
	waits []time.Duration
}

// start begins a conversation. In every other one, the person asks again the moment they are answered, which is just as
// the worker releases the lease. Every fifth is a direct message, for which Slack sends one event where a mention has
// two.
func (c *crowd) start(ctx context.Context, n int) {
	t := &thread{channel: fmt.Sprintf("C%05d", n)}
	if n%5 == 0 {
		t.channel = fmt.Sprintf("D%05d", n)
	}
	c.begun = append(c.begun, t)
	c.talking.Go(func() {
		for i := range 1 + n%2 {
			if !c.ask(ctx, t, fmt.Sprintf("order%05d%c", n, 'a'+i)) {
				return
			}
		}
	})
}

// ask reports whether the order was answered in time.
func (c *crowd) ask(ctx context.Context, t *thread, order string) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	asked := time.Now()
	ts, events := c.slack.Mention(t.channel, t.ts, fmt.Sprint("U", t.channel),
		fmt.Sprintf(`slowly 100ms call bank_charge {"order":%q}`, order))
	t.orders = append(t.orders, order)
	if t.ts == "" {
		t.ts = ts
	}
	// A retry that comes after the answer must have its chance to start a second turn.
	outcomes := c.slack.Send(events...)
	c.talking.Go(func() {
		for range events {
			select {
			case <-outcomes: //nolint:errcheck // An event that never arrived shows as a lost message.
			case <-c.stopped:
			}
		}
	})
	answered := func() bool { return slices.ContainsFunc(c.slack.Replies(t.channel, t.ts), answers(order)) }
	if err := c.slack.Wait(ctx, answered); err != nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waits = append(c.waits, time.Since(asked))
	return true
}

// threads returns each thread as it stands now. Nobody may be talking.
func (c *crowd) threads() []thread {
	var threads []thread
	for _, t := range c.begun {
		t.posts = c.slack.Replies(t.channel, t.ts)
		threads = append(threads, *t)
	}
	return threads
}
