package conversation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/text/markdown"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// PartLimit is the most text in one post, in bytes. Slack takes 12,000 characters, and escaping needs room.
	PartLimit = 10000
	// deliveryLimit is how long a post is retried.
	deliveryLimit = 24 * time.Hour
	// maxWhisperTries is low, since a private post cannot be looked for and holds up those behind it.
	maxWhisperTries = 2
)

// PostKind tells an answer from everything else that is said.
type PostKind string

// The kinds of post.
const (
	PostReply  PostKind = "reply"
	PostNotice PostKind = "notice"
	// PostCard shows a wait. Its Text and Footer are our own, and may mention anyone.
	PostCard PostKind = "card"
)

// Post is one Slack message in the outbox, which is sent strictly in order.
type Post struct {
	ID   int      `json:"id"`
	Kind PostKind `json:"kind"`
	Turn int      `json:"turn,omitempty"`
	Text string   `json:"text,omitempty"`
	// Literal is shown below Text just as it is, and Footer below that.
	Literal string `json:"literal,omitempty"`
	Footer  string `json:"footer,omitempty"`
	// Mention lists people whom the text may notify, besides those in the thread.
	Mention []string `json:"mention,omitempty"`
	// File and SignIn take the text's place.
	File   *model.File `json:"file,omitempty"`
	SignIn *SignIn     `json:"signIn,omitempty"`
	// Edits is the earlier post that this one replaces. TS is that post's, if known, and it was queued after Since.
	Edits int    `json:"edits,omitempty"`
	TS    string `json:"ts,omitempty"`
	Since Time   `json:"since,omitempty"`
	// Channel is set for the post with which a schedule opens a thread.
	Channel string   `json:"channel,omitempty"`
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

// SignIn stands for a link with which a person connects an account.
type SignIn struct {
	Wait   int    `json:"wait"`
	Agent  string `json:"agent"`
	Server string `json:"server"`
	// Name is the person's, for the page that the link opens.
	Name string `json:"name,omitempty"`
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
	if p.Channel != "" {
		s.Schedule.Opening = p.ID
	}
	return nil
}

// say queues a post, if there is a thread, in parts if it is long. The parts are logged, so every release sends the same ones.
func (d *decision) say(p Post) {
	if d.ID.Kind() != KindThread {
		return
	}
	parts := markdown.Split(p.Text, PartLimit)
	if p.File != nil {
		parts = []string{""}
	}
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
	Start  Key
	Post   Post
	Thread Thread
	// Tag is that of the post or, for an edit, of the one that it replaces.
	Tag  string
	Look bool
	// Completes is the model call whose stream, if it has one, becomes this post.
	Completes Key
	// Pingable lists whom the text may notify.
	Pingable []string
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

func (s *State) post(id int) *Post { return find(s.Outbox, func(p *Post) bool { return p.ID == id }) }

func (s *State) changePost(id int, f func(*Post)) error {
	p := s.post(id)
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
	e := SendPost{
		Start: Key(p.Start.ID), Post: *p, Thread: d.thread(p.Channel), Tag: Tag(d.ID, cmp.Or(p.Edits, p.ID)),
		Look: p.Unsure && p.findable(), Pingable: slices.Concat(d.s.People, d.s.deciders(), p.Mention),
	}
	if t := d.s.Turn(p.Turn); t != nil && p.Kind == PostReply {
		e.Completes = Key(t.LastModelStart)
	}
	d.perform(e)
}

// thread is where a post goes: the conversation's own, or the top of a channel.
func (d *decision) thread(channel string) Thread {
	if thread, ok := d.ID.Thread(); ok {
		return thread
	}
	return Thread{Channel: channel}
}

// findable reports whether a repeat of the post would stand beside it, and can be found.
func (p *Post) findable() bool { return p.Only == "" && p.Edits == 0 }
