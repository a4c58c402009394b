package world

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/model"
)

// ErrInjected is the error of a call that a fault failed.
var ErrInjected = errors.New("injected failure")

var errKilled = errors.New("the process was killed")

// Call is one call from a function to the outside.
type Call struct {
	Process *Process
	// Op is "store." or "queue." and a method, "slack." and an API method, "tool." or "check." and a tool's name,
	// "http." and a host, or "model".
	Op string
	// ID is the conversation, where the call names it.
	ID conversation.ID
	// Key tells the call from others that its process makes at the same moment.
	Key string
	// Record is what store.Append writes.
	Record state.Record
	// Request is what a model is asked.
	Request *model.Request
	// Err is the service's own answer, and Late says that the caller has gone. They are set for the observer.
	Err  error
	Late bool
}

// Logs reports whether the call appends an event with this name. It does not look into a blob.
func (c *Call) Logs(event string) bool {
	entry, err := conversation.DecodeEntry(c.Record.Body)
	return err == nil && slices.ContainsFunc(entry.Events, func(ev conversation.Event) bool { return conversation.Name(ev) == event })
}

// Hash is a number that follows from the call and the time. Unlike a shared generator's, it does not depend on the
// order in which goroutines run.
func (c *Call) Hash() uint64 {
	return hash(c.Process.Name, c.Op, string(c.ID), c.Key, strconv.FormatInt(time.Now().UnixNano(), 36))
}

func hash(parts ...string) uint64 {
	h := fnv.New64a()
	for _, part := range parts {
		_, _ = h.Write([]byte(part))
	}
	return h.Sum64()
}

// Mishap is what happens to a process.
type Mishap struct {
	Kill  bool
	Stall time.Duration
}

// Fault is what goes wrong with a call. With the zero value nothing does.
type Fault struct {
	// Before strikes as the call is about to leave, and After once it has applied.
	Before, After Mishap
	// Slow delays the call, unless its context ends first.
	Slow time.Duration
	// Err is returned in place of the answer. The call is not applied, unless Applied or Late is set.
	Err     error
	Applied bool
	// Late applies the call that much later, whatever has become of its caller.
	Late time.Duration
	// Drop reports success and applies nothing. Twice applies the call again, as an SDK does after a lost answer.
	Drop, Twice bool
}

// Intercept sets the hook that is asked before each call. It may block. nil removes it.
func (w *World) Intercept(hook func(*Call) Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hook = hook
}

// Observe sets a function that is told of each call as soon as the service has answered it.
func (w *World) Observe(observer func(*Call)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.observer = observer
}

func (p *Process) suffer(m Mishap, lag time.Duration) bool {
	if m != (Mishap{}) {
		Sleep(p.life, time.Nanosecond) // So that it strikes a twin of this call at the same point.
	}
	if m.Kill {
		p.Kill()
	}
	p.Stall(m.Stall)
	return p.thaw(lag)
}

// lag returns a call's delay, of one to two milliseconds. It ends at an instant that no other call has, except a twin:
// one with the same hash, which says the same and meets the same fate, so that their order does not matter.
func (w *World) lag(call uint64) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now().UnixNano()
	w.booked = slices.DeleteFunc(w.booked, func(b booking) bool { return b.at < now })
	at := now + int64(time.Millisecond) + int64(call%uint64(time.Millisecond))
	for slices.ContainsFunc(w.booked, func(b booking) bool { return b.at == at && b.call != call }) {
		at++
	}
	w.booked = append(w.booked, booking{at, call})
	return time.Duration(at - now)
}

type booking struct {
	at   int64
	call uint64
}

// gate makes a call. Each takes a slightly different time, so that no two happen at once and their order is fixed.
func gate[T any](ctx context.Context, p *Process, c Call, do func(context.Context) (T, error)) (T, error) {
	var none T
	w := p.world
	c.Process = p
	lag := w.lag(c.Hash())
	if !p.thaw(lag) {
		return none, errKilled
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	w.mu.Lock()
	hook, observer := w.hook, w.observer
	w.mu.Unlock()
	var f Fault
	if hook != nil {
		f = hook(&c)
	}
	apply := func(ctx context.Context) (T, error) {
		value, err := do(ctx)
		if observer != nil {
			seen := c
			seen.Err, seen.Late = err, f.Late > 0
			observer(&seen)
		}
		w.add(0)
		return value, err
	}
	if !Sleep(ctx, lag+f.Slow) {
		Sleep(p.life, lag) // Calls that began together also time out together.
		return none, ctx.Err()
	}
	// A call that a stall caught on its way out still leaves, although its context may have ended by then.
	if !p.suffer(f.Before, lag) {
		return none, errKilled
	}
	value, err := none, error(nil)
	switch {
	case f.Late > 0:
		w.Go(func(ctx context.Context) {
			if Sleep(ctx, f.Late) {
				_, _ = apply(ctx)
			}
		})
	case f.Drop, f.Err != nil && !f.Applied:
	default:
		if value, err = apply(ctx); f.Twice {
			value, err = apply(ctx)
		}
	}
	if !p.suffer(f.After, lag) {
		return none, errKilled
	}
	if f.Err != nil {
		value = none
	}
	return value, cmp.Or(f.Err, err)
}

// write is gate for a call that has no answer but its error.
func write(ctx context.Context, p *Process, c Call, do func(context.Context) error) error {
	_, err := gate(ctx, p, c, func(ctx context.Context) (struct{}, error) { return struct{}{}, do(ctx) })
	return err
}
