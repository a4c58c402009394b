package conversation

import "slices"

const (
	// maxRead is how many messages one [Read] covers, and how many of [Admit] run side by side.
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
	// Triage is set if the effect is a [Consider].
	Triage bool `json:"triage,omitempty"`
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
	// Senders has those who have been admitted already, by the id of their mail.
	Senders map[string]Person
	// History asks for what was said in the thread before the bot joined it.
	History bool
	// Bare leaves files and history out, since workers have died on them.
	Bare bool
}

// Key implements [Effect].
func (e Read) Key() Key { return e.Start }

// IntakeStarted opens a [Read] or a [Consider].
type IntakeStarted struct {
	Triage bool `json:"triage,omitempty"`
}

func (ev *IntakeStarted) apply(s *State, e *Entry) error {
	if s.Intake.Start.open() {
		s.Intake.Lost++
	}
	s.Intake.Start, s.Intake.RetryAt, s.Intake.Triage = s.start(e), 0, ev.Triage
	return nil
}

func (d *decision) mayTakeIn() bool {
	return !d.running(d.s.Intake.Start) && d.reached(d.s.Intake.RetryAt) && d.mayAct()
}

// toRead returns the first unread messages, without those of a sender who could not be looked up.
func (d *decision) toRead() (unread []Pending) {
	held := map[string]bool{}
	for _, p := range d.s.Inbox {
		switch {
		case p.Message == nil || !d.unread(&p) || held[p.From]:
		case p.waitsForSender():
			held[p.From] = true
		case len(unread) < maxRead:
			unread = append(unread, p)
		}
	}
	return unread
}

// urgent reports whether a message may need no triage: a mention, an alert, or more from someone with work under way.
func (s *State) urgent(p Pending) bool {
	working := slices.ContainsFunc(s.Turns, func(t Turn) bool { return t.Actor.ID == p.From && t.Phase != PhaseEnded })
	return p.Message != nil && p.Reading == nil && !p.waitsForSender() && (p.Message.Addressed || p.Message.Bot != "" || working)
}

func (d *decision) read() {
	unread := d.toRead()
	if len(unread) == 0 {
		return
	}
	if d.running(d.s.Intake.Start) && d.s.Intake.Triage && slices.ContainsFunc(d.s.Inbox, d.s.urgent) {
		d.emit(&IntakeDelayed{Until: d.Now, Reason: "a message for the bot came first", Spend: d.Spent[Key(d.s.Intake.Start.ID)]})
	}
	if !d.mayTakeIn() {
		return
	}
	d.emit(&IntakeStarted{})
	e := Read{Start: Key(d.s.Intake.Start.ID), Senders: map[string]Person{}, History: !d.s.Joined, Bare: d.s.Intake.Lost >= bareAfter}
	for _, p := range unread {
		e.Mail = append(e.Mail, p.Mail)
		if p.Sender != nil {
			e.Senders[p.ID] = *p.Sender
		}
	}
	d.perform(e)
}

func (s *State) keepReadings(readings []Reading) {
	for _, r := range readings {
		if p := s.pending(r.Mail); p != nil {
			p.Reading = &r
		}
	}
}

// ReadResult is the outcome of [Read].
type ReadResult struct {
	Start Key
	MailRead
	// Unknown has the first message of each sender who could not be looked up.
	Unknown []Admission
	// Clearances spare the turns that these messages open a second look-up.
	Clearances []Clearance
	// Missed holds replies that ingress may have dropped, as they came before the mention that made the bot join.
	Missed []Mail
}

func (o ReadResult) settle(d *decision) {
	if !d.s.takingIn(o.Start) {
		return
	}
	d.emit(&o.MailRead)
	for _, unknown := range o.Unknown {
		unknown.settle(d)
	}
	for _, c := range o.Clearances {
		d.keepClearance(c)
	}
	for _, m := range o.Missed {
		d.take(m)
	}
}

// MailRead closes a [Read].
type MailRead struct {
	Readings []Reading `json:"readings"`
	// History is the thread so far, and People are those who spoke in it.
	History []Message `json:"history,omitempty"`
	People  []string  `json:"people,omitempty"`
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
