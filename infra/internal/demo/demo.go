// Package demo kills a worker in the middle of a turn, and checks that exactly one reply arrives.
package demo

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/infra/internal/stack"
	"github.com/baton-agent/baton/pkg/batontest"
)

const (
	config   = "agents:\n  default:\n    models: [demo]\n"
	question = "What time is it? Think slowly 1s."
	lease    = 2 * time.Second
	// limit is generous, for a machine that is busy with other things.
	limit = 90 * time.Second
)

// Run shows the demo. It fails unless a worker was killed, another took over, and exactly one reply stands.
func Run(ctx context.Context, out io.Writer) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the turn did not end in %s", limit))
	defer cancel()
	lines := make(chan stack.Line, 256)
	opts := stack.Scratch(config, lease)
	opts.Workers = 2
	opts.Output = func(line stack.Line) {
		select {
		case lines <- line:
		case <-ctx.Done():
		}
	}
	s, err := stack.Start(ctx, opts)
	if err != nil {
		return err
	}
	defer func() {
		cancel()
		err = errors.Join(err, s.Close())
	}()
	_, _ = fmt.Fprintf(out, "Baton's functions are running as local processes, with stand-ins for AWS and Slack, "+
		"a scripted model and a %s lease.\n\n", lease)

	story := &story{out: out, began: time.Now(), workers: s.Worker}
	thread, events := s.Slack.Mention(stack.Channel, "", stack.User, question)
	story.tell("you", "@baton "+question)
	s.Slack.Send(events...)
	for !story.over {
		select {
		case line := <-lines:
			if err := story.follow(line); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return conclude(out, story.recovery, s.Slack.Replies(stack.Channel, thread))
}

// conclude shows what stands in the thread, and judges it.
func conclude(out io.Writer, recovery time.Duration, replies []batontest.SlackMessage) error {
	for _, reply := range replies {
		lines := slices.DeleteFunc(strings.Split(html.UnescapeString(reply.Text), "\n"), func(line string) bool { return line == "" })
		_, _ = fmt.Fprintf(out, "\nBaton, in the thread:\n  > %s\n", strings.Join(lines, "\n  > "))
	}
	switch {
	case len(replies) != 1:
		return fmt.Errorf("the thread has %d replies, and should have exactly one", len(replies))
	case recovery == 0:
		return errors.New("the turn ended without a takeover, so the demo shows nothing")
	}
	_, err := fmt.Fprintf(out, "\nExactly one reply. The turn went on %.1f s after its worker was killed.\n", recovery.Seconds())
	return err
}
