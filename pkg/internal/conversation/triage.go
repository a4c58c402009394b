package conversation

import (
	"slices"

	"github.com/baton-agent/baton/pkg/model"
)

const (
	// triageContext is how many earlier messages the model sees when it decides whether to speak.
	triageContext = 12
	// maxTriage is how many messages it judges in one call.
	maxTriage = 50
)

// Consider asks a cheap model which of some messages are meant for the bot.
type Consider struct {
	Start  Key
	Recent []Message
	// Messages are the ones to judge, and Actors their senders.
	Messages []Message
	Actors   []Actor
}

// Key implements [Effect].
func (e Consider) Key() Key { return e.Start }

// Triage is a decision on whether to answer a message that did not mention the bot.
type Triage struct {
	Answer bool   `json:"answer,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Considered is the outcome of [Consider].
type Considered struct {
	Start    Key
	Verdicts []Triaged
}

func (o Considered) settle(d *decision) {
	if !d.s.takingIn(o.Start) {
		return
	}
	for _, verdict := range o.Verdicts {
		d.emit(&verdict)
	}
}

// Triaged records the verdict on one message. One verdict of a call carries all its spend.
type Triaged struct {
	Mail string `json:"mail"`
	Triage
	Spend Spend `json:"spend,omitzero"`
}

func (ev *Triaged) apply(s *State, _ *Entry) error {
	if p := s.pending(ev.Mail); p != nil { // Other mail may have settled its fate meanwhile.
		p.Triage = &ev.Triage
	}
	s.Intake, s.Spend = Intake{}, s.Spend.Add(ev.Spend)
	return nil
}

func (d *decision) consider(unjudged []Pending) {
	unjudged = slices.DeleteFunc(unjudged, func(p Pending) bool { return d.s.pending(p.ID) == nil })
	if len(unjudged) == 0 || d.running(d.s.Intake.Start) || !d.mayStep() || !d.mayTakeIn() {
		return
	}
	unjudged = unjudged[:min(len(unjudged), maxTriage)]
	if d.s.Intake.Lost >= bareAfter {
		for _, p := range unjudged {
			d.emit(&Triaged{Mail: p.ID, Triage: Triage{Reason: "workers crashed while deciding whether to answer"}})
		}
		d.dueBy(d.Now)
		return
	}
	d.emit(&IntakeStarted{Triage: true})
	recent := slices.DeleteFunc(slices.Concat(d.s.Transcript, d.s.Aside), func(m Message) bool {
		spoken := m.Kind == Request || m.Kind == Context || m.Kind == Response
		return !spoken || model.Text(m.Parts) == "" || d.s.pending(m.Mail) != nil
	})
	e := Consider{Start: Key(d.s.Intake.Start.ID), Recent: recent[max(len(recent)-triageContext, 0):]}
	for _, p := range unjudged {
		e.Messages, e.Actors = append(e.Messages, p.said(Context)), append(e.Actors, p.actor())
	}
	d.perform(e)
}

// Overheard shows the model a message that has yet to be judged, because a mention has come after it.
type Overheard struct {
	Mail string `json:"mail"`
}

func (ev *Overheard) apply(s *State, _ *Entry) error {
	p := s.pending(ev.Mail)
	if p == nil || p.Message == nil {
		return errNotInInbox
	}
	s.setAside(p)
	p.Overheard = true
	return nil
}

// passUnjudged lets a mention go ahead of the messages that wait for a verdict, and keeps them in the model's view.
// The sender's own need no verdict any more, since the bot is about to answer that person.
func (d *decision) passUnjudged(mention *Pending) {
	for _, p := range slices.Clone(d.s.Inbox) {
		switch {
		case p.ID == mention.ID:
			return
		case p.Kind != MailMessage || p.Reading == nil || p.Reading.Skip != "":
		case p.From == mention.From:
			d.emit(&Routed{Mail: p.ID, Route: RouteContext, Reason: "its sender went on to mention the bot"})
		case !p.Overheard:
			d.emit(&Overheard{Mail: p.ID})
		}
	}
}
