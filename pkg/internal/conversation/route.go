package conversation

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/baton-agent/baton/pkg/model"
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
)

// FollowUps says when to answer a message that does not mention the bot.
type FollowUps string

// The settings. Anything else is auto.
const (
	FollowAlways  FollowUps = "always"
	FollowMention FollowUps = "mention"
)

const (
	// maxPassed is how many unanswered messages an edit can still turn into a request.
	maxPassed = 200
	// maxAside is how many messages wait for the model's next look, and maxAsideText how long each may be.
	maxAside     = 100
	maxAsideText = 8000
)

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
		return errors.New("the mail is not in the inbox")
	}
	p := s.Inbox[i]
	s.Inbox = slices.Delete(s.Inbox, i, i+1)
	switch ev.Route {
	case RouteSkip:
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
		s.setAside(p, ev.Route == RouteContext)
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
func (s *State) setAside(p *Pending, passed bool) {
	ts := p.Message.TS
	s.Aside = slices.DeleteFunc(slices.Clone(s.Aside), func(m Message) bool { return m.TS == ts && ts != "" })
	if p.Kind == MailDelete {
		return
	}
	m := p.said(Context)
	m.Parts = append(m.Parts, p.evidence()...)
	for i, part := range m.Parts {
		m.Parts[i].Text = shorten(part.Text, maxAsideText)
	}
	if s.Aside = append(s.Aside, m); len(s.Aside) > maxAside {
		s.Aside = append([]Message{note(0, "Some earlier messages in the thread are left out.")}, s.Aside[len(s.Aside)-maxAside+1:]...)
	}
	if passed && !slices.Contains(s.Passed, ts) {
		s.Passed = append(s.Passed[max(len(s.Passed)-maxPassed+1, 0):], ts)
	}
}

func (p *Pending) reading() *Reading { return cmp.Or(p.Reading, &Reading{}) }

func (p *Pending) actor() Actor {
	if p.Message != nil && p.Message.Execution != nil {
		return p.Message.Execution.Actor
	}
	a := p.reading().Actor
	a.ID = cmp.Or(a.ID, p.From)
	return a
}

func (p *Pending) addressed() bool {
	return p.Message != nil && p.Message.Bot == "" && (p.Message.Addressed || p.reading().Addressed)
}

// said is the message's own words, with people's names filled in.
func (p *Pending) said(kind MessageKind) Message {
	a := p.actor()
	return Message{
		Kind: kind, Mail: p.ID, From: a.Person, Place: a.Place, TS: p.Message.TS, SentAt: p.SentAt,
		Parts: []model.Part{{Text: WithNames(p.Message.Text, p.reading().Names)}},
	}
}

// WithNames writes each known mention as <@ID|name>.
func WithNames(text string, names map[string]string) string {
	var pairs []string
	for id, name := range names {
		pairs = append(pairs, "<@"+id+">", "<@"+id+"|"+name+">")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// evidence is what came with a message, and is not its sender's own words.
func (p *Pending) evidence() (parts []model.Part) {
	r := p.reading()
	for _, text := range append([]string{WithNames(p.Message.Quoted, r.Names)}, r.Trouble...) {
		if text != "" {
			parts = append(parts, model.Part{Text: text})
		}
	}
	return append(parts, r.Files...)
}

// request is a message as a turn gets it. A trigger's prompt is the request, and its alert only evidence.
func (p *Pending) request() []Message {
	request, context := p.said(Request), p.said(Context)
	if prompt := p.reading().Prompt; prompt != "" {
		request.Parts = []model.Part{{Text: prompt}}
	} else {
		context.Parts = nil
	}
	if context.Parts = append(context.Parts, p.evidence()...); len(context.Parts) == 0 {
		return []Message{request}
	}
	return []Message{context, request}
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

// route empties the inbox in order, as far as it can. Stops and decisions do not wait behind messages.
func (d *decision) route() {
	held := false
	for _, p := range slices.Clone(d.s.Inbox) {
		jumps := p.Message == nil && d.s.pending(p.Target) == nil
		switch {
		case held && !jumps:
		case d.unread(&p):
			held = held || !jumps
		case !d.routeOne(&p):
			held = true
		}
	}
	if slices.ContainsFunc(d.s.Inbox, func(p Pending) bool { return d.unread(&p) }) {
		d.read()
	}
}

func (d *decision) routeOne(p *Pending) (routed bool) {
	switch {
	case p.reading().Skip != "":
		d.emit(&Routed{Mail: p.ID, Route: RouteSkip, Reason: p.Reading.Skip})
	case p.Target != "" && !d.s.HasTaken(p.Target) && (p.Message == nil || !p.Message.Summons):
		d.emit(&Routed{Mail: p.ID, Route: RouteEarly})
	case p.Kind == MailStop:
		d.stop(p)
	case p.Kind == MailDecision:
		d.decide(p)
	case p.Kind == MailMessage:
		return d.routeMessage(p)
	default:
		d.routeRevision(p)
	}
	return true
}

var keepOutWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\s*(<@\w+>[\s,:]*)?(please )?(keep|stay) out( of (this|it|here|this thread|the thread))?([\s,]+please)?[\s.!]*$`)
})

const keepingOut = "I will keep out of this thread until someone mentions me."

func (d *decision) routeMessage(p *Pending) (routed bool) {
	if p.Message.Execution != nil || p.reading().Prompt != "" && !d.s.Muted {
		d.request(p, nil)
		return true
	}
	own := find(d.s.Turns, func(t *Turn) bool { return t.Actor.ID == p.From && t.steerable() })
	heard := p.addressed() || p.Message.Bot == "" && d.s.Joined && !p.reading().Aside
	switch why := d.silence(p); {
	case heard && p.Reading != nil && !p.actor().Place.DM && keepOutWords().MatchString(p.Message.Text):
		said := d.s.Muted
		if d.emit(&Routed{Mail: p.ID, Route: RouteMute}); !said {
			d.say(Post{Kind: PostNotice, Text: keepingOut})
		}
	case heard && d.answerQuestion(p):
	case p.addressed(), heard && own != nil && !d.s.Muted:
		d.request(p, own)
	case why != "":
		d.emit(&Routed{Mail: p.ID, Route: RouteContext, Reason: why})
	case p.Triage == nil && d.Rules.FollowUps != FollowAlways && d.crowded(p):
		d.consider(p)
		return false
	default:
		d.request(p, own)
	}
	return true
}

// silence says why a message that does not mention the bot gets no answer, or returns "".
func (d *decision) silence(p *Pending) string {
	switch {
	case p.Message.Bot != "" && p.reading().Prompt == "":
		return "another bot's post"
	case !d.s.Joined:
		return "the bot has not been asked into this thread"
	case d.s.Muted:
		return "the bot was asked to keep out"
	case d.Rules.FollowUps == FollowMention:
		return "no mention, and slack.follow_ups is mention"
	case p.Triage != nil && !p.Triage.Answer:
		return p.Triage.Reason
	}
	return ""
}

func (d *decision) crowded(p *Pending) bool {
	return p.reading().Aside || slices.ContainsFunc(d.s.People, func(id string) bool { return id != p.From })
}

// request steers the sender's own turn, or opens one.
func (d *decision) request(p *Pending, own *Turn) {
	stopped := p.SentAt <= d.s.StoppedAt
	ev := &Routed{Mail: p.ID, Route: RouteTurn, Turn: d.s.Last.Turn + 1}
	if own != nil && !stopped {
		ev.Route, ev.Turn = RouteSteer, own.ID
	}
	d.emit(ev)
	if stopped {
		d.stopTurn(d.s.Turn(ev.Turn), "stopped")
		return
	}
	if trouble := p.reading().Trouble; len(trouble) > 0 {
		d.say(Post{Kind: PostNotice, Turn: ev.Turn, Text: strings.Join(trouble, "\n")})
	}
	if p.Message.Execution == nil {
		d.resumeOnMessage(p.From)
	}
}

// listening reports whether the turn's actor has said something that is not routed yet. The turn waits for it.
func (d *decision) listening(t *Turn) bool {
	return slices.ContainsFunc(d.s.Inbox, func(p Pending) bool { return p.Kind == MailStop || p.From == t.Actor.ID && p.Message != nil })
}
