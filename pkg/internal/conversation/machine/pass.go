package machine

import (
	"strconv"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
)

const (
	// pauseRecheck is the safety net for a wake that is lost when an agent is unpaused.
	pauseRecheck = 10 * time.Minute
	// switchRetry is the wait before a pause switch that could not be read is read again.
	switchRetry = 2 * time.Second
	// trustedTries is how often a service's Retry-After is followed although it is shorter than our own backoff.
	trustedTries = 30
)

// Pass is one decision while it is being made. The machines take turns to add to it.
type Pass struct {
	ID    ident.ID
	Epoch int64
	Now   clock.Time
	// Closing forbids new steps, as the slice is near its end. Closed forbids every new effect.
	Closing, Closed bool
	// Paused holds back every step. MaybePaused does so briefly, while the pause switch cannot be read.
	Paused, MaybePaused bool
	// Last is the state's counters, for reading.
	Last *Counters
	// Fold applies an event to the state at once, so that later rules see what earlier ones decided.
	Fold func(Event)

	// The rest is what has been decided so far.
	Events  []Event
	Effects []Effect
	// Due is when to decide again if nothing else happens first, or zero for never.
	Due clock.Time
	// HandOver is set if what is due now needs a new slice.
	HandOver bool
}

// Emit adds an event to the decision, and applies it.
func (p *Pass) Emit(ev Event) {
	p.Fold(ev)
	p.Events = append(p.Events, ev)
}

// Changes runs a rule, and reports whether it emitted anything.
func (p *Pass) Changes(rule func()) bool {
	before := len(p.Events)
	rule()
	return len(p.Events) > before
}

// Perform adds an effect to the decision.
func (p *Pass) Perform(e Effect) { p.Effects = append(p.Effects, e) }

// WakeBy asks to decide again no later than t.
func (p *Pass) WakeBy(t clock.Time) {
	if p.Due == 0 || t < p.Due {
		p.Due = t
	}
}

// NeedNewSlice asks for the rest of the work to be done by a new slice, at once.
func (p *Pass) NeedNewSlice() {
	p.WakeBy(p.Now)
	p.HandOver = true
}

// Reached reports whether a time has come. If not, it asks to decide again then.
func (p *Pass) Reached(t clock.Time) bool {
	if t <= p.Now {
		return true
	}
	p.WakeBy(t)
	return false
}

// MayAct reports whether an effect may start. If not, it leaves the effect to the next slice.
func (p *Pass) MayAct() bool {
	if p.Closed {
		p.WakeBy(p.Now)
	}
	return !p.Closed
}

// MayStep reports whether a model or a tool may be called. If not, it asks to decide again when that may have changed.
func (p *Pass) MayStep() bool {
	switch {
	case p.Paused:
		p.WakeBy(p.Now.Add(pauseRecheck))
	case p.Closing || p.Closed:
		p.WakeBy(p.Now)
	case p.MaybePaused:
		p.WakeBy(p.Now.Add(switchRetry))
	default:
		return true
	}
	return false
}

// Running reports whether this slice is performing an effect. One that is open and not running was left by a crash.
func (p *Pass) Running(s Start) bool { return s.Open() && s.Epoch == p.Epoch }

// RetryAt is when to try again after a number of tries: when the service said to, or else by [clock.LongBackoff]. A
// service that keeps naming a short wait is not believed for ever, since each try adds to the log.
func (p *Pass) RetryAt(tries int, retryAfter time.Duration) clock.Time {
	switch {
	case retryAfter <= 0:
		retryAfter = p.Jitter(clock.LongBackoff(tries + 1))
	case tries >= trustedTries:
		retryAfter = max(retryAfter, p.Jitter(clock.LongBackoff(tries-trustedTries+1)))
	}
	return p.Now.Add(min(retryAfter, time.Hour))
}

// Jitter lengthens a delay by up to a quarter, so that conversations do not all retry at once. It uses a hash, since
// the core has no randomness.
func (p *Pass) Jitter(delay time.Duration) time.Duration {
	n, _ := strconv.ParseInt(ident.Digest(p.ID, p.Last.Start)[:2], 16, 64) // Two hex digits always fit.
	return delay + delay*time.Duration(n)/1024
}
