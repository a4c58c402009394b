// Package access holds what a surface has said about people and places, and what happens while it cannot say.
package access

import (
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

const (
	// HoldLimit is how long a failing look-up is tried again.
	HoldLimit = 24 * time.Hour
	// QuietHold is how long a look-up may fail before the person who waits for it is told.
	QuietHold = 30 * time.Second
)

// LookUpFailure is why a person or a place could not be looked up.
type LookUpFailure struct {
	Reason     string
	RetryAfter time.Duration
	// Permanent is set if the surface refused, and is not expected to change its mind.
	Permanent bool
	// Isolated is set if other look-ups work, so that only this person or place is affected.
	Isolated bool
}

// Hold keeps a turn, or a piece of mail, waiting while its authority cannot be checked. The zero value holds nothing.
type Hold struct {
	Since   clock.Time `json:"since"`
	RetryAt clock.Time `json:"retryAt"`
	Tries   int        `json:"tries"`
	Reason  string     `json:"reason"`
	// Told is set once the person knows of the delay.
	Told bool `json:"told,omitempty"`
	// Passable is set once other people's work no longer waits for this stop or click.
	Passable bool `json:"passable,omitempty"`
}

// Active reports whether something is being held.
func (h Hold) Active() bool { return h.Tries > 0 }

// After returns the hold after one more failure.
func (h Hold) After(f LookUpFailure, pass *machine.Pass) Hold {
	if !h.Active() {
		h.Since = pass.Now
	}
	h.RetryAt = pass.RetryAt(h.Tries, f.RetryAfter)
	h.Reason = f.Reason
	h.Tries++
	return h
}

// Lasted reports whether the hold has gone on for some time, and over more than one try.
func (h Hold) Lasted(span time.Duration, now clock.Time) bool {
	return h.Tries > 1 && now.Sub(h.Since) >= span
}

// Clearance is what a surface has said about a person and a channel. It is never logged, so each slice asks again.
type Clearance struct {
	Person, Channel string
	// Barred, if set, says why the person may not use the agent.
	Barred string
	Shared bool
	// PlaceUnknown is set if only the message's own event has said whether the channel is shared.
	PlaceUnknown bool
	// Fresh is set if no cache was used. It lasts only for the decision that receives the clearance.
	Fresh bool
	// Until is when it becomes too old.
	Until clock.Time
}

// Purpose is what a turn needs its authority for. Each asks more of a clearance than the one before.
type Purpose int

// The purposes.
const (
	ToCallModel Purpose = iota
	ToUseTools
	ToRunApproved
)

// Covers reports whether the clearance is good enough for a purpose.
func (c Clearance) Covers(purpose Purpose, now clock.Time) bool {
	switch {
	case c.Until <= now:
		return false
	case purpose >= ToUseTools && c.PlaceUnknown:
		return false
	case purpose >= ToRunApproved && !c.Fresh:
		return false
	}
	return true
}

// Clearances holds the newest clearance for each person and channel.
type Clearances map[[2]string]Clearance

// Of returns the clearance of a person in a channel. If there is none, it returns one that covers nothing.
func (all Clearances) Of(person, channel string) Clearance { return all[[2]string{person, channel}] }

// Aged returns a copy in which no clearance is fresh.
func (all Clearances) Aged() Clearances {
	aged := Clearances{}
	for key, c := range all {
		c.Fresh = false
		aged[key] = c
	}
	return aged
}

// Keep replaces the clearance of c's person and channel.
func (all Clearances) Keep(c Clearance) { all[[2]string{c.Person, c.Channel}] = c }
