package conversation

import (
	"errors"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// Route is the fate of mail in the inbox.
type Route string

// The routes.
const (
	// RouteTurn opens a turn for a message, and RouteSteer adds it to a turn that its sender already has.
	RouteTurn  Route = "turn"
	RouteSteer Route = "steer"
	// RouteContext keeps a message for the model to see, and RouteSkip drops it. Both give a reason.
	RouteContext Route = "context"
	RouteSkip    Route = "skip"
	// RouteRevise applies an edit or a deletion to a turn's request.
	RouteRevise Route = "revise"
	// RouteEarly holds mail until its target has come.
	RouteEarly Route = "early"
	RouteStop  Route = "stop"
	// RouteMute is a request to keep out.
	RouteMute Route = "mute"
	// RouteWait is a decision on a wait, or an answer to a question.
	RouteWait Route = "wait"
	// RouteResume is a click on Retry, Go on or Run again.
	RouteResume Route = "resume"
)

const (
	// maxPassed is how many unanswered messages an edit can still turn into a request.
	maxPassed = 200
	// maxAside is how many messages wait for the model's next look, and maxAsideText how long each may be.
	maxAside     = 100
	maxAsideText = 8000
)

var errNotInInbox = errors.New("the mail is not in the inbox")

// Routed takes mail out of the inbox.
type Routed struct {
	Mail   string `json:"mail"`
	Route  Route  `json:"route"`
	Turn   int    `json:"turn,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func (ev *Routed) apply(s *State, e *Entry) error {
	i := slices.IndexFunc(s.Inbox, func(p Pending) bool { return p.ID == ev.Mail })
	if i < 0 {
		return errNotInInbox
	}
	p := s.Inbox[i]
	s.Inbox = slices.Delete(s.Inbox, i, i+1)
	switch ev.Route {
	case RouteSkip, RouteResume:
		return nil
	case RouteEarly:
		s.Early = append(s.Early[max(len(s.Early)-maxEarly+1, 0):], p)
		return nil
	case RouteStop:
		if p.Target == "" {
			s.StoppedAt = max(s.StoppedAt, p.SentAt)
		}
		return nil
	case RouteRevise:
		return s.change(ev.Turn, func(t *Turn) { t.revise(&p) })
	case RouteTurn, RouteSteer, RouteContext, RouteMute, RouteWait:
	}
	if p.Message == nil {
		if ev.Route == RouteWait {
			return nil
		}
		return errors.New("the mail is not a message")
	}
	return ev.applyToMessage(s, &p, e)
}

func (ev *Routed) applyToMessage(s *State, p *Pending, e *Entry) error {
	if p.Message.Bot == "" && !p.actor().Impersonal {
		s.meet(p.From)
	}
	if ev.Route != RouteTurn && ev.Route != RouteSteer {
		s.Muted = s.Muted || ev.Route == RouteMute
		if !p.Overheard {
			s.setAside(p)
		}
		if ev.Route == RouteContext && p.Kind != MailDelete && !slices.Contains(s.Passed, p.Message.TS) {
			s.Passed = append(s.Passed[max(len(s.Passed)-maxPassed+1, 0):], p.Message.TS)
		}
		return nil
	}
	if p.Kind == MailEdit { // It stands in for its original from now on.
		s.Passed = slices.DeleteFunc(slices.Clone(s.Passed), func(ts string) bool { return ts == p.Message.TS })
		s.see(p.Target, e)
	}
	if s.Joined = s.Joined || p.Reading != nil; p.addressed() {
		s.Muted = false
	}
	if ev.Route == RouteTurn {
		s.openTurn(p.actor(), e).Streams = p.Message.Execution != nil && p.Message.Execution.Stream
	}
	return s.change(ev.Turn, func(t *Turn) {
		if x := p.Message.Execution; x != nil {
			t.Unshown = append(t.Unshown, x.History...)
		}
		for _, m := range p.request() {
			t.ask(m)
		}
	})
}

// setAside keeps a message as context. An edit replaces a version that no model has seen, and a deletion drops it.
func (s *State) setAside(p *Pending) {
	ts := p.Message.TS
	s.Aside = slices.DeleteFunc(slices.Clone(s.Aside), func(m Message) bool { return m.TS == ts && ts != "" })
	if p.Kind == MailDelete {
		return
	}
	m := p.said(Context)
	m.Parts = append(m.Parts, p.evidence()...)
	for i, part := range m.Parts {
		m.Parts[i].Text = clip.End(part.Text, maxAsideText)
	}
	if s.Aside = append(s.Aside, m); len(s.Aside) > maxAside {
		s.Aside = append([]Message{note(0, "Some earlier messages in the thread are left out.")}, s.Aside[len(s.Aside)-maxAside+1:]...)
	}
}
