package conversation

import (
	"errors"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
)

const (
	// seenFor is how long a mail id is remembered. It outlasts the latest retry of any sender.
	seenFor = 48 * time.Hour
	// checkpointMargin keeps short conversations from checkpointing at all.
	checkpointMargin = 32 << 10
	// measureEvery is how far the log grows between two measurements of the state, each of which encodes all of it.
	measureEvery = 4 << 10
)

// Checkpoint holds a whole state, so that nothing before it need be read.
type Checkpoint struct {
	State State `json:"state"`
}

func (ev *Checkpoint) apply(s *State, _ machine.Stamp) error {
	c := &ev.State
	hasGap := slices.Contains(c.Turns, nil) || slices.Contains(c.Waits.List, nil) || slices.Contains(c.Outbox.Posts, nil)
	if hasGap || slices.Contains(slices.Concat(c.Inbox, c.Early), nil) {
		return errors.New("a list has a null")
	}
	*s = *c.clone()
	return nil
}

// Events returns the events of the checkpoint's entry.
func (ev *Checkpoint) Events() []Event {
	if ev.State.misleadsFirstRelease() {
		return []Event{ev, &NewerState{}}
	}
	return []Event{ev}
}

// IsCheckpoint reports whether the state can be rebuilt from this entry alone.
func (e *Entry) IsCheckpoint() bool {
	if len(e.Events) == 0 {
		return false
	}
	_, ok := e.Events[0].(*Checkpoint)
	return ok
}

// Checkpoint returns a checkpoint if reading the log from the last one costs twice what reading a new one would. That
// keeps both the bytes read and the bytes written in proportion to the state, whatever it holds.
//
// before and after are the size of that part of the log without its newest entry and with it. mailbox is the mail that
// was there when last read.
func (s *State) Checkpoint(before, after int, mailbox []Mail, now Time) *Checkpoint {
	if after < checkpointMargin || before/measureEvery == after/measureEvery {
		return nil
	}
	c := &Checkpoint{State: *s.clone()}
	c.State.Seen = s.stillSeen(mailbox, now)
	stored, err := codec.Marshal(c)
	if err != nil { // It could not be appended either.
		return nil
	}
	// Remembered ids get less room to grow than the rest, or an old conversation would read twice as much for them.
	idBytes := mail.SeenBytes * len(c.State.Seen)
	limit := 2*(len(stored)-idBytes) + idBytes*9/8 + checkpointMargin
	if t := s.current(); t != nil && len(t.Calls) > 0 { // The state is smaller between rounds, which is worth a short wait.
		limit += checkpointMargin
	}
	if after < limit {
		return nil
	}
	return c
}

// stillSeen drops the ids of mail that can no longer be repeated, and that has left the mailbox.
func (s *State) stillSeen(mailbox []Mail, now Time) mail.SeenList {
	present := make(map[string]bool, len(mailbox))
	for _, m := range mailbox {
		present[ident.Digest(m.ID)] = true
	}
	return machine.Without(s.Seen, func(seen mail.Seen) bool { return now.Sub(seen.At) > seenFor && !present[seen.Hash] })
}
