// Package heartbeat is the safety net: a function that wakes whatever is due. Lapsed leases, stranded mail and timers
// all look the same to it. It writes nothing, so heartbeats may overlap.
package heartbeat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"golang.org/x/sync/errgroup"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

const (
	// The budget is the most wakes that a heartbeat lets wait in the queue, so that a backlog does not multiply.
	defaultBudget = 2000
	maxBudget     = 200_000
	// strandedAfter is how overdue a conversation must be to count as one whose own wake was lost.
	strandedAfter = 30 * time.Second
	// wakesPerSender is how many wakes one sender takes, and maxSenders how many send at once.
	wakesPerSender = 250
	maxSenders     = 64
	// remindEvery is how often the config's schedules are woken, in case their first wake was lost.
	remindEvery = 30 * time.Minute
)

// Main runs the function. It does not return.
func Main() {
	lambda.Start(env.Boot(func(p *env.Platform) (func(context.Context) error, error) { return New(p), nil }))
}

// handler runs heartbeats.
type handler struct {
	p *env.Platform
	// remindedAt is when this process last woke the config's schedules.
	remindedAt atomic.Int64
}

// New is for Baton's own tests, and may change: no other module can build its argument. A program calls [Main].
func New(p *env.Platform) func(context.Context) error { return (&handler{p: p}).handle }

// handle wakes what is due within three minutes, oldest first, each with its own delay.
func (h *handler) handle(ctx context.Context) error {
	err := errors.Join(h.beat(ctx), h.remind(ctx))
	if err != nil {
		h.p.Logger(ctx).Error("heartbeat failed", "error", err)
		return err
	}
	h.p.Metrics.Count(metrics.Heartbeats, 1)
	return nil
}

func (h *handler) budget() (int, error) {
	text := cmp.Or(h.p.Getenv("BATON_HEARTBEAT_BUDGET"), strconv.Itoa(defaultBudget))
	budget, err := strconv.Atoi(text)
	if err != nil || budget < defaultBudget || budget > maxBudget {
		return 0, fmt.Errorf("BATON_HEARTBEAT_BUDGET is %q; it must be a whole number from %d to %d",
			text, defaultBudget, maxBudget)
	}
	return budget, nil
}

func (h *handler) beat(ctx context.Context) error {
	budget, err := h.budget()
	if err != nil {
		return err
	}
	depth, err := h.p.Queue.Depth(ctx)
	if err != nil {
		return err
	}
	now := conversation.At(h.p.Now())
	room := max(budget-depth, 0)
	// With no room, one row is still read, to report how far behind we are.
	due, err := h.p.Store.Due(ctx, now.Add(wake.Horizon), max(room, 1))
	if err != nil {
		return err
	}
	var overdue time.Duration
	if len(due) > 0 {
		overdue = max(now.Sub(due[0].At), 0)
	}
	h.p.Metrics.Duration(metrics.OldestOverdue, overdue)

	var requests []wake.Request
	repairs := 0
	for _, row := range due[:min(len(due), room)] {
		requests = append(requests, wake.Request(row))
		if now.Sub(row.At) > strandedAfter {
			repairs++
		}
	}
	var senders errgroup.Group
	senders.SetLimit(maxSenders)
	for part := range slices.Chunk(requests, wakesPerSender) {
		senders.Go(func() error { return h.p.Waker().Send(ctx, part...) })
	}
	if err := senders.Wait(); err != nil {
		return err
	}
	h.p.Metrics.Count(metrics.Repairs, repairs)
	h.p.Logger(ctx).Info("heartbeat", "woken", len(requests), "stranded", repairs, "depth", depth)
	return nil
}

// remind wakes the config's schedules, so that a worker creates or updates each. A deploy starts a new process,
// so its first heartbeat does this at once.
func (h *handler) remind(ctx context.Context) error {
	now := h.p.Now()
	if now.Sub(time.Unix(h.remindedAt.Load(), 0)) < remindEvery {
		return nil
	}
	cfg, err := h.p.Config()
	if err != nil {
		return err
	}
	var requests []wake.Request
	for _, name := range slices.Sorted(maps.Keys(cfg.Schedules)) {
		requests = append(requests, wake.Request{ID: schedule.ConfiguredID(name)})
	}
	if len(requests) > 0 {
		err = h.p.Waker().Send(ctx, requests...)
	}
	if err == nil {
		h.remindedAt.Store(now.Unix())
	}
	return err
}
