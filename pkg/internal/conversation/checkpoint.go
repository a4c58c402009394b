package conversation

import (
	"slices"
	"time"
)

const (
	// seenFor outlasts Slack's latest retry.
	seenFor = 48 * time.Hour
	// checkpointSlack keeps short conversations from checkpointing at all.
	checkpointSlack = 32 << 10
	// measureEvery is how far the log grows between two measurements of the state, each of which encodes all of it.
	measureEvery = 4 << 10
)

// Checkpoint holds a whole state, so that nothing before it need be read.
type Checkpoint struct {
	State State `json:"state"`
}

func (ev *Checkpoint) apply(s *State, _ *Entry) error {
	*s = *ev.State.clone()
	return nil
}

// Checkpoint returns a checkpoint if reading the log from the last one costs twice what reading a new one would. That
// keeps both the bytes read and the bytes written in proportion to the state, whatever it holds.
//
// before and after are the size of that part of the log without its newest entry and with it. mailbox is the mail that
// was there when last read.
func (s *State) Checkpoint(before, after int, mailbox []Mail, now Time) *Checkpoint {
	if after < checkpointSlack || before/measureEvery == after/measureEvery {
		return nil
	}
	c := &Checkpoint{State: *s.clone()}
	c.State.Seen = stillSeen(s.Seen, mailbox, now)
	stored, err := marshal(c)
	if err != nil { // It could not be appended either.
		return nil
	}
	// Remembered ids get less room to grow than the rest, or an old conversation would read twice as much for them.
	ids := seenBytes * len(c.State.Seen)
	limit := 2*(len(stored)-ids) + ids*9/8 + checkpointSlack
	if s.inRound() { // The state is smaller between rounds, so that is worth a short wait.
		limit += checkpointSlack
	}
	if after < limit {
		return nil
	}
	return c
}

func (s *State) inRound() bool {
	t := s.current()
	return t != nil && len(t.Calls) > 0
}

// stillSeen drops the ids of mail that can no longer be repeated and whose item is gone.
func stillSeen(seen []Seen, mailbox []Mail, now Time) []Seen {
	present := make(map[string]bool, len(mailbox))
	for _, m := range mailbox {
		present[Digest(m.ID)] = true
	}
	return slices.DeleteFunc(slices.Clone(seen), func(s Seen) bool { return now.Sub(s.At) > seenFor && !present[s.Hash] })
}
