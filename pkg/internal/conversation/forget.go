package conversation

import (
	"slices"
	"time"
)

// eraseRetry is the least wait after an erasure that did not finish.
const eraseRetry = 5 * time.Minute

// Erase empties the entries before the newest checkpoint, and deletes the conversation's files.
type Erase struct{}

// Key implements [Effect].
func (Erase) Key() Key { return keyErase }

// Erased records an erasure. It is also the outcome of [Erase].
type Erased struct {
	Failed bool `json:"failed,omitempty"`
	// Tries counts the failures in a row, and RetryAt is when to try again.
	Tries   int  `json:"tries,omitempty"`
	RetryAt Time `json:"retryAt,omitempty"`
}

// settle never gives up, since what was to be forgotten would then stay.
func (ev *Erased) settle(d *decision) {
	if !ev.Failed {
		d.emit(ev)
		return
	}
	tries := d.s.EraseTries + 1
	d.emit(&Erased{Failed: true, Tries: tries, RetryAt: d.Now.Add(max(patience(tries), eraseRetry))})
}

func (ev *Erased) apply(s *State, e *Entry) error {
	s.Erasing, s.EraseAt, s.EraseTries = ev.Failed, 0, ev.Tries
	if ev.Failed {
		s.EraseAt = max(ev.RetryAt, e.At.Add(eraseRetry))
	}
	return nil
}

// atRest reports whether forgetting would cut nothing short.
func (s *State) atRest() bool {
	working := find(s.Turns, func(t *Turn) bool { return t.Phase != PhaseEnded && t.Phase != PhaseBlocked })
	waiting := s.openWait(func(*Wait) bool { return true })
	inSlack := len(s.Inbox)+len(s.Outbox)+len(s.Sweep.Posts) > 0 || s.Repaint.At != 0
	return working == nil && waiting == nil && !inSlack && s.Schedule.Definition == nil && !s.hasSoundErrands()
}

// hasSoundErrands reports whether errands or audit records are about to be done. Failing ones may take days.
func (s *State) hasSoundErrands() bool {
	if len(s.Audit) > 0 && !s.AuditTrouble.Failing() {
		return true
	}
	return slices.ContainsFunc(s.errandLines(), func(line []Errand) bool { return !line[0].Trouble.Failing() })
}

// retain forgets a conversation on request, or once it has been idle for the retention period.
func (d *decision) retain() {
	s := d.s
	if s.Erasing || !s.atRest() || len(d.plan.Effects) > 0 || !d.shouldForget() {
		return
	}
	if s.Forget {
		d.passForgetOn()
	}
	if len(d.plan.Events) > 0 { // A checkpoint has an entry to itself, so that the entry keeps nothing else.
		d.dueBy(d.Now)
		return
	}
	d.emit(&Checkpoint{State: State{
		Seen: stillSeen(s.Seen, d.Mail, d.Now), Last: s.Last, StoppedAt: s.StoppedAt, LostUntil: s.LostUntil, Erasing: true,
		Errands: s.Errands, Audit: s.Audit, AuditTrouble: s.AuditTrouble, GivenUp: s.GivenUp,
		ForgetAgain: len(s.Errands)+len(s.Audit) > 0,
	}})
	d.plan.Memo.Shown = d.s.Look(d.Rules.Stream)
	d.erase()
}

func (d *decision) shouldForget() bool {
	s := d.s
	switch {
	case s.Forget:
		// A plan may still resume a blocked child. Otherwise its parent stops it.
		return s.Origin.Parent == "" || find(s.Turns, func(t *Turn) bool { return t.Phase == PhaseBlocked }) == nil
	case s.ForgetAgain && s.Agent == "": // With an agent it has begun afresh, and nobody has asked to forget that.
		return len(s.Errands)+len(s.Audit) == 0
	}
	return s.ActiveAt != 0 && d.Rules.Retention != 0 && d.reached(s.ActiveAt.Add(d.Rules.Retention))
}

// erase reports whether an erasure is unfinished. New mail waits for it, so that it cannot delete new files.
func (d *decision) erase() bool {
	if !d.s.Erasing {
		return false
	}
	if d.reached(d.s.EraseAt) && d.mayAct() {
		d.perform(Erase{})
	}
	d.runErrands()
	return true
}
