package outbox

import (
	"errors"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// State is the machine's part of a conversation's state.
type State struct {
	// Posts are sent strictly in order.
	Posts []*Post `json:"outbox,omitempty"`
	Sweep Sweep   `json:"sweep,omitzero"`
}

// PostQueued adds a post to the outbox.
type PostQueued struct {
	Post
}

// PostStarted opens a try at the first post.
type PostStarted struct {
	Post int `json:"post"`
}

// PostDelayed closes a try that is to be repeated.
type PostDelayed struct {
	Post   int        `json:"post"`
	Until  clock.Time `json:"until"`
	Reason string     `json:"reason"`
	Unsure bool       `json:"unsure,omitempty"`
}

// PostEnded takes a post out of the outbox: delivered or, with a Reason, given up.
type PostEnded struct {
	Post   int    `json:"post"`
	TS     string `json:"ts,omitempty"`
	Reason string `json:"reason,omitempty"`
}

var errNoPost = errors.New("the post is not in the outbox")

// Post returns a post by id, or nil.
func (s *State) Post(id int) *Post {
	return machine.First(s.Posts, func(p *Post) bool { return p.ID == id })
}

// FirstPost returns the post that is sent next, or nil.
func (s *State) FirstPost() *Post {
	if len(s.Posts) == 0 {
		return nil
	}
	return s.Posts[0]
}

// Sending returns the post that the effect with this key is sending, or nil.
func (s *State) Sending(k machine.Key) *Post {
	return machine.First(s.Posts, func(p *Post) bool { return p.Start.Is(k) })
}

// Replies returns the parts of a turn's answer that are not out yet.
func (s *State) Replies(turn int) []*Post {
	return machine.Without(s.Posts, func(p *Post) bool { return !p.IsReply() || p.Turn != turn })
}

// Delivered reports whether nothing is left to send or to sweep.
func (s *State) Delivered() bool { return len(s.Posts) == 0 && len(s.Sweep.Posts) == 0 }

// QueuePost folds [PostQueued].
func (s *State) QueuePost(ev *PostQueued, stamp machine.Stamp) error {
	if ev.Body == nil {
		return errors.New("the post says nothing")
	}
	p := ev.Post
	p.QueuedAt = stamp.At
	stamp.Last.Post = p.ID
	s.Posts = append(s.Posts, &p)
	return nil
}

// StartPost folds [PostStarted].
func (s *State) StartPost(ev *PostStarted, stamp machine.Stamp) error {
	p := s.Post(ev.Post)
	if p == nil {
		return errNoPost
	}
	if p.Start.Open() { // A worker died during the last try.
		p.Unsure = true
	}
	p.Start = stamp.NewStart()
	return nil
}

// DelayPost folds [PostDelayed].
func (s *State) DelayPost(ev *PostDelayed) error {
	p := s.Post(ev.Post)
	if p == nil {
		return errNoPost
	}
	p.Start = machine.Start{}
	p.RetryAt = ev.Until
	p.Unsure = p.Unsure || ev.Unsure
	p.Tries++
	return nil
}

// EndPost folds [PostEnded], and returns the post.
func (s *State) EndPost(ev *PostEnded, now clock.Time) (*Post, error) {
	p := s.Post(ev.Post)
	if p == nil {
		return nil, errNoPost
	}
	if p.Unsure && p.traits().swept {
		s.Sweep.add(p, now)
	}
	s.Posts = machine.Without(s.Posts, func(other *Post) bool { return other.ID == p.ID })
	return p, nil
}

// AfterLoss is for a log whose newest entries are lost. They may have sent any post, so each is looked for before it
// is sent, and one that cannot be looked for is dropped.
func (s *State) AfterLoss() {
	s.Posts = machine.Without(s.Posts, func(p *Post) bool { return !p.traits().findable })
	for _, p := range s.Posts {
		p.Unsure = true
	}
}
