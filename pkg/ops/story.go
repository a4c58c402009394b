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

// story is a timeline in the making. It keeps track of the spans that have begun and not ended.
type story struct {
	Timeline
	// open finds the span that a later event will change.
	open  map[spanKey]int
	turns map[int]Turn
	epoch int64
	at    time.Time
	// touched lists the spans that have begun or ended.
	touched []int
}

// spanKey is a kind, and a number that is unique within it.
type spanKey struct {
	kind string
	n    any
}

func newStory() *story {
	return &story{Timeline: Timeline{Spans: []Span{}, Turns: []Turn{}}, open: map[spanKey]int{}, turns: map[int]Turn{}}
}

func brief(text string) string { return clip.End(text, maxSpanText) }

func (t *story) begin(n any, s Span) *Span {
	s.Slice, s.Start, s.Text = t.epoch, t.at, brief(s.Text)
	t.open[spanKey{s.Kind, n}] = len(t.Spans)
	t.touched, t.Spans = append(t.touched, len(t.Spans)), append(t.Spans, s)
	return &t.Spans[len(t.Spans)-1]
}

// span returns a spare for one that began before the part of the log that was read.
func (t *story) span(kind string, n any) *Span {
	if i, ok := t.open[spanKey{kind, n}]; ok {
		return &t.Spans[i]
	}
	return &Span{}
}

func (t *story) end(kind string, n any, outcome, detail string) *Span {
	s := t.span(kind, n)
	s.End, s.Outcome, s.Detail = t.at, outcome, brief(detail)
	if i, ok := t.open[spanKey{kind, n}]; ok {
		t.touched = append(t.touched, i)
	}
	delete(t.open, spanKey{kind, n})
	return s
}

// endAll ends the open spans of some kinds.
func (t *story) endAll(outcome string, kinds ...string) {
	for key := range t.open {
		if slices.Contains(kinds, key.kind) {
			t.end(key.kind, key.n, outcome, "")
		}
	}
}

func (t *story) note(turn int, name, detail string) *Span {
	t.begin(0, Span{Kind: "note", Name: name, Turn: turn})
	return t.end("note", 0, "", detail)
}

func (t *story) broken(err error) {
	t.note(0, "unreadable", err.Error())
	t.endAll("lost", "model", "tool", "post", "wait")
}

// finish adds what the last state and the head say.
func (t *story) finish(s *conversation.State, head state.Head) {
	switch {
	case t.Working && head.Epoch == t.epoch:
	case head.BackoffUntil != 0:
		t.end("slice", 0, "backed off", "")
	case head.Holder != "" && head.Epoch == t.epoch:
		t.end("slice", 0, "lost", "")
	default:
		t.end("slice", 0, "released", "")
	}
	for _, w := range s.Waits.List {
		if _, shown := t.open[spanKey{"wait", w.ID}]; w.End == nil && !shown {
			t.beginWait(*w).Start = moment(w.OpenedAt)
		}
		if w.End == nil && w.Kind() == wait.KindApproval { // Nobody should approve what they have seen only part of.
			t.span("wait", w.ID).Text = w.Input()
		}
	}
	t.finishTurns(s)
	t.Agent, t.Stage, t.ActiveAt, t.Cost = cmp.Or(s.Agent, head.Agent), string(s.ListedActivity()), moment(s.ActiveAt), cost(s.Spend)
}
