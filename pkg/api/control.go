package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/internal/view/execution"
)

const (
	// verdictLimit is how long a request waits for a worker to take its mail.
	verdictLimit = 10 * time.Second
	// maxReason is how much of a decision's reason is kept, in bytes.
	maxReason = 2000
)

// timeFormat is RFC 3339 with a fixed width, so that times sort as text.
const timeFormat = "2006-01-02T15:04:05.000Z"

func (e *exchange) describe(status int, c *tracker) {
	e.reply(status, struct {
		ID             string `json:"id"`
		ConversationID string `json:"conversationId"`
		AgentID        string `json:"agentId"`
		CreatedAt      string `json:"createdAt"`
		UpdatedAt      string `json:"updatedAt"`
		execution.Progress
	}{
		c.publicID(), c.name, e.caller.agent,
		c.x.CreatedAt.UTC().Format(timeFormat), c.x.UpdatedAt.UTC().Format(timeFormat), c.x.Progress,
	})
}

func (e *exchange) getExecution() error {
	c, err := e.locate(e.r.PathValue("id"))
	if err == nil {
		e.describe(http.StatusOK, c)
	}
	return err
}

// post delivers mail under a new id, which it returns.
func (e *exchange) post(at address, m conversation.Mail) (string, error) {
	m.ID = string(m.Kind) + ":" + e.p.NewID()
	m.SentAt = conversation.At(e.p.Now())
	return m.ID, e.deliver(at, m)
}

// await follows the log for up to verdictLimit, and reports whether done came true.
func (e *exchange) await(c *tracker, done func() bool) (bool, error) {
	ctx, cancel := context.WithTimeout(e.ctx, verdictLimit)
	defer cancel()
	err := c.until(ctx, done)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return false, nil
	}
	return err == nil, err
}

// steer sends a stop or a resume, and answers with the execution as that left it.
func (e *exchange) steer(c *tracker, m conversation.Mail) error {
	id, err := e.post(c.address, m)
	if err != nil {
		return err
	}
	taken, err := e.await(c, func() bool { return c.State.HasTaken(id) })
	switch {
	case err != nil:
		return err
	case !taken:
		e.describe(http.StatusAccepted, c)
	case c.Refusal(id) != "":
		return notResumable(c)
	default:
		e.describe(http.StatusOK, c)
	}
	return nil
}

func (e *exchange) cancel() error {
	c, err := e.locate(e.r.PathValue("id"))
	switch {
	case err != nil:
		return err
	case c.x.Ended():
		e.describe(http.StatusOK, c)
		return nil
	}
	return e.steer(c, conversation.Mail{Kind: mail.KindStop, Target: c.x.Mail})
}

func (e *exchange) resume() error {
	c, err := e.locate(e.r.PathValue("id"))
	switch {
	case err != nil:
		return err
	case !c.Resumable(c.x):
		return notResumable(c)
	}
	return e.steer(c, conversation.Mail{Kind: mail.KindResume, Turn: c.x.Turn.ID})
}

func notResumable(c *tracker) error {
	return refuse(http.StatusConflict, "not_resumable",
		"The execution is %s. Only one that is blocked, or has lately failed in a way that allows it, can be resumed.", c.x.Status)
}

// verdict is a caller's decision on a call.
type verdict struct {
	Approved *bool  `json:"approved"`
	Reason   string `json:"reason"`
}

// result is the decision that won.
type result struct {
	ToolCallID       string `json:"toolCallId"`
	Approved         bool   `json:"approved"`
	AlreadyProcessed bool   `json:"alreadyProcessed"`
}

// decision is a verdict on its way through the log.
type decision struct {
	verdict
	on *execution.Approval
	// mail is empty if the call had been decided before.
	mail string
}

// decide sends each decision as its own mail, and waits for the log to say which won.
func (e *exchange) decide(c *tracker, decisions []decision) (results []result, err error) {
	for i, d := range decisions {
		if d.on.End != nil {
			continue
		}
		choice := wait.ChoiceDeny
		if *d.Approved {
			choice = wait.ChoiceApprove
		}
		reason := clip.Prefix(d.Reason, maxReason)
		m := conversation.Mail{Kind: mail.KindDecision, Decision: &wait.Decision{Wait: d.on.Wait, Choice: choice, Reason: reason}}
		decisions[i].mail, err = e.post(c.address, m)
		if err != nil {
			return nil, err
		}
	}
	for _, d := range decisions {
		known, err := e.await(c, func() bool { return d.on.End != nil || c.Refusal(d.mail) != "" })
		switch {
		case err != nil:
			return nil, err
		case !known:
			return nil, refuse(http.StatusServiceUnavailable, "undecided",
				"The decision is stored, and no worker has taken it yet. Send it again for the verdict.")
		case d.on.End == nil:
			return nil, refuse(http.StatusForbidden, "not_an_approver",
				"The config names this tool's approvers, and a key is not one of them.")
		}
		won := d.mail != "" && d.on.End.Mail == d.mail
		results = append(results, result{ToolCallID: d.on.ID, Approved: d.on.End.Ending == wait.Approved, AlreadyProcessed: !won})
	}
	return results, nil
}

func (e *exchange) approve() error {
	c, err := e.locate(e.r.PathValue("id"))
	if err != nil {
		return err
	}
	var d decision
	if _, err := e.decode(&d.verdict, maxDecisionBody); err != nil {
		return err
	}
	d.on = c.x.Approval(e.r.PathValue("toolCallId"))
	switch {
	case d.Approved == nil:
		return badRequest("approved must be true or false.")
	case d.on == nil:
		return errNoSuchCall
	}
	results, err := e.decide(c, []decision{d})
	if err != nil {
		return err
	}
	e.reply(http.StatusOK, map[string]bool{
		"success": true, "approved": results[0].Approved, "alreadyProcessed": results[0].AlreadyProcessed,
	})
	return nil
}

var errNoSuchCall = refuse(http.StatusNotFound, "not_found", "No call of this execution with that id has asked for approval.")
