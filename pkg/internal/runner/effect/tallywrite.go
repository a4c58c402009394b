package effect

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// tallyRetry is the pause before a failed write to a tally is tried a second time.
const tallyRetry = 250 * time.Millisecond

// tallyWrite is one addition to a tally. Every try has the same id, by which the store recognises a repeat.
type tallyWrite struct {
	tally, id string
	add       state.Tally
	expires   time.Time
}

// overdueWrites holds the spend that a worker could not write. Until it is written, the worker makes no model call
// that counts towards the same tally, so the list stays short.
type overdueWrites struct {
	mu     sync.Mutex
	writes []tallyWrite
}

func (o *overdueWrites) add(w tallyWrite) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writes = append(o.writes, w)
}

func (o *overdueWrites) remove(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writes = slices.DeleteFunc(o.writes, func(w tallyWrite) bool { return w.id == id })
}

// list returns the writes whose tallies have not expired, and drops the rest.
func (o *overdueWrites) list(now time.Time) []tallyWrite {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writes = slices.DeleteFunc(o.writes, func(w tallyWrite) bool { return now.After(w.expires) })
	return slices.Clone(o.writes)
}

// writeOrKeep tries a write twice, and then keeps it for later. It reports whether the write was made.
func (a *agent) writeOrKeep(ctx context.Context, log *slog.Logger, w tallyWrite) bool {
	if a.writeTally(ctx, log, w) {
		return true
	}
	select {
	case <-time.After(tallyRetry):
		if a.writeTally(ctx, log, w) {
			return true
		}
	case <-ctx.Done():
	}
	a.overdue.add(w)
	return false
}

// writeOverdue makes the overdue writes that match, and reports whether none of those is left.
func (a *agent) writeOverdue(ctx context.Context, log *slog.Logger, match func(tallyWrite) bool) bool {
	for _, w := range a.overdue.list(a.Platform.Now()) {
		if !match(w) {
			continue
		}
		if !a.writeTally(ctx, log, w) {
			return false
		}
		a.overdue.remove(w.id)
	}
	return true
}

func (a *agent) writeTally(ctx context.Context, log *slog.Logger, w tallyWrite) bool {
	err := a.Platform.Store.AddTally(ctx, w.tally, w.id, w.add, w.expires)
	if err != nil {
		log.Warn("could not add to a daily tally", "error", err)
		a.Platform.Metrics.Count(metrics.FailedTallyWrites, 1)
	}
	return err == nil
}
