package intake

import (
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/spend"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
)

const (
	// triageContext is how many earlier messages the model sees when it judges whether to speak.
	triageContext = 12
	// maxTriage is how many messages it judges in one call.
	maxTriage = 50
)

// Judge asks a cheap model which of some messages are meant for the bot.
type Judge struct {
	Start  machine.Key
	Recent []transcript.Message
	// Messages are the ones to judge, and Actors their senders.
	Messages []transcript.Message
	Actors   []ident.Actor
}

// Key implements [machine.Effect].
func (e Judge) Key() machine.Key { return e.Start }

// Judged is the outcome of [Judge].
type Judged struct {
	Start    machine.Key
	Verdicts []Triaged
}

// Triage is a verdict on whether to answer a message that did not mention the bot.
type Triage struct {
	Answer bool   `json:"answer,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Triaged records the verdict on one message. One verdict of a call carries all its spend.
type Triaged struct {
	Mail string `json:"mail"`
	Triage
	Spend spend.Spend `json:"spend,omitzero"`
}

// Overheard shows the model a message that has yet to be judged, because a mention has come after it.
type Overheard struct {
	Mail string `json:"mail"`
}

// EndTriage folds the inbox's part of [Triaged].
func (s *State) EndTriage(ev *Triaged) {
	s.Work = Work{}
	if it := s.Item(ev.Mail); it != nil { // Other mail may have decided its fate meanwhile.
		it.Triage = new(ev.Triage)
	}
}

// Overhear folds the inbox's part of [Overheard], and returns the item.
func (s *State) Overhear(ev *Overheard) (*Item, error) {
	it := s.Item(ev.Mail)
	if it == nil || it.Message == nil {
		return nil, errNotInInbox
	}
	it.Overheard = true
	return it, nil
}

// triage has a batch of messages judged in one call.
func (m Machine) triage(items []*Item) {
	items = machine.Without(items, func(it *Item) bool { return m.State.Item(it.ID) == nil })
	if len(items) == 0 || m.Running(m.State.Work.Start) || !m.MayStep() || !m.mayStartWork() {
		return
	}
	items = items[:min(len(items), maxTriage)]
	if m.State.Work.Crashes >= maxCrashes {
		for _, it := range items {
			m.Emit(&Triaged{Mail: it.ID, Triage: Triage{Reason: "workers crashed while deciding whether to answer"}})
		}
		m.WakeBy(m.Now)
		return
	}
	m.Emit(&Started{Triage: true})
	recent := slices.DeleteFunc(m.Transcript.Spoken(), func(said transcript.Message) bool {
		return m.State.Item(said.Mail) != nil // An overheard message is not its own context.
	})
	judge := Judge{Start: m.State.Work.Start.Key(), Recent: recent[max(len(recent)-triageContext, 0):]}
	for _, it := range items {
		judge.Messages = append(judge.Messages, it.words(transcript.Context))
		judge.Actors = append(judge.Actors, it.Actor())
	}
	m.Perform(judge)
}

// HandleJudged takes the outcome of [Judge].
func (m Machine) HandleJudged(judged Judged) {
	if !m.State.Work.Start.Is(judged.Start) {
		return
	}
	for _, verdict := range judged.Verdicts {
		m.Emit(&verdict)
	}
}

// PassUnjudged lets a mention go ahead of the messages that wait for a verdict, and keeps them in the model's view.
// The sender's own need no verdict any more, since the bot is about to answer that person.
func (m Machine) PassUnjudged(mention *Item) {
	earlier := slices.Clone(m.State.Inbox[:slices.Index(m.State.Inbox, mention)])
	for _, it := range earlier {
		admitted := it.Reading != nil && it.Reading.Skip == ""
		switch {
		case it.Kind != mail.KindMessage, !admitted:
		case it.From == mention.From:
			m.KeepAsContext(it, "its sender went on to mention the bot")
		case !it.Overheard:
			m.Emit(&Overheard{Mail: it.ID})
		}
	}
}
