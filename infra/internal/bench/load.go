package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
)

// message is one of a burst. It is answered once a post in its thread repeats its ticket.
type message struct {
	thread, ticket string
	event          batontest.SlackEvent
}

func (b bench) bursts(ctx context.Context) (rows []row) {
	const conversations, messages, instances = 200, 100, 8
	b.with(ctx, setup{instances: instances, lease: 10 * time.Second}, func(r *rig) {
		thread := r.ask("", question).thread
		r.model.follow(script{echo: true})
		polling, stop := context.WithCancel(ctx)
		var poller sync.WaitGroup
		poller.Go(func() { r.queue.Run(polling) })
		defer poller.Wait()
		defer stop()
		r.burst("A warm-up", "", 4*instances)
		rows = []row{
			r.burst(fmt.Sprintf("%d conversations at once", conversations), "", conversations),
			r.burst(fmt.Sprintf("%d messages at once into one", messages), thread, messages),
		}
	})
	return rows
}

// burst sends n messages at the same instant, into a thread or, given "", each into its own.
func (r *rig) burst(what, thread string, n int) row {
	messages := make([]message, n)
	for i := range messages {
		m := message{thread: thread, ticket: fmt.Sprintf("ticket-%d-", i)}
		ts, events := r.slack.Say(dm, thread, person, "Please look at "+m.ticket)
		m.event = events[0]
		if thread == "" {
			m.thread = ts
		}
		messages[i] = m
	}
	acks := make([]time.Duration, n)
	errs := make([]error, n)
	began := time.Now()
	var senders sync.WaitGroup
	for i, m := range messages {
		senders.Go(func() {
			errs[i] = r.deliver(m.event)
			acks[i] = time.Since(began)
		})
	}
	senders.Wait()
	check(errors.Join(errs...))

	ctx, cancel := context.WithTimeout(r.ctx, 30*time.Second)
	defer cancel()
	answered := 0
	for _, m := range messages {
		if r.slack.Wait(ctx, func() bool { return r.covers(m) }) == nil || r.covers(m) {
			answered++
		}
	}
	took := time.Since(began)
	p99 := percentile(acks, 99)
	return row{
		what, "all answered; acknowledgement p99 under 1 s",
		fmt.Sprintf("%d answered in %.1f s; p99 %d ms", answered, took.Seconds(), p99.Milliseconds()),
		answered == n && p99 < time.Second,
	}
}

func (r *rig) covers(m message) bool {
	for _, post := range r.slack.BotPosts(dm, m.thread) {
		if strings.Contains(post.Text, m.ticket) {
			return true
		}
	}
	return false
}
