package conversation

import (
	"strconv"
	"time"
)

const (
	// holdLimit is how long a failing look-up is tried again.
	holdLimit = 24 * time.Hour
	// quietHold is how long a look-up may fail before the person who waits for it is told.
	quietHold = 30 * time.Second
)

// LookUpFailure is why a person or a place could not be looked up.
type LookUpFailure struct {
	Reason     string
	RetryAfter time.Duration
	// Permanent is set if Slack refused, and is not expected to change its mind.
	Permanent bool
	// Isolated is set if other look-ups work, so that the trouble is this one's alone.
	Isolated bool
}

// Hold keeps a turn, or a piece of mail, waiting while its authority cannot be checked. The zero value holds nothing.
type Hold struct {
	Since   Time   `json:"since"`
	RetryAt Time   `json:"retryAt"`
	Tries   int    `json:"tries"`
	Reason  string `json:"reason"`
	// Told is set once the person knows of the delay.
	Told bool `json:"told,omitempty"`
	// Passable is set once other people's work no longer waits for this stop or click.
	Passable bool `json:"passable,omitempty"`
}

// Active reports whether something is being held.
func (h Hold) Active() bool { return h.Tries > 0 }

// prolong returns a hold after one more failure. since is when the waiting began, if this is the first.
func (d *decision) prolong(h Hold, since Time, f LookUpFailure) Hold {
	if !h.Active() {
		h.Since = since
	}
	h.RetryAt, h.Reason = d.retryAt(h.Tries, f.RetryAfter), f.Reason
	h.Tries++
	return h
}

// lasted reports whether a hold has gone on for some time, and over more than one try.
func (d *decision) lasted(h Hold, span time.Duration) bool {
	return h.Tries > 1 && d.Now.Sub(h.Since) >= span
}

// lookUpKey gives each look-up a key of its own, so that none waits for another. It lies below the fixed keys.
func lookUpKey(parts ...any) Key {
	n, _ := strconv.ParseInt(Digest(parts...)[:7], 16, 32) // Seven hex digits always fit.
	return keyLookUps - Key(n)
}
