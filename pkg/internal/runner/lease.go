package runner

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// renewRetry is short, so that after an outage the holder is back before a successor comes.
const renewRetry = 200 * time.Millisecond

// lease keeps other workers from starting on a conversation. It only avoids wasted work: the log is the lock.
type lease struct {
	p      *env.Platform
	wake   Wake
	holder string
	term   time.Duration
	log    *slog.Logger
	// writing is a lock on writes to the head. A renewal that came just after our own release would fail, and take
	// that for a takeover.
	writing chan struct{}
	// ended is guarded by writing.
	ended bool

	mu sync.Mutex
	// taken is when the last successful write of the lease was decided on, by the monotonic clock.
	taken    time.Time
	renewed  chan struct{}
	progress bool
	// hints are what the head should have, and stored what it has.
	hints, stored state.Hints
}

func newLease(r *Runner, w Wake, log *slog.Logger) *lease {
	return &lease{
		p: r.Platform, wake: w, holder: r.Platform.NewID(), term: r.Lease, log: log,
		writing: make(chan struct{}, 1), renewed: make(chan struct{}),
	}
}

// hide makes our own wake come back when d has passed. If we die, that is what brings the next worker.
func (l *lease) hide(ctx context.Context, d time.Duration) {
	err := within(ctx, l.term/5, func(ctx context.Context) error { return l.p.Queue.Hide(ctx, l.wake.Receipt, d) })
	if err != nil && ctx.Err() == nil {
		l.log.Warn("could not hide the wake; recovery would wait for the heartbeat", "error", err)
	}
}

// acquire returns the head as it was before.
func (l *lease) acquire(ctx context.Context) (old state.Head, err error) {
	l.taken = time.Now()
	now := conversation.At(l.p.Now())
	l.hide(ctx, l.term)
	err = within(ctx, l.term/2, func(ctx context.Context) (err error) {
		old, err = l.p.Store.Acquire(ctx, l.wake.ID, l.holder, now, now.Add(l.term))
		return err
	})
	l.hints = old.Hints
	l.stored = old.Hints
	return old, err
}

// yield deals with a wake that found a live lease, and reports whether it can be deleted. A wake that was delivered
// before may be the one that brings a successor if the holder dies, so it is hidden until the lease ends.
func (l *lease) yield(ctx context.Context) (spent bool) {
	if l.wake.Deliveries <= 1 || l.wake.Deliveries >= maxDeliveries {
		return true
	}
	head, err := l.head(ctx)
	if err != nil {
		return errors.Is(err, state.ErrNotFound)
	}
	l.hide(ctx, max(head.LeaseEnd.Sub(conversation.At(l.p.Now())), time.Second))
	return false
}

func (l *lease) head(ctx context.Context) (head state.Head, err error) {
	err = within(ctx, time.Second, func(ctx context.Context) (err error) {
		head, err = l.p.Store.Head(ctx, l.wake.ID)
		return err
	})
	return head, err
}

// keep renews the lease, whatever the slice is doing, until ctx ends or another worker has it.
func (l *lease) keep(ctx context.Context) error {
	wait := l.term / 3
	for {
		if err := sleep(ctx, wait); err != nil {
			return err
		}
		err := l.exclusively(ctx, func() error { return l.renew(ctx) })
		switch {
		case errors.Is(err, state.ErrConflict):
			return errReplaced
		case err == nil:
			wait = l.term / 3
		case wait != renewRetry && ctx.Err() == nil:
			l.log.Warn("could not renew the lease", "error", err)
			wait = renewRetry
		}
	}
}

func (l *lease) exclusively(ctx context.Context, f func() error) error {
	select {
	case l.writing <- struct{}{}:
		defer func() { <-l.writing }()
		return f()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *lease) renew(ctx context.Context) error {
	if l.ended {
		return nil
	}
	began := time.Now()
	u := l.update(conversation.At(l.p.Now()).Add(l.term))
	l.hide(ctx, l.term)
	err := within(ctx, l.term/3, func(ctx context.Context) error { return l.p.Store.Renew(ctx, l.wake.ID, u) })
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if u.Hints != nil {
		l.stored = *u.Hints
	}
	l.taken = began
	close(l.renewed)
	l.renewed = make(chan struct{})
	return nil
}

// note records what the next write of the head should carry.
func (l *lease) note(hints state.Hints, progress bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hints = hints
	if progress {
		l.progress = true
	}
}

func (l *lease) update(due conversation.Time) state.Update {
	l.mu.Lock()
	defer l.mu.Unlock()
	u := state.Update{Holder: l.holder, Due: due, Progress: l.progress}
	if hints := l.hints; hints != l.stored {
		u.Hints = &hints
	}
	return u
}

// live waits until the lease is ours and has at least a tenth of its term left. The margin allows for another
// machine's clock.
func (l *lease) live(ctx context.Context) error {
	for ctx.Err() == nil {
		l.mu.Lock()
		live := time.Since(l.taken) < l.term*9/10
		renewed := l.renewed
		l.mu.Unlock()
		if live {
			return nil
		}
		select {
		case <-renewed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// release gives the lease up, unless the mail counter has moved on from seen (the protocol's rule 5). If it has, the
// lease is kept and the new count is returned.
func (l *lease) release(ctx context.Context, seen int64, due conversation.Time) (moved int64, err error) {
	u := l.update(due)
	u.Progress = true
	err = persist(ctx, func(ctx context.Context) error {
		return l.exclusively(ctx, func() error {
			err := within(ctx, l.term/3, func(ctx context.Context) error { return l.p.Store.Release(ctx, l.wake.ID, seen, u) })
			if err == nil {
				l.ended = true
				return nil
			}
			head, readErr := l.head(ctx)
			switch {
			case readErr != nil:
				return readErr
			case head.Holder != l.holder: // The release did apply, or a successor has taken over.
				l.ended = true
			case head.Mail != seen: // New mail has come, so even a delayed try can no longer apply.
				moved = head.Mail
			default:
				return err
			}
			return nil
		})
	})
	return moved, err
}

func (l *lease) backOff(ctx context.Context, u state.Update) error {
	u.Holder = l.holder
	return l.exclusively(ctx, func() error {
		l.ended = true
		return within(ctx, l.term/2, func(ctx context.Context) error {
			return l.p.Store.BackOff(ctx, l.wake.ID, u)
		})
	})
}
