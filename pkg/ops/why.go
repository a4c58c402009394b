package ops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/state"
)

func stamp(t conversation.Time) string { return t.UTC().Format(time.RFC3339) }

// olderWhy explains an older turn, if that is the one that gives the conversation its activity.
func olderWhy(s *conversation.State) string {
	t := s.ListedTurn()
	if t == s.CurrentOrNewest() {
		return ""
	}
	if rest, ok := strings.CutPrefix(turnWhy(s, t), "It "); ok {
		return fmt.Sprintf(" Turn %d %s", t.ID, rest)
	}
	return fmt.Sprintf(" Turn %d: %s", t.ID, turnWhy(s, t))
}

// why answers "why did it not answer?". What holds up the whole conversation comes first, then the newest message.
func (b *timelineBuilder) why(s *conversation.State, head state.Head, paused bool) string {
	last := b.lastMessage()
	unread := slices.ContainsFunc(b.Spans, func(span Span) bool { return span.Outcome == outcomeUnread })
	turn := s.CurrentOrNewest()
	held := slices.IndexFunc(s.Inbox, func(p *intake.Item) bool { return p.Hold.Active() && p.Reading == nil })
	busy := slices.ContainsFunc(s.Turns, func(t *conversation.Turn) bool {
		return t.Phase == conversation.PhaseQueued || t.Phase == conversation.PhaseRunning
	})
	// Another person's held message does not explain a turn that is under way.
	heldUp := held >= 0 && (!busy || s.Inbox[held].Message == nil || s.Inbox[held].From == turn.Actor.ID)
	skippedLast := last.Turn == 0 && last.Detail != "" && (turn == nil || turn.Phase == conversation.PhaseEnded)
	switch {
	case b.Unreadable != "":
		return fmt.Sprintf("No worker can read it: %s. Deploy the release that wrote it, or run `baton repair`.", b.Unreadable)
	case head.ReadFault() != nil:
		return faultWhy(head)
	case head.BackoffUntil != 0:
		return fmt.Sprintf("Workers have backed off after %d attempts without progress, until %s. The worker's log says why.",
			head.Attempts, stamp(head.BackoffUntil))
	case paused && (busy || unread || len(s.Inbox) > 0):
		return fmt.Sprintf("The agent %s is paused. `baton unpause %[1]s` lets it go on.", b.Agent)
	case head.Holder != "" && !b.Working:
		return "Its worker was lost, and the next one has not taken over yet. If this lasts, run `baton doctor`."
	case unread && !b.Working:
		return "Mail has arrived that no worker has taken yet. If this lasts, run `baton doctor`."
	case heldUp:
		return heldWhy(s.Inbox[held])
	case len(s.Inbox) > 0 && !busy:
		return "It is reading the last message."
	case skippedLast:
		return "It did not answer the last message: " + strings.TrimSuffix(last.Detail, ".") + "." + olderWhy(s)
	case last.Turn == 0 && s.Muted && !busy:
		return "It was asked to keep out of the thread, until someone mentions it."
	case turn != nil:
		return strings.TrimSpace(turnWhy(s, turn) + olderWhy(s) + " " + scheduleWhy(s))
	case scheduleWhy(s) != "":
		return scheduleWhy(s)
	case s.LostUntil != 0 && s.Agent != "":
		return "It was repaired, and nothing has been asked of it since."
	case s.Agent == "" && len(s.Seen)+s.Last.Turn > 0:
		return "It was forgotten."
	}
	return "Nothing has been asked of it."
}

// lastMessage returns the newest message's span. An edit that added a mention has a turn, and counts as a message.
func (b *timelineBuilder) lastMessage() Span {
	for _, span := range slices.Backward(b.Spans) {
		isRequestByEdit := span.Name == string(mail.KindEdit) && span.Turn != 0
		if span.Kind == "mail" && (span.Name == string(mail.KindMessage) || isRequestByEdit) {
			return span
		}
	}
	return Span{}
}

func heldWhy(p *intake.Item) string {
	what := "a stop or a click"
	if p.Message != nil {
		what = "a message"
	}
	return fmt.Sprintf("Slack could not say who sent %s (%s, %s). It is asked again at %s.",
		what, p.From, p.Hold.Reason, stamp(p.Hold.RetryAt))
}

func faultWhy(head state.Head) string {
	fault, what := head.ReadFault(), "the work under way"
	if len(fault.Mail) > 0 {
		what = "the mail " + strings.Join(fault.Mail, ", ")
	}
	return fmt.Sprintf("A bug in Baton stops it: %s. Workers try again at %s. Deploy a release without the bug, or run "+
		"`baton repair` to give up %s.", fault.Cause, stamp(head.BackoffUntil), what)
}

func scheduleWhy(s *conversation.State) (why string) {
	if runs := s.Schedule.Runs; len(runs) > 0 {
		// A run may have had no turn, or an answer that could not be posted. Otherwise its turn gives the reason.
		last := runs[len(runs)-1]
		if t := s.Turn(last.Turn); last.Reason != "" && (t == nil || t.Ending == conversation.Answered) {
			why = fmt.Sprintf("Its last run ended as %s: %s. ", last.Result, strings.TrimSuffix(brief(last.Reason), "."))
		}
	}
	switch {
	case s.Schedule.Definition == nil:
	case s.Schedule.Paused:
		why += "The schedule is paused."
	case s.Schedule.Next != 0:
		why += "Its next run is at " + stamp(s.Schedule.Next) + "."
	}
	return strings.TrimSpace(why)
}

var stopReasons = map[string]string{
	"operator":  " by an operator",
	"withdrawn": ", since the requester withdrew the request",
	"deleted":   ", since the request was deleted",
	"expired":   ", since it was still waiting when the next run came due",
}

func turnWhy(s *conversation.State, t *conversation.Turn) string {
	f := cmp.Or(t.Failure, t.Stuck)
	switch {
	case t.Ending == conversation.Answered:
		return "It answered."
	case t.Ending == conversation.Silent:
		return "The model chose not to answer."
	case t.AbortReason == "deleted" && t.Actor.Via == ident.ViaSchedule:
		return "It was stopped, since its schedule was deleted."
	case t.Ending == conversation.Stopped:
		return "It was stopped" + stopReasons[t.AbortReason] + "."
	case f != nil && t.Ending == conversation.Undeliverable:
		return "Slack would not take its answer: " + f.Detail + "."
	case f != nil:
		return failureWhy(s, t, f)
	case t.Phase == conversation.PhaseWaiting:
		return waitWhy(s, t)
	case t.Hold.Active():
		return fmt.Sprintf("It is waiting for Slack to say whether its person and channel are still admitted (%s). "+
			"The next try is at %s.",
			t.Hold.Reason, stamp(t.Hold.RetryAt))
	case t.Attempt.RetryAt != 0:
		return "The model call failed, and is tried again at " + stamp(t.Attempt.RetryAt) + "."
	case t.Phase == conversation.PhaseCompleting && len(s.Outbox.Posts) > 0 && s.Outbox.Posts[0].RetryAt != 0:
		return "It has its answer, which Slack has not taken yet. The next try is at " + stamp(s.Outbox.Posts[0].RetryAt) + "."
	case t.Phase == conversation.PhaseCompleting:
		return "It is posting its answer."
	case t.Phase == conversation.PhaseQueued:
		return "It is waiting for its turn."
	}
	if i := slices.IndexFunc(t.Calls, func(c conversation.Call) bool { return c.Result == nil }); i >= 0 {
		return "It is running " + brief(t.Calls[i].Call.Name) + "."
	}
	return "It is waiting for the model."
}

func failureWhy(s *conversation.State, t *conversation.Turn, f *conversation.Failure) string {
	why := "It failed: " + string(f.Code)
	if t.Phase != conversation.PhaseEnded {
		why = "It is blocked: " + string(f.Code)
	}
	if detail := cmp.Or(f.Detail, f.Limit); detail != "" {
		why += " (" + brief(detail) + ")"
	}
	switch at := t.Lifecycle().NextRetryAt; {
	case at != 0:
		return why + ". It goes on by itself at " + stamp(at) + "."
	case s.Origin.Parent != "":
		return why + ". What happens next is up to its parent, " + string(s.Origin.Parent) + "."
	case t.Halted():
		return why + ". Once that is mended, `baton resume` lets it go on."
	}
	return why + ". It cannot be resumed; ask again."
}

func waitWhy(s *conversation.State, t *conversation.Turn) string {
	var waits []string
	for _, w := range s.Waits.List {
		if w.End != nil || w.Turn != t.ID {
			continue
		}
		what := awaited(w)
		waits = append(waits, fmt.Sprintf("%s (wait %d, until %s)", what, w.ID, stamp(w.Deadline)))
	}
	return "It is waiting for " + strings.Join(waits, ", and ") + "."
}

func awaited(w *wait.Wait) string {
	switch w.Kind() {
	case wait.KindApproval:
		return "approval of " + w.Tool + " by " + strings.Join(w.Approvers, " or ")
	case wait.KindQuestion:
		return "the answer to a question"
	case wait.KindSignIn:
		return "a sign-in to " + wait.As[wait.SignIn](w).Server
	case wait.KindBackground:
		return w.Tool + " to call back"
	case wait.KindChild:
		return "the sub-agent " + string(w.ChildID())
	case wait.KindPlan:
		return "a plan"
	}
	return ""
}
