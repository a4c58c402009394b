// Package machine is what the core's machines are built from.
//
// A machine is a package that owns one part of a conversation's state. It has three parts:
//
//   - a State, whose methods either answer a question or fold one event;
//   - its events, effects and outcomes;
//   - its rules, which run during a [Pass] and change the state only by emitting events.
package machine

import (
	"strconv"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
)

// Event is a pointer to one fact in the log. The root package has the table of all events.
type Event any

// Effect is something for the worker to do once the events of its decision are logged.
type Effect interface {
	// Key identifies the effect. A worker runs one effect for each key, and cancels it once nothing waits for it.
	Key() Key
}

// Outcome is what came of an effect. It is an input of a later decision.
type Outcome any

// Key is the id of an effect's logged [Start], or one of the constants below.
type Key int

// These effects are harmless to repeat, so their start is not logged.
const (
	KeyVet Key = -1 - iota
	KeySweep
	KeyErase
	KeyJobs
	KeyStatus
	KeyPrepare
	// keyLookUps is the first of many, and must stay last.
	keyLookUps
)

// LookUpKey gives each look-up a key of its own, so that none waits for another.
func LookUpKey(parts ...any) Key {
	n, _ := strconv.ParseInt(ident.Digest(parts...)[:7], 16, 32) // Seven hex digits always fit.
	return keyLookUps - Key(n)
}

// Start marks an effect whose start is logged and whose end is not. The zero value means that none is open.
type Start struct {
	ID int `json:"id"`
	// Epoch tells an effect of this slice from one that a dead worker left.
	Epoch int64      `json:"epoch"`
	At    clock.Time `json:"at"`
}

// Open reports whether an effect has started and not ended.
func (s Start) Open() bool { return s.ID != 0 }

// Key returns the key of the effect.
func (s Start) Key() Key { return Key(s.ID) }

// Is reports whether the effect with this key is the open one.
func (s Start) Is(k Key) bool { return s.Open() && s.Key() == k }

// Counters hold the last number given to each kind of thing. They outlive forgetting, so that no tag or idempotency
// key is used twice.
type Counters struct {
	Turn   int `json:"turn,omitempty"`
	Call   int `json:"call,omitempty"`
	Post   int `json:"post,omitempty"`
	Start  int `json:"start,omitempty"`
	Wait   int `json:"wait,omitempty"`
	Job    int `json:"errand,omitempty"`
	Record int `json:"record,omitempty"`
	// SentAt is the time on the last mail that this conversation sent to another.
	SentAt clock.Time `json:"letter,omitempty"`
}

// Stamp is all that the fold knows besides an event and the state: who logged it, when, and the counters.
type Stamp struct {
	Epoch int64
	At    clock.Time
	Last  *Counters
}

// NewStart numbers an effect that starts now.
func (s Stamp) NewStart() Start {
	s.Last.Start++
	return Start{ID: s.Last.Start, Epoch: s.Epoch, At: s.At}
}
