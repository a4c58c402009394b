package conversation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/markdown"
)

const (
	// PartLimit is the most text in one post, in bytes. Slack takes 12,000 characters, and escaping needs room.
	PartLimit = 10000
	// deliveryLimit is how long a post is retried.
	deliveryLimit = 24 * time.Hour
)

// PostKind tells an answer from everything else that is said.
type PostKind string

// The kinds of post.
const (
	PostReply  PostKind = "reply"
	PostNotice PostKind = "notice"
)

// Post is one Slack message in the outbox, which is sent strictly in order.
type Post struct {
	ID      int      `json:"id"`
	Kind    PostKind `json:"kind"`
	Turn    int      `json:"turn,omitempty"`
	Text    string   `json:"text"`
	Buttons []Button `json:"buttons,omitempty"`
	// Only names the one person who may see the post. Slack does not keep such a post, so it cannot be looked for.
	Only string `json:"only,omitempty"`

	Start    Start `json:"start,omitzero"`
	QueuedAt Time  `json:"queuedAt,omitempty"`
	Tries    int   `json:"tries,omitempty"`
	RetryAt  Time  `json:"retryAt,omitempty"`
	// Unsure is set once a try may have landed without our knowing.
	Unsure bool `json:"unsure,omitempty"`
}

// Button is a control under a post. A click comes back as mail.
type Button struct {
	Label  string `json:"label"`
	Action string `json:"action"`
	Value  string `json:"value"`
}

// Tag marks a post in Slack, so that it can be found again.
func Tag(id ID, post int) string { return fmt.Sprintf("%s-%d", Digest(id), post) }

// PostQueued adds a post to the outbox.
type PostQueued struct {
	Post
}

func (ev *PostQueued) apply(s *State, e *Entry) error {
	p := ev.Post
	p.QueuedAt, s.Last.Post = e.At, p.ID
	s.Outbox = append(s.Outbox, p)
	return nil
}

// say queues a post, in parts if it is long. The parts are logged, so every release sends the same ones.
func (d *decision) say(p Post) {
	parts := markdown.Split(p.Text, PartLimit)
	for i, text := range parts {
		part := p
		part.ID, part.Text = d.s.Last.Post+1, text
		if i < len(parts)-1 {
			part.Buttons = nil
		}
		d.emit(&PostQueued{Post: part})
	}
}

// whisper explains to the sender alone why their mail changed nothing.
func (d *decision) whisper(m Mail, text string) {
	if !m.Operator {
		d.say(Post{Kind: PostNotice, Text: text, Only: m.From})
	}
}

// SendPost sends a post. With Look, it first looks for the tag, and sends only if that is missing.
type SendPost struct {
	Start Key
	Post  Post
	Tag   string
	Look  bool
}

// Key implements [Effect].
func (e SendPost) Key() Key { return e.Start }

// PostStarted opens a try at the first post in the outbox.
type PostStarted struct {
	Post int `json:"post"`
}

func (ev *PostStarted) apply(s *State, e *Entry) error {
	return s.changePost(ev.Post, func(p *Post) {
		p.Unsure = p.Unsure || p.Start.open()
		p.Start = s.start(e)
	})
}

func (s *State) changePost(id int, f func(*Post)) error {
	p := find(s.Outbox, func(p *Post) bool { return p.ID == id })
	if p == nil {
		return errors.New("the post is not in the outbox")
	}
	f(p)
	return nil
}

func (s *State) posting(k Key) *Post {
	return find(s.Outbox, func(p *Post) bool { return p.Start.open() && p.Start.ID == int(k) })
}

func (d *decision) post() {
	if len(d.s.Outbox) == 0 {
		return
	}
	p := &d.s.Outbox[0]
	if d.running(p.Start) || !d.reached(p.RetryAt) || !d.mayAct() {
		return
	}
	d.emit(&PostStarted{Post: p.ID})
	d.perform(SendPost{Start: Key(p.Start.ID), Post: *p, Tag: Tag(d.ID, p.ID), Look: p.Unsure && p.Only == ""})
}

// PostResult is the outcome of [SendPost]. With no Reason, the post stands in the thread.
type PostResult struct {
	Start Key
	TS    string
	// Reason is Slack's error code, or ours.
	Reason string
	// Retry is set if a later try may succeed, and Unsure if this one may have.
	Retry, Unsure bool
	RetryAfter    time.Duration
}

// PostDelayed closes a try that is to be repeated.
type PostDelayed struct {
	Post   int    `json:"post"`
	Until  Time   `json:"until"`
	Reason string `json:"reason"`
	Unsure bool   `json:"unsure,omitempty"`
}

func (ev *PostDelayed) apply(s *State, _ *Entry) error {
	s.Crashes = 0
	return s.changePost(ev.Post, func(p *Post) {
		p.Start, p.RetryAt, p.Unsure = Start{}, ev.Until, p.Unsure || ev.Unsure
		p.Tries++
	})
}

// PostEnded takes a post out of the outbox: delivered or, with a Reason, given up.
type PostEnded struct {
	Post   int    `json:"post"`
	TS     string `json:"ts,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func (ev *PostEnded) apply(s *State, e *Entry) error {
	err := s.changePost(ev.Post, func(p *Post) {
		if p.Unsure && p.Only == "" {
			s.Sweep.add(p, e.At)
		}
		// A notice about a crash is no progress past it.
		if p.Kind == PostReply || s.current() == nil || ev.Reason != "" {
			s.Crashes = 0
		}
	})
	s.Outbox = slices.DeleteFunc(s.Outbox, func(p Post) bool { return p.ID == ev.Post })
	return err
}

func (o PostResult) settle(d *decision) {
	switch p := d.s.posting(o.Start); {
	case p == nil:
	case o.Reason == "":
		d.emit(&PostEnded{Post: p.ID, TS: o.TS})
	default:
		d.delay(p, o)
	}
}

// delay sets a time for another try at a post, or gives it up if none could succeed.
func (d *decision) delay(p *Post, o PostResult) {
	if !o.Retry || p.Only != "" || d.Now.Sub(p.QueuedAt) >= deliveryLimit {
		d.abandon(*p, o.Reason)
		return
	}
	wait := o.RetryAfter
	if wait <= 0 {
		wait = d.jitter(backoff(p.Tries + 1))
	}
	d.emit(&PostDelayed{Post: p.ID, Until: d.Now.Add(min(wait, time.Hour)), Reason: o.Reason, Unsure: o.Unsure})
}

// abandon gives a post up. A reply takes its later parts and its turn with it, and the model is told.
func (d *decision) abandon(p Post, reason string) {
	d.emit(&PostEnded{Post: p.ID, Reason: reason})
	t := d.s.Turn(p.Turn)
	if p.Kind != PostReply || t == nil {
		return
	}
	for _, rest := range slices.Clone(d.s.Outbox) {
		if rest.Kind == PostReply && rest.Turn == p.Turn {
			d.emit(&PostEnded{Post: rest.ID, Reason: reason})
		}
	}
	d.end(t, &TurnEnded{Ending: Undeliverable, Failure: d.label(t, Failure{Code: CodeUndeliverable, Detail: reason})})
	d.emit(&Noted{Text: fmt.Sprintf("Your last answer could not be delivered from the words %.60q onwards. "+
		"Nobody has seen that text, so do not treat it as said.", p.Text)})
}
