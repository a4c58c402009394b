package ops

import (
	"context"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// Timeline is what happened in a conversation, from its log. Its texts are people's, models' and tools': show them as text.
type Timeline struct {
	Conversation
	// Why says in a sentence or two why the conversation stands where it does.
	Why string `json:"why"`
	// Turn is the turn that sets the stage, and Failure is its failure.
	Turn    int      `json:"turn,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// Cost is that of the conversation's own model calls, since it was last forgotten.
	Cost Cost `json:"cost"`
	// Working is set while a worker holds the lease.
	Working bool `json:"working"`
	// Unreadable says what keeps workers from reading the conversation.
	Unreadable string `json:"unreadable,omitempty"`
	// Partial is set if older entries are left out: those over 2,000 before the newest checkpoint.
	Partial bool   `json:"partial,omitempty"`
	Turns   []Turn `json:"turns"`
	// Spans are in the log's order, with mail that no worker has taken yet at the end.
	Spans []Span `json:"spans"`
}

// Turn is the work from one request to its ending.
type Turn struct {
	ID int `json:"id"`
	// Actor is the id of whoever asked, and Name is what they call themselves.
	Actor   string `json:"actor"`
	Name    string `json:"name,omitempty"`
	Request string `json:"request"`
	Stage   string `json:"stage"`
	// Ending is answered, silent, stopped, failed or undeliverable. It is empty, and End is zero, until then.
	Ending  string    `json:"ending,omitempty"`
	Why     string    `json:"why"`
	Failure *Failure  `json:"failure,omitempty"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end,omitzero"`
	Steps   int       `json:"steps"`
	// Cost includes that of the turn's sub-agents.
	Cost Cost `json:"cost"`
	// Resumable is set, in a [Timeline], if [Client.Resume] would take it.
	Resumable bool `json:"resumable,omitempty"`
}

// Span is something that took time, or with Start equal to End something that happened.
//
//	Kind    Name                          Outcome
//	slice   wake, hand-over, takeover     released, handed over, lost, backed off
//	mail    the kind: message, stop, ...  turn, steer, context, skip, stop, wait, ignored, taken, unread, ...
//	model   the model                     ok, failed, lost, cut, cancelled
//	tool    the tool                      ok, error, unknown, pending, not run, lost, cut
//	wait    approval, question, ...       approved, denied, done, expired, withdrawn, unshown, broken
//	post    reply, notice, card           posted, given up
//	note    retry, blocked, resumed, ...
//
// Later releases may add to each column.
type Span struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Slice is the number of the slice in which it began, and Turn is zero for what belongs to none.
	Slice int64     `json:"slice,omitempty"`
	Turn  int       `json:"turn,omitempty"`
	Start time.Time `json:"start"`
	// End is zero while it goes on. A slice runs from its first entry to its last, and lost work until the takeover.
	End     time.Time `json:"end,omitzero"`
	Outcome string    `json:"outcome,omitempty"`
	// Text is what went in: a message, a call's arguments, a post. Detail is what came out, or the reason for the
	// outcome. Each is cut to 2,000 bytes, except for the arguments that an open approval is about.
	Text   string `json:"text,omitempty"`
	Detail string `json:"detail,omitempty"`
	// By is who sent the mail, or decided the wait.
	By string `json:"by,omitempty"`
	// Mail is the id of mail, as actions return it.
	Mail string `json:"mail,omitempty"`
	// Wait is a wait's number, for [Client.Approve]. Tool opened it, and Child is a sub-agent's conversation.
	Wait     int       `json:"wait,omitempty"`
	Tool     string    `json:"tool,omitempty"`
	Child    string    `json:"child,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	Cost     Cost      `json:"cost,omitzero"`
}

// Failure is why a turn is blocked, or has failed.
type Failure struct {
	Code string `json:"code"`
	// Disposition is active_blocked, terminal_failed or terminal_killed. The last is final.
	Disposition string `json:"disposition"`
	// Message is what the thread was told, and Detail may hold the provider's own words.
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
	Model   string `json:"model,omitempty"`
	Ref     string `json:"ref,omitempty"`
}

// Cost is what model calls used.
type Cost struct {
	InputTokens      int `json:"inputTokens"`
	OutputTokens     int `json:"outputTokens"`
	CacheReadTokens  int `json:"cacheReadTokens"`
	CacheWriteTokens int `json:"cacheWriteTokens"`
	// Dollars covers the models that have a price. Unpriced is set if any had none.
	Dollars  float64 `json:"dollars"`
	Unpriced bool    `json:"unpriced,omitempty"`
	// Assumed is set if Dollars includes the high price that a model with no known one is charged under a dollar limit.
	Assumed bool `json:"assumed,omitempty"`
}

func cost(s conversation.Spend) Cost {
	return Cost{
		InputTokens: s.Input, OutputTokens: s.Output, CacheReadTokens: s.CacheRead, CacheWriteTokens: s.CacheWrite,
		Dollars: s.Dollars, Unpriced: s.Unpriced > s.Listed+s.Assumed, Assumed: s.Assumed > 0,
	}
}

func (c Cost) plus(o Cost) Cost {
	c.InputTokens += o.InputTokens
	c.OutputTokens += o.OutputTokens
	c.CacheReadTokens += o.CacheReadTokens
	c.CacheWriteTokens += o.CacheWriteTokens
	c.Dollars += o.Dollars
	c.Unpriced = c.Unpriced || o.Unpriced
	c.Assumed = c.Assumed || o.Assumed
	return c
}

func failure(f *conversation.Failure) *Failure {
	if f == nil {
		return nil
	}
	return &Failure{string(f.Code), string(f.Class().Disposition), f.Words(), f.Detail, f.Model, f.Ref}
}

// timelineEntries is how far before the newest checkpoint a timeline looks for an older one to start from.
const timelineEntries = 2000

// Timeline reads a conversation. As everywhere in this package, id may be a link to a message in Slack.
func (c *Client) Timeline(ctx context.Context, id string) (*Timeline, error) {
	name, head, err := c.find(ctx, id)
	if err != nil {
		return nil, err
	}
	records, items, err := c.store.LogAndMail(ctx, name, max(head.Checkpoint-timelineEntries, 0))
	if err != nil {
		return nil, err
	}
	b := newTimelineBuilder()
	b.Partial = head.Checkpoint > timelineEntries+1
	replay := &state.Replay{Blobs: c.store, OnEvent: b.event, OnDamage: b.broken}
	if err := replay.Run(ctx, records); err != nil {
		return nil, err
	}
	now := conversation.At(c.now())
	b.ID = string(name)
	b.Working = head.Holder != "" && head.BackoffUntil == 0 && head.LeaseEnd > now
	if replay.Damage != nil {
		b.Unreadable = replay.Damage.Error()
	}
	unread, err := c.unreadMail(ctx, b, &replay.State, items)
	if err != nil {
		return nil, err
	}
	b.finish(&replay.State, head)
	b.Spans = append(b.Spans, unread...)
	paused := false
	if b.Agent != "" {
		if paused, err = c.store.Paused(ctx, b.Agent); err != nil {
			return nil, err
		}
	}
	b.Why = b.why(&replay.State, head, paused) + jobsWhy(&replay.State)
	return &b.Timeline, nil
}

// unreadMail returns what no worker has taken. It notes in the timeline if any cannot be read.
func (c *Client) unreadMail(ctx context.Context, b *timelineBuilder, s *conversation.State, items []state.MailItem) ([]Span, error) {
	var spans []Span
	for _, item := range items {
		if s.HasTaken(item.ID) {
			continue
		}
		m, err := item.Mail(ctx, c.store)
		switch {
		case state.Unreadable(err):
			b.Unreadable = err.Error()
		case err != nil:
			return nil, err
		default:
			span := mailSpan(m)
			span.Start, span.End = moment(m.SentAt), moment(m.SentAt)
			span.Outcome = outcomeUnread
			spans = append(spans, span)
		}
	}
	return spans, nil
}
