package conversation

import (
	"errors"
	"slices"
	"strconv"
	"time"
)

// selfResumeWindow is how long a blocked turn goes on following a provider's hints by itself.
const selfResumeWindow = time.Hour

// ActionResume is the action of the buttons that send [MailResume]. Their value is the turn's id.
const ActionResume = "baton_resume"

func resumeButton(label string, t *Turn) Button {
	return Button{Label: label, Action: ActionResume, Value: strconv.Itoa(t.ID)}
}

// Resumable reports whether the turn can go on from its failed step.
func (t *Turn) Resumable() bool {
	return t.Failure != nil && t.Failure.Class().Disposition != TerminalKilled
}

// Halted reports whether a resume would set the turn going: from its failed step, or from its plan's failed stages.
func (t *Turn) Halted() bool { return t.Resumable() || t.Stuck != nil }

// TurnBlocked sets a turn aside until its failure can be got past. Other turns run meanwhile.
type TurnBlocked struct {
	Turn    int     `json:"turn"`
	Failure Failure `json:"failure"`
}

func (ev *TurnBlocked) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) {
		t.enter(PhaseBlocked, e)
		t.Failure, t.Attempt, t.Hold = &ev.Failure, Attempt{}, Hold{}
		t.Delays++
		if t.FirstBlockedAt == 0 {
			t.FirstBlockedAt = e.At
		}
	})
}

// block says what is wrong, unless the turn resumed by itself and has already said just that.
func (d *decision) block(t *Turn, f Failure) {
	if d.nextRunRetries(f) {
		d.fail(t, f)
		return
	}
	if d.ID.Kind() == KindChild { // Only its parent resumes it.
		f.RetryAfterMs = 0
		defer d.report(t)
	}
	d.discard(t)
	d.setCallsAside(t, "the turn was blocked first. Call it again if it is still wanted")
	said := t.Attempt.Blocked
	failure := d.label(t, f)
	failure.BlockedAt = d.Now
	if said != nil && said.Code == f.Code {
		failure.Ref = said.Ref
		d.emit(&TurnBlocked{Turn: t.ID, Failure: *failure})
		return
	}
	d.emit(&TurnBlocked{Turn: t.ID, Failure: *failure})
	if d.ID.Kind() == KindSchedule {
		d.tellOwner("is blocked. " + failure.Words())
		return
	}
	label, kept := "Retry", " I have kept my progress."
	if f.Code == CodeSpendLimit {
		label, kept = "Go on", ""
	}
	d.say(Post{Kind: PostNotice, Turn: t.ID, Text: failure.Words() + kept, Buttons: []Button{resumeButton(label, t)}})
}

// TurnResumed queues a blocked or failed turn to go on from its failed step.
type TurnResumed struct {
	Turn int `json:"turn"`
	// By is who asked for it. It is empty if the turn goes on by itself.
	By string `json:"by,omitempty"`
}

func (ev *TurnResumed) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) {
		t.enter(PhaseQueued, e)
		if t.Failure != nil && t.Failure.Code == CodeSpendLimit {
			t.Allowed = t.Spend
		}
		if ev.By == "" {
			t.Attempt.Blocked = t.Failure
		} else {
			t.FirstBlockedAt = 0
		}
		t.Failure, t.Ending = nil, ""
	})
}

// TurnRerun opens a new turn with a stopped turn's request.
type TurnRerun struct {
	Turn int    `json:"turn"`
	By   string `json:"by"`
	// SentAt is when it was asked for, so that the stop which ended the old turn spares the new one.
	SentAt Time `json:"sentAt"`
}

func (ev *TurnRerun) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(old *Turn) {
		old.Rerun = true
		requests := old.Requests
		t := s.openTurn(old.Actor, e)
		t.AskedAt = ev.SentAt
		for _, m := range requests {
			t.ask(m)
		}
	})
}

// ResumeQueued puts a click on Retry or Run again in the inbox, where it waits for its sender to be admitted.
type ResumeQueued struct {
	Mail
}

func (ev *ResumeQueued) apply(s *State, _ *Entry) error {
	if ev.Kind != MailResume {
		return errors.New("the mail is not a resume")
	}
	s.enqueue(Pending{Mail: ev.Mail})
	return nil
}

// toResume returns the turn that a resume names, or for zero the newest that is halted. It may be nil.
func (s *State) toResume(id int) *Turn {
	t := s.Turn(id)
	if id == 0 {
		for i := range slices.Backward(s.Turns) {
			if t = &s.Turns[i]; t.Halted() {
				break
			}
		}
	}
	return t
}

// mayResume allows a turn's requester, and those who were its approvers and still are.
func (d *decision) mayResume(t *Turn, person string) bool {
	approves := slices.Contains(t.Actor.Approvers, person) && slices.Contains(d.presentActor(t.Actor).Approvers, person)
	return person == t.Actor.ID || approves
}

func (d *decision) resume(m Mail) {
	t := d.s.toResume(m.Turn)
	switch {
	case t != nil && !m.Operator && !d.mayResume(t, m.From):
		d.ignore(m, "the sender did not make the request")
		d.whisper(m, "Only the person who made this request can start it again.")
	case !m.Operator && m.SentAt < d.s.StoppedAt:
		d.ignore(m, "a stop was sent after it")
	case t != nil && d.resumePlans(t):
	case t != nil && t.Resumable():
		d.emit(&TurnResumed{Turn: t.ID, By: m.From})
	case t != nil && m.Turn != 0 && t.Ending == Stopped && !t.Rerun && d.ID.Kind() != KindAPI: // An execution is one turn.
		d.followChannel()
		d.emit(&TurnRerun{Turn: t.ID, By: m.From, SentAt: m.SentAt})
	default:
		d.ignore(m, "nothing is waiting to be started again")
		d.whisper(m, "This request is not waiting to be started again. If you still need it, send me a new message.")
	}
}

// resumeOnMessage tries blocked turns again. Only the person who asked can tell a turn to spend more, and no bot can.
func (d *decision) resumeOnMessage(from Actor) {
	for i := range d.s.Turns {
		t := &d.s.Turns[i]
		switch {
		case t.Hold.Active() && t.Actor.ID == from.ID:
			d.hurry(t)
		case t.Phase != PhaseBlocked || t.Failure == nil || t.lacksAgent():
		case t.Actor.ID == from.ID && !from.Impersonal:
			d.emit(&TurnResumed{Turn: t.ID, By: from.ID})
		case t.Failure.Class().Kind != "limit": // As if by itself, so that it does not say the same again.
			d.emit(&TurnResumed{Turn: t.ID})
		}
	}
}

// selfResumeAt is when a blocked turn will go on by itself, or zero.
func (t *Turn) selfResumeAt() Time {
	if t.Phase != PhaseBlocked || t.Failure == nil || t.Failure.RetryAfterMs <= 0 {
		return 0
	}
	// Hints that keep proving too short give way to a wait that doubles.
	least := min(t.Failure.BlockedAt.Sub(t.FirstBlockedAt), maxRetryWait)
	at := t.Failure.BlockedAt + Time(max(t.Failure.RetryAfterMs, least.Milliseconds()))
	if at.Sub(t.FirstBlockedAt) > selfResumeWindow {
		return 0
	}
	return at
}

func (d *decision) resumeOnTime() {
	for i := range d.s.Turns {
		switch t := &d.s.Turns[i]; {
		case t.lacksAgent():
			d.resumeWithAgent(t)
		case t.selfResumeAt() != 0 && d.reached(t.selfResumeAt()):
			d.emit(&TurnResumed{Turn: t.ID})
		}
	}
}
