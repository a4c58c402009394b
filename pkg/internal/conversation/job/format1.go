// This file is part of stored format 1. The fold reads it, so a change here would change what old logs mean.

package job

import "github.com/baton-agent/baton/pkg/internal/conversation/clock"

// The destinations that are not conversations, as a [GivenUp] stores them.
const (
	ToListings = "the list of schedules"
	ToHome     = "App Home"
	ToAudit    = "the audit"
)

const (
	// keptGivenUp is how many of the things that were given up stay in the state, for an operator to see.
	keptGivenUp = 20

	// An audit record keeps this many bytes of the tool's name, of the arguments and of the result.
	recordTool   = 128
	recordInput  = 4000
	recordDetail = 500
)

// format1Timer is the first release's one timer for all jobs. Its entries still fold to it, but no rule reads it.
type format1Timer struct {
	Timer clock.Retry `json:"errandRetry,omitzero"`
}

func (t *format1Timer) count(failed bool, now clock.Time) {
	if !failed {
		t.Timer = clock.Retry{}
		return
	}
	tries := t.Timer.Tries + 1
	t.Timer = clock.Retry{At: now.Add(clock.Backoff(tries)), Tries: tries}
}
