package conversation

import (
	"errors"
	"slices"

	"github.com/baton-agent/baton/pkg/model"
)

// Seen remembers that a piece of mail was taken.
type Seen struct {
	Hash string `json:"h"`
	At   Time   `json:"at"`
}

// HasTaken reports whether the log already has this mail, so that its item can be deleted.
func (s *State) HasTaken(mailID string) bool {
	hash := Digest(mailID)
	return slices.ContainsFunc(s.Seen, func(seen Seen) bool { return seen.Hash == hash })
}

// MailTaken moves mail from the mailbox into the log.
type MailTaken struct {
	Mail
}

func (ev *MailTaken) apply(s *State, e *Entry) error {
	if err := ev.validate(); err != nil {
		return err
	}
	s.Seen = append(s.Seen, Seen{Hash: Digest(ev.ID), At: e.At})
	s.ActiveAt = e.At
	switch ev.Kind {
	case MailMessage:
		s.Inbox = append(s.Inbox, ev.Mail)
	case MailStop:
		s.StoppedAt = max(s.StoppedAt, ev.SentAt)
	case MailForget:
		s.Forget = true
	case MailResume:
	}
	return nil
}

func (d *decision) takeMail() {
	for _, m := range inOrder(d.Mail) {
		if d.s.HasTaken(m.ID) {
			continue
		}
		if d.s.Agent == "" {
			d.emit(&Opened{Agent: d.Rules.Agent})
		}
		d.emit(&MailTaken{Mail: m})
		switch m.Kind {
		case MailStop:
			d.stop(m)
		case MailResume:
			d.resume(m)
		case MailMessage, MailForget:
		}
	}
}

// Route is the fate of a message.
type Route string

// The routes.
const (
	// RouteTurn opens a turn for the message.
	RouteTurn Route = "turn"
	// RouteSteer adds it to a turn that its sender already has.
	RouteSteer Route = "steer"
)

// Routed takes a message out of the inbox.
type Routed struct {
	Mail  string `json:"mail"`
	Route Route  `json:"route"`
	Turn  int    `json:"turn,omitempty"`
}

func (ev *Routed) apply(s *State, e *Entry) error {
	i := slices.IndexFunc(s.Inbox, func(m Mail) bool { return m.ID == ev.Mail })
	if i < 0 || s.Inbox[i].Message == nil {
		return errors.New("the message is not in the inbox")
	}
	m := s.Inbox[i]
	s.Inbox = slices.Delete(s.Inbox, i, i+1)
	msg := Message{
		Kind: Request, Mail: m.ID, From: Person{ID: m.From}, TS: m.Message.TS, SentAt: m.SentAt,
		Parts: []model.Part{{Text: m.Message.Text}},
	}
	if ev.Route == RouteTurn {
		s.openTurn(msg.From, e)
	}
	return s.change(ev.Turn, func(t *Turn) { t.ask(msg) })
}

func (d *decision) route() {
	for len(d.s.Inbox) > 0 {
		m := d.s.Inbox[0]
		stopped := m.SentAt <= d.s.StoppedAt
		t := find(d.s.Turns, func(t *Turn) bool { return t.Actor.ID == m.From && t.steerable() })
		if t != nil && !stopped {
			d.emit(&Routed{Mail: m.ID, Route: RouteSteer, Turn: t.ID})
		} else {
			d.emit(&Routed{Mail: m.ID, Route: RouteTurn, Turn: d.s.Last.Turn + 1})
		}
		if stopped {
			d.stopTurn(d.s.Turn(d.s.Last.Turn), "stopped")
		} else {
			d.resumeOnMessage(m.From)
		}
	}
}
