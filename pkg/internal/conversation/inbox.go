package conversation

import (
	"slices"
	"time"
)

const (
	// maxRead is how many pieces of mail one [Read] or [Admit] covers.
	maxRead = 20
	// maxEarly bounds the mail that waits for a target which may never come.
	maxEarly = 50
	// bareAfter is how many readings may be lost to crashes before files and history are left out.
	bareAfter = 2
)

// Intake is the progress of the effect that works on the inbox.
type Intake struct {
	Start   Start `json:"start,omitzero"`
	RetryAt Time  `json:"retryAt,omitempty"`
	Tries   int   `json:"tries,omitempty"`
	// Lost counts the starts in a row that had no end.
	Lost int `json:"lost,omitempty"`
}

// enqueue keeps the inbox in the senders' order, with mail behind its target whatever their clocks say.
func (s *State) enqueue(p Pending) {
	i := len(s.Inbox)
	for i > 0 && s.Inbox[i-1].SentAt > p.SentAt && s.Inbox[i-1].ID != p.Target {
		i--
	}
	s.Inbox = slices.Insert(s.Inbox, i, p)
	for {
		j := slices.IndexFunc(s.Early, func(early Pending) bool { return early.Target == p.ID })
		if j < 0 {
			return
		}
		early := s.Early[j]
		s.Early = slices.Delete(s.Early, j, j+1)
		s.enqueue(early)
	}
}

func (s *State) pending(id string) *Pending {
	return find(s.Inbox, func(p *Pending) bool { return p.ID == id })
}

// Read looks up the senders of messages, and fetches their files.
type Read struct {
	Start Key
	Mail  []Mail
	// History asks for what was said in the thread before the bot joined it.
	History bool
	// Bare leaves files and history out, since workers have died on them.
	Bare bool
}

// Key implements [Effect].
func (e Read) Key() Key { return e.Start }

// IntakeStarted opens a [Read] or a [Consider].
type IntakeStarted struct{}

func (*IntakeStarted) apply(s *State, e *Entry) error {
	if s.Intake.Start.open() {
		s.Intake.Lost++
	}
	s.Intake.Start, s.Intake.RetryAt = s.start(e), 0
	return nil
}

func (d *decision) mayTakeIn() bool {
	return !d.running(d.s.Intake.Start) && d.reached(d.s.Intake.RetryAt) && d.mayAct()
}

// unread reports whether Slack has to be asked about mail before it can be routed.
func (d *decision) unread(p *Pending) bool {
	if p.Reading != nil || p.Operator || d.ID.Kind() != KindThread {
		return false
	}
	switch p.Kind {
	case MailStop:
		return find(d.s.Turns, func(t *Turn) bool { return t.Actor.ID == p.From }) == nil
	case MailDecision:
		w := d.s.Wait(p.Decision.Wait)
		return w != nil && w.End == nil && !slices.Contains(w.Approvers, p.From) && slices.ContainsFunc(w.Approvers, IsGroup)
	case MailDelete:
		return false
	default:
		return true
	}
}

// toLookUp returns the first unread mail of some kinds.
func (d *decision) toLookUp(kinds ...MailKind) (mail []Mail) {
	for _, p := range d.s.Inbox {
		if d.unread(&p) && slices.Contains(kinds, p.Kind) && len(mail) < maxRead {
			mail = append(mail, p.Mail)
		}
	}
	return mail
}

func (d *decision) read() {
	mail := d.toLookUp(MailMessage, MailEdit)
	if len(mail) == 0 || !d.mayTakeIn() {
		return
	}
	d.emit(&IntakeStarted{})
	d.perform(Read{Start: Key(d.s.Intake.Start.ID), Mail: mail, History: !d.s.Joined, Bare: d.s.Intake.Lost >= bareAfter})
}

func (s *State) keepReadings(readings []Reading) {
	for _, r := range readings {
		if p := s.pending(r.Mail); p != nil {
			p.Reading = &r
		}
	}
}

// skipStale gives up on mail whose sender has been unknown for too long.
func (d *decision) skipStale(reason string) {
	for _, p := range slices.Clone(d.s.Inbox) {
		if d.unread(&p) && d.Now.Sub(p.SentAt) > deliveryLimit {
			d.emit(&Routed{Mail: p.ID, Route: RouteSkip, Reason: "Slack could not say who sent it: " + reason})
		}
	}
}

// MailRead is the outcome of [Read].
type MailRead struct {
	Start    Key       `json:"-"`
	Readings []Reading `json:"readings"`
	// History is the thread so far, and People are those who spoke in it.
	History []Message `json:"history,omitempty"`
	People  []string  `json:"people,omitempty"`
}

func (ev *MailRead) settle(d *decision) {
	if d.s.takingIn(ev.Start) {
		d.emit(ev)
	}
}

func (s *State) takingIn(k Key) bool { return s.Intake.Start.open() && s.Intake.Start.ID == int(k) }

func (ev *MailRead) apply(s *State, _ *Entry) error {
	s.Intake = Intake{}
	s.keepReadings(ev.Readings)
	s.Aside = append(s.Aside, ev.History...)
	for _, id := range ev.People {
		s.meet(id)
	}
	return nil
}

// ReadFailed is the outcome of a [Read] that may succeed later. Nobody is admitted unchecked meanwhile.
type ReadFailed struct {
	Start      Key
	Reason     string
	RetryAfter time.Duration
}

// IntakeDelayed closes a [Read] or a [Consider] that is to be repeated.
type IntakeDelayed struct {
	Until  Time   `json:"until"`
	Reason string `json:"reason"`
	// Lost is set if a whole slice was not enough, which counts like a crash.
	Lost bool `json:"lost,omitempty"`
	// Spend is what a [Consider] had used when it was cut.
	Spend Spend `json:"spend,omitzero"`
}

func (ev *IntakeDelayed) apply(s *State, _ *Entry) error {
	s.Spend = s.Spend.Add(ev.Spend)
	s.Intake = Intake{RetryAt: ev.Until, Tries: s.Intake.Tries + 1, Lost: s.Intake.Lost}
	if ev.Lost {
		s.Intake.Lost++
	}
	return nil
}

func (o ReadFailed) settle(d *decision) {
	if !d.s.takingIn(o.Start) {
		return
	}
	d.skipStale(o.Reason)
	d.emit(&IntakeDelayed{Until: d.retryAt(d.s.Intake.Tries, o.RetryAfter), Reason: o.Reason})
}
