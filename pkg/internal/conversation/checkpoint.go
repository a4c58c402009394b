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
)

// Checkpoint holds a whole state, so that nothing before it need be read.
type Checkpoint struct {
	State State `json:"state"`
}

func (ev *Checkpoint) apply(s *State, _ *Entry) error {
	*s = *ev.State.clone()
	return nil
}

// Checkpoint returns a checkpoint if the log since the last one, of logBytes, has grown to twice the state's size.
// Reading then costs at most twice what it must, and the bytes written stay linear. mailbox is the mail that was
// there when last read.
func (s *State) Checkpoint(logBytes int, mailbox []Mail, now Time) *Checkpoint {
	size := weight(s.Transcript) + weight(s.Aside)
	for _, t := range s.Turns {
		size += 400 + weight(t.Requests) + weight(t.Unshown) + len(t.Draft) + len(t.Reply)
	}
	for _, w := range s.Waits {
		size += 200 + len(w.Input) + len(w.Task) + 2000*len(w.Stages)
	}
	size += 1000*len(s.Audit) + 20*len(s.Passed)
	// Remembered ids get less room to grow than the rest, or an old conversation would read twice as much for them.
	if logBytes < 2*size+seenBytes*len(s.Seen)*9/8+checkpointSlack || s.Erasing || len(s.Inbox)+len(s.Outbox)+len(s.Errands) > 0 {
		return nil
	}
	if t := s.current(); t != nil && len(t.Calls) > 0 {
		return nil
	}
	c := &Checkpoint{State: *s.clone()}
	c.State.Seen = stillSeen(s.Seen, mailbox, now)
	return c
}

// stillSeen drops the ids of mail that can no longer be repeated and whose item is gone.
func stillSeen(seen []Seen, mailbox []Mail, now Time) []Seen {
	present := make(map[string]bool, len(mailbox))
	for _, m := range mailbox {
		present[Digest(m.ID)] = true
	}
	return slices.DeleteFunc(slices.Clone(seen), func(s Seen) bool { return now.Sub(s.At) > seenFor && !present[s.Hash] })
}
