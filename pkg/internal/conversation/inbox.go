package conversation

import (
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/model"
)

const (
	// maxRead is how many pieces of mail one [Read] covers.
	maxRead = 20
	// maxEarly bounds the mail that waits for a target which may never come.
	maxEarly = 50
	// bareAfter is how many readings may be lost to crashes before files and history are left out.
	bareAfter = 2
	// triageContext is how many messages the model sees when it decides whether to speak.
	triageContext = 12
)

// Pending is mail in the inbox, with what has been found out about it.
type Pending struct {
	Mail
	Reading *Reading `json:"reading,omitempty"`
	// Triage is set once a model has decided whether the message is for us.
	Triage *Triage `json:"triage,omitempty"`
}

// Reading is what Slack and the config say about a piece of mail.
type Reading struct {
	Mail string `json:"mail"`
	// Skip, if set, is why its sender is ignored.
	Skip  string `json:"skip,omitempty"`
	Actor Actor  `json:"actor"`
	// Addressed is set if the message mentions the bot, and Aside if it mentions only other people.
	Addressed bool `json:"addressed,omitempty"`
	Aside     bool `json:"aside,omitempty"`
	// Names has the names of the people whom it mentions.
	Names map[string]string `json:"names,omitempty"`
	// Files holds its files, and Trouble explains those that could not be had.
	Files   []model.Part `json:"files,omitempty"`
	Trouble []string     `json:"trouble,omitempty"`
	// Prompt is set if the message is an alert that a trigger answers.
	Prompt string `json:"prompt,omitempty"`
	// Groups are the approving groups that the sender is in.
	Groups []string `json:"groups,omitempty"`
}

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

// Read looks up the senders of mail, and fetches its files.
type Read struct {
	Start Key
	Mail  []Mail
	// History asks for what was said in the thread before the bot joined it.
	History bool
	// Bare leaves files and history out, since workers have died on them.
	Bare bool
	// Groups are the groups whose members may decide an open wait.
	Groups []string
}

// Key implements [Effect].
func (e Read) Key() Key { return e.Start }

// Consider asks a cheap model whether a message is meant for the bot.
type Consider struct {
	Start   Key
	Actor   Actor
	Recent  []Message
	Message Message
}

// Key implements [Effect].
func (e Consider) Key() Key { return e.Start }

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

func (d *decision) read() {
	if !d.mayTakeIn() {
		return
	}
	d.emit(&IntakeStarted{})
	e := Read{Start: Key(d.s.Intake.Start.ID), History: !d.s.Joined, Bare: d.s.Intake.Lost >= bareAfter}
	for _, p := range d.s.Inbox {
		if d.unread(&p) && len(e.Mail) < maxRead {
			e.Mail = append(e.Mail, p.Mail)
		}
	}
	for _, w := range d.s.Waits {
		if w.End == nil {
			e.Groups = append(e.Groups, slices.DeleteFunc(slices.Clone(w.Approvers), func(id string) bool { return !IsGroup(id) })...)
		}
	}
	d.perform(e)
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
	for _, r := range ev.Readings {
		if p := s.pending(r.Mail); p != nil {
			p.Reading = &r
		}
	}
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
}

func (ev *IntakeDelayed) apply(s *State, _ *Entry) error {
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
	for _, p := range slices.Clone(d.s.Inbox) {
		if d.unread(&p) && d.Now.Sub(p.SentAt) > deliveryLimit {
			d.emit(&Routed{Mail: p.ID, Route: RouteSkip, Reason: "Slack could not say who sent it: " + o.Reason})
		}
	}
	d.emit(&IntakeDelayed{Until: d.retryAt(d.s.Intake.Tries, o.RetryAfter), Reason: o.Reason})
}

// Triage is a decision on whether to answer a message that did not mention the bot.
type Triage struct {
	Answer bool   `json:"answer,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Triaged is the outcome of [Consider].
type Triaged struct {
	Start Key    `json:"-"`
	Mail  string `json:"mail"`
	Triage
	Spend Spend `json:"spend,omitzero"`
}

func (ev *Triaged) settle(d *decision) {
	if d.s.takingIn(ev.Start) {
		d.emit(ev)
	}
}

func (ev *Triaged) apply(s *State, _ *Entry) error {
	if p := s.pending(ev.Mail); p != nil { // Other mail may have settled its fate meanwhile.
		p.Triage = &ev.Triage
	}
	s.Intake, s.Spend = Intake{}, s.Spend.Add(ev.Spend)
	return nil
}

func (d *decision) consider(p *Pending) {
	if d.running(d.s.Intake.Start) || !d.mayStep() || !d.mayTakeIn() {
		return
	}
	if d.s.Intake.Lost >= bareAfter {
		d.emit(&Triaged{Mail: p.ID, Triage: Triage{Reason: "workers crashed while deciding whether to answer"}})
		d.dueBy(d.Now)
		return
	}
	d.emit(&IntakeStarted{})
	recent := slices.DeleteFunc(slices.Concat(d.s.Transcript, d.s.Aside), func(m Message) bool {
		return m.Kind != Request && m.Kind != Context && m.Kind != Response || model.Text(m.Parts) == ""
	})
	d.perform(Consider{
		Start: Key(d.s.Intake.Start.ID), Actor: p.Reading.Actor, Message: p.said(Context), Recent: recent[max(len(recent)-triageContext, 0):],
	})
}
