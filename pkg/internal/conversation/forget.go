package conversation

import "time"

// eraseRetry is the wait after an erasure that did not finish.
const eraseRetry = 5 * time.Minute

// Erase empties the entries before the newest checkpoint, and deletes the conversation's files.
type Erase struct{}

// Key implements [Effect].
func (Erase) Key() Key { return keyErase }

// Erased records an erasure. It is also the outcome of [Erase].
type Erased struct {
	Failed bool `json:"failed,omitempty"`
}

func (ev *Erased) settle(d *decision) { d.emit(ev) }

func (ev *Erased) apply(s *State, e *Entry) error {
	s.Erasing, s.EraseAt = ev.Failed, 0
	if ev.Failed {
		s.EraseAt = e.At.Add(eraseRetry)
	}
	return nil
}

// atRest reports whether forgetting would cut nothing short. A blocked turn has no deadline, so it does not count.
func (s *State) atRest() bool {
	working := find(s.Turns, func(t *Turn) bool { return t.Phase != PhaseEnded && t.Phase != PhaseBlocked })
	return working == nil && len(s.Inbox)+len(s.Outbox)+len(s.Sweep.Posts)+len(s.Errands)+len(s.Audit) == 0 && s.Repaint.At == 0 &&
		s.Schedule.Definition == nil && s.openWait(func(*Wait) bool { return true }) == nil
}

// retain forgets a conversation on request, or once it has been idle for the retention period.
func (d *decision) retain() {
	s := d.s
	switch {
	case s.Erasing || !s.atRest() || len(d.plan.Effects) > 0:
		return
	case s.Forget:
	case s.ActiveAt == 0 || d.Rules.Retention == 0 || !d.reached(s.ActiveAt.Add(d.Rules.Retention)):
		return
	}
	if len(d.plan.Events) > 0 { // A checkpoint has an entry to itself, so that the entry keeps nothing else.
		d.dueBy(d.Now)
		return
	}
	d.emit(&Checkpoint{State: State{Seen: stillSeen(s.Seen, d.Mail, d.Now), Last: s.Last, StoppedAt: s.StoppedAt, LostUntil: s.LostUntil, Erasing: true}})
	d.plan.Memo.Shown = d.s.Look(d.Rules.Stream)
	d.erase()
}

// erase reports whether an erasure is unfinished. New mail waits for it, so that it cannot delete new files.
func (d *decision) erase() bool {
	if d.s.Erasing && d.reached(d.s.EraseAt) && d.mayAct() {
		d.perform(Erase{})
	}
	return d.s.Erasing
}
