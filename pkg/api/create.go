package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/internal/view/execution"
	"github.com/baton-agent/baton/pkg/internal/view/sse"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// maxWaiting is roughly how many requests may wait their turn in one conversation. Those sent at once can pass it.
	maxWaiting = 50
	maxKey     = 256
)

// startOptions is how a route runs a request.
type startOptions struct {
	stream bool
	// history keeps the earlier messages of a request that names no conversation.
	history bool
}

// start stores a request, unless it repeats one.
func (e *exchange) start(q request, how startOptions) (*tracker, error) {
	given := e.r.Header.Get("Idempotency-Key")
	if len(given) > maxKey {
		return nil, badRequest("Idempotency-Key has at most %d bytes.", maxKey)
	}
	key := cmp.Or(given, e.p.NewID())
	at, err := e.address(cmp.Or(q.ConversationID, generatedPrefix+hash(e.caller.project, e.caller.agent, key)))
	if err != nil {
		return nil, err
	}
	m, err := e.requestMail(q, how)
	if err != nil {
		return nil, err
	}
	m.ID = at.requestID(key)
	r, err := e.open(at)
	if err != nil {
		return nil, err
	}
	var x *execution.Execution
	if given != "" {
		if x, err = r.find(e.ctx, m.ID); err != nil {
			return nil, err
		}
	}
	switch {
	case r.Execution(m.ID) != nil:
		return e.identify(r, x), nil
	case r.State.HasTaken(m.ID):
		return nil, refuse(http.StatusConflict, "forgotten",
			"The execution with this Idempotency-Key has been forgotten. Use another key.")
	case x == nil && r.backlog() >= maxWaiting:
		return nil, refuse(http.StatusTooManyRequests, "too_many_requests",
			"%d requests are waiting in this conversation.", maxWaiting)
	}
	// A repeat that is already in the mailbox is delivered again, since its first delivery may have died halfway.
	if err := e.deliver(at, m); err != nil {
		return nil, err
	}
	return e.identify(r, cmp.Or(x, execution.Requested(m))), nil
}

func (r *reader) backlog() int {
	n := len(r.waiting())
	for _, t := range r.State.Turns {
		if t.Phase == conversation.PhaseQueued {
			n++
		}
	}
	return n
}

func (e *exchange) requestMail(q request, how startOptions) (conversation.Mail, error) {
	x := &mail.Execution{Actor: e.caller.actor(), Stream: how.stream}
	text, history, err := q.split(x.Actor.Person)
	if how.history && q.ConversationID == "" {
		x.History = history
	}
	if now, ok := clientTime(e.r.Header); ok { // Only the model hears of it. Our own clock orders mail.
		x.Actor.Zone = now.Location().String()
		note := "The requester's own clock reads " + now.Format("Monday 2 January 2006, 15:04 -07:00") + "."
		x.History = append(x.History, transcript.Message{Kind: transcript.Note, Parts: []model.Part{{Text: note}}})
	}
	return conversation.Mail{
		Kind: mail.KindMessage, SentAt: conversation.At(e.p.Now()), Agent: e.caller.agent,
		Message: &mail.Message{Text: text, Addressed: true, Execution: x},
	}, err
}

func (e *exchange) deliver(at address, m conversation.Mail) error {
	ctx, cancel := context.WithTimeout(e.ctx, readLimit)
	defer cancel()
	m.From = e.caller.actor().ID
	if err := e.p.Deliver(ctx, at.id, m); err != nil {
		return err
	}
	e.log.Info("delivered", "conversation", at.id, "kind", m.Kind, "mail", m.ID)
	return nil
}

func (e *exchange) createExecution() error {
	var q request
	if _, err := e.decode(&q, maxBody); err != nil {
		return err
	}
	c, err := e.start(q, startOptions{stream: true})
	if err != nil {
		return err
	}
	return e.stream(c, sse.NewFeed(e.openAI(c)), 0)
}

func (e *exchange) openAI(c *tracker) *sse.OpenAI {
	return &sse.OpenAI{ID: c.publicID(), Model: e.caller.agent}
}

func (e *exchange) complete() error {
	var q struct {
		request
		Stream bool `json:"stream"`
	}
	if _, err := e.decode(&q, maxBody); err != nil {
		return err
	}
	c, err := e.start(q.request, startOptions{stream: q.Stream, history: true})
	if err != nil {
		return err
	}
	if q.Stream {
		return e.stream(c, sse.NewFeed(e.openAI(c)), 0)
	}
	e.w.Header().Set(retryHeader, "false")
	err = c.until(e.ctx, func() bool { return c.x.Status != execution.Running })
	switch {
	case errors.Is(e.ctx.Err(), context.DeadlineExceeded) && err != nil:
		return refuse(http.StatusGatewayTimeout, "still_running",
			"The execution goes on. Follow it at /run/api/executions/%s/stream.", c.publicID())
	case err != nil:
		return err
	case c.x.Failure != nil:
		return refuse(http.StatusBadGateway, c.x.Failure.Code, "%s", c.x.Failure.Message)
	}
	e.reply(http.StatusOK, e.openAI(c).Completion(c.x))
	return nil
}
