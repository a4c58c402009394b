package ops

import (
	"cmp"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

const (
	maxSpanText   = 2000
	outcomeUnread = "unread"
)

// timelineBuilder makes a timeline from events. It keeps track of the spans that have begun and not ended.
type timelineBuilder struct {
	Timeline
	// open finds the span that a later event will change.
	open  map[spanKey]int
	turns map[int]Turn
	epoch int64
	at    time.Time
	// touched has the indexes of the spans that have begun or ended since a follower last cleared it.
	touched []int
}

// spanKey is a kind, and a number that is unique within it.
type spanKey struct {
	kind string
	n    any
}

func newTimelineBuilder() *timelineBuilder {
	return &timelineBuilder{
		Timeline: Timeline{Spans: []Span{}, Turns: []Turn{}},
		open:     map[spanKey]int{},
		turns:    map[int]Turn{},
	}
}

func brief(text string) string { return clip.End(text, maxSpanText) }

func (b *timelineBuilder) begin(n any, s Span) *Span {
	s.Slice = b.epoch
	s.Start = b.at
	s.Text = brief(s.Text)
	b.open[spanKey{s.Kind, n}] = len(b.Spans)
	b.touched = append(b.touched, len(b.Spans))
	b.Spans = append(b.Spans, s)
	return &b.Spans[len(b.Spans)-1]
}

// span returns an open span. For one that began before the part of the log that was read, it returns a throwaway.
func (b *timelineBuilder) span(kind string, n any) *Span {
	if i, ok := b.open[spanKey{kind, n}]; ok {
		return &b.Spans[i]
	}
	return &Span{}
}

func (b *timelineBuilder) end(kind string, n any, outcome, detail string) *Span {
	s := b.span(kind, n)
	s.End = b.at
	s.Outcome = outcome
	s.Detail = brief(detail)
	if i, ok := b.open[spanKey{kind, n}]; ok {
		b.touched = append(b.touched, i)
	}
	delete(b.open, spanKey{kind, n})
	return s
}

// endAll ends the open spans of some kinds.
func (b *timelineBuilder) endAll(outcome string, kinds ...string) {
	for key := range b.open {
		if slices.Contains(kinds, key.kind) {
			b.end(key.kind, key.n, outcome, "")
		}
	}
}

func (b *timelineBuilder) note(turn int, name, detail string) *Span {
	b.begin(0, Span{Kind: "note", Name: name, Turn: turn})
	return b.end("note", 0, "", detail)
}

func (b *timelineBuilder) broken(err error) {
	b.note(0, "unreadable", err.Error())
	b.endAll("lost", "model", "tool", "post", "wait")
}

// finish adds what the last state and the head say.
func (b *timelineBuilder) finish(s *conversation.State, head state.Head) {
	switch {
	case b.Working && head.Epoch == b.epoch: // The last slice is still running.
	case head.BackoffUntil != 0:
		b.end("slice", 0, "backed off", "")
	case head.Holder != "" && head.Epoch == b.epoch:
		b.end("slice", 0, "lost", "")
	default:
		b.end("slice", 0, "released", "")
	}
	for _, w := range s.Waits.List {
		if _, shown := b.open[spanKey{"wait", w.ID}]; w.End == nil && !shown {
			b.beginWait(*w).Start = moment(w.OpenedAt)
		}
		if w.End == nil && w.Kind() == wait.KindApproval { // Nobody should approve what they have seen only part of.
			b.span("wait", w.ID).Text = w.Input()
		}
	}
	b.finishTurns(s)
	b.Agent = cmp.Or(s.Agent, head.Agent)
	b.Stage = string(s.ListedActivity())
	b.ActiveAt = moment(s.ActiveAt)
	b.Cost = cost(s.Spend)
}
