// Package runner runs one worker invocation's share of a conversation. It holds the lease, keeps the log and performs
// effects; what to log and perform is the core's decision. specs/protocol.md gives the rules that comments here cite.
package runner

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// Agent is the outside world of one slice: the settings that apply, and the means to perform effects.
type Agent interface {
	Rules(ctx context.Context) conversation.Rules
	// Perform returns an effect's outcome, and returns soon after ctx ends.
	Perform(ctx context.Context, e conversation.Effect, scope Scope) conversation.Outcome
	Close()
}

// Place is [Scope].
type Place = Scope

// Scope is what an effect gets from the slice in which it runs.
type Scope struct {
	// Number counts the effects that the slice has started, this one included.
	Number int
	// Seq is the number of the log's last entry when the effect began, and Checkpoint that of its last checkpoint.
	Seq, Checkpoint int64
	// Live waits until the lease is live. An effect that has been slow calls it again before it writes to the outside.
	Live func(context.Context) error
	// Report passes on an outcome that does not end the effect.
	Report func(conversation.Outcome)
	// Spent takes the running total of the effect's model calls, which is logged if the effect is cut or cancelled.
	Spent func(conversation.Spend)
	Log   *slog.Logger
}

// Runner runs slices.
type Runner struct {
	Platform *env.Platform
	Lease    time.Duration
	// Open returns a conversation's agent. name is empty if the conversation has none yet.
	// For a surface that this release lacks, the error matches [conversation.ErrNewer].
	Open func(id conversation.ID, name string, surface ident.Kind) (Agent, error)
	// Configures reports whether the config makes a conversation, so that no mail has to.
	Configures func(id conversation.ID) bool
}

// Wake is a verified wake.
type Wake struct {
	ID      conversation.ID
	Receipt string
	// Deliveries counts this one.
	Deliveries int
}

const (
	// maxDeliveries is when a wake that keeps finding a live lease is deleted, before it reaches the dead-letter queue.
	maxDeliveries = 50
	// highAttempts is how many leases without progress suggest that merely reading the conversation kills workers.
	highAttempts = 12
)

var (
	errReplaced   = errors.New("another worker has taken over")
	errNoProgress = errors.New("too many attempts without progress")
)

type slice struct {
	*Runner
	id      conversation.ID
	log     *slog.Logger
	clock   clock
	lease   *lease
	journal *journal
	mailbox *mailbox
	// found is the head as it was before the lease was taken.
	found state.Head
}

// Run works on a conversation for as long as there is work and time. It reports whether the wake is
// spent; if not, the queue must deliver it again.
func (r *Runner) Run(ctx context.Context, w Wake) (spent bool) {
	s := &slice{Runner: r, id: w.ID, log: r.Platform.Logger(ctx).With("conversation", w.ID), clock: newClock(ctx)}
	ctx, stop := context.WithDeadline(ctx, s.clock.exit)
	defer stop()
	s.lease = newLease(r, w, s.log)
	if r.Configures(w.ID) {
		if _, err := s.lease.head(ctx); errors.Is(err, state.ErrNotFound) {
			err := r.Platform.Store.Announce(ctx, w.ID, s.now())
			s.log.Info("creating a schedule from the config", "error", err)
		}
	}
	old, err := s.lease.acquire(ctx)
	if errors.Is(err, state.ErrConflict) {
		return s.lease.yield(ctx)
	}
	if err != nil {
		s.log.Error("could not take the lease", "error", err)
		return false
	}
	s.found = old
	s.log = s.log.With("epoch", old.Epoch+1)
	s.log.Info("slice began", "takeover", old.Holder != "")

	work, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(s.lease.keep(work)) }()
	how, err := s.hold(work, old)
	switch {
	case err == nil:
		s.log.Info("slice ended", "how", how)
		return true
	case errors.Is(err, errReplaced) || errors.Is(context.Cause(work), errReplaced):
		s.log.Warn("slice ended", "how", "replaced")
	default:
		s.log.Error("slice ended", "how", "failed", "error", err)
	}
	return false
}

// hold does all that is done under the lease, and says how it ended.
func (s *slice) hold(ctx context.Context, old state.Head) (string, error) {
	attempts := old.Attempts + 1
	now := s.now()
	backoffIsOver := old.BackoffUntil != 0 && old.BackoffUntil <= now
	if attempts >= highAttempts && !backoffIsOver && !s.repairAsked(ctx, old) {
		until := old.BackoffUntil
		if until == 0 {
			until = now.Add(backoff(attempts - highAttempts + 1))
		}
		if fault := old.ReadFault(); fault != nil {
			return s.backOffFromFault(ctx, until, fault)
		}
		return s.backOff(ctx, until, errNoProgress)
	}
	var how string
	err := s.load(ctx, old)
	if state.Unreadable(err) {
		err = s.repair(ctx, old, err)
	}
	if err == nil {
		// The worker also reads the state between decisions, so an impossible one can panic there too.
		if fault := conversation.Catch(func() { how, err = s.work(ctx) }); fault != nil {
			err = fault
		}
	}
	if fault, ok := errors.AsType[*conversation.Fault](err); ok {
		return s.backOffFromFault(ctx, s.now().Add(backoff(attempts)), fault)
	}
	if state.Unreadable(err) {
		return s.backOff(ctx, s.now().Add(backoff(attempts)), err)
	}
	return how, err
}

// load reads the log and then the mail. If the last holder did not release, it may still be running, so a
// fence is appended between the two (the protocol's rule 3).
func (s *slice) load(ctx context.Context, old state.Head) error {
	store := s.Platform.Store
	s.journal = &journal{p: s.Platform, id: s.id, epoch: old.Epoch + 1, log: s.log}
	s.mailbox = &mailbox{store: store, id: s.id, log: s.log, seen: old.Mail}
	if old.Holder == "" {
		var items []state.MailItem
		err := persist(ctx, func(ctx context.Context) error {
			records, mail, err := store.LogAndMail(ctx, s.id, old.Checkpoint)
			if err != nil {
				return err
			}
			items = mail
			return s.journal.fold(ctx, records)
		})
		if err != nil {
			return err
		}
		return persist(ctx, func(ctx context.Context) error { return s.mailbox.open(ctx, items, &s.journal.State) })
	}

	if err := s.journal.read(ctx, old.Checkpoint); err != nil {
		return err
	}
	crash := old.BackoffUntil == 0
	if crash {
		s.Platform.Metrics.Count(metrics.Repairs, 1)
	}
	for fenced := false; !fenced; {
		var err error
		fenced, err = s.journal.append(ctx, &conversation.Fenced{Crash: crash})
		if err != nil {
			return err
		}
	}
	return persist(ctx, func(ctx context.Context) error { return s.mailbox.read(ctx, old.Mail, &s.journal.State) })
}

// backoff doubles from a minute up to an hour.
func backoff(try int) time.Duration { return min(time.Minute<<min(try-1, 6), time.Hour) }

// backOff leaves the log and the mail untouched for a later worker, which may run a release that can read them.
func (s *slice) backOff(ctx context.Context, until conversation.Time, why error) (string, error) {
	s.log.Error("the conversation cannot be read", "error", why, "retryAt", until.UTC())
	s.Platform.Metrics.Count(metrics.UnreadableConversations, 1)
	return "backed off", s.lease.backOff(ctx, state.Update{Due: until})
}

func (s *slice) now() conversation.Time { return conversation.At(s.Platform.Now()) }
