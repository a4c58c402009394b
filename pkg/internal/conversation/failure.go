package conversation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/model"
)

// Failures of the runtime's own. A model's are in package model.
const (
	CodeRefused       model.Code = "refused"
	CodeEmpty         model.Code = "empty_answer"
	CodeTruncated     model.Code = "truncated"
	CodeStepLimit     model.Code = "step_limit"
	CodeSliceLimit    model.Code = "slice_limit"
	CodeTimeLimit     model.Code = "time_limit"
	CodeCrashLimit    model.Code = "crash_limit"
	CodeSpendLimit    model.Code = "spend_limit"
	CodeDailyLimit    model.Code = "daily_limit"
	CodeSpendUnread   model.Code = "spend_unread"
	CodeStepTooLong   model.Code = "step_too_long"
	CodeStageLost     model.Code = "stage_lost"
	CodeEntriesLost   model.Code = "entries_lost"
	CodeUndeliverable model.Code = "undeliverable"
	CodeLoop          model.Code = "loop"
	CodeNotAdmitted   model.Code = "not_admitted"
	CodeUnchecked     model.Code = "unchecked"
	CodeAgentRemoved  model.Code = "agent_removed"

	CodeBlockedTooLong model.Code = "blocked_too_long"
	CodeTooManyBlocked model.Code = "too_many_blocked"
)

// Disposition is what a failure does to its turn.
type Disposition string

// The dispositions.
const (
	// ActiveBlocked keeps the turn, which can go on from the failed step.
	ActiveBlocked Disposition = "active_blocked"
	// TerminalFailed ends the turn, and a person may resume it.
	TerminalFailed Disposition = "terminal_failed"
	// TerminalKilled ends the turn for good.
	TerminalKilled Disposition = "terminal_killed"
)

// Failure is why a step, or a turn, did not succeed.
type Failure struct {
	Code  model.Code `json:"code"`
	Model string     `json:"model,omitempty"`
	// Detail is for operators. It may hold a provider's words, with secrets redacted.
	Detail string `json:"detail,omitempty"`
	// Limit is the cap or deadline that was reached, in words.
	Limit        string `json:"limit,omitempty"`
	RetryAfterMs int64  `json:"retryAfterMs,omitempty"`
	// Ref lets an operator find the failure from what a person saw.
	Ref string `json:"ref,omitempty"`
	// Step is the number of the turn's step that failed.
	Step      int  `json:"step,omitempty"`
	BlockedAt Time `json:"blockedAt,omitempty"`
	// Final is set if nobody is there to resume the turn, whatever its code allows.
	Final bool `json:"final,omitempty"`
}

// Class is how a failure is handled.
type Class struct {
	Kind           string
	Recoverability string
	Disposition    Disposition
	// words says what is wrong and who can fix it. {limit} stands for the failure's limit.
	words string
}

func blocking(kind, words string) Class { return Class{kind, "recoverable", ActiveBlocked, words} }
func killing(kind, words string) Class  { return Class{kind, "non_recoverable", TerminalKilled, words} }
func failing(kind, words string) Class  { return Class{kind, "unknown", TerminalFailed, words} }

var classes = map[model.Code]Class{
	model.LoginRequired: blocking("auth",
		"My sign-in to the model provider is missing or has expired. Whoever runs me needs to renew it."),
	model.MissingAPIKey: blocking("auth",
		"I have no API key for the model provider. Whoever runs me needs to set one."),
	model.RateLimited: blocking("rate_limit",
		"The model provider keeps turning me away for making too many requests. That usually passes; "+
			"if it does not, whoever runs me can ask for a higher limit."),
	model.QuotaLimited: blocking("rate_limit",
		"Our quota with the model provider is used up. Whoever runs me needs to raise it or add credit."),
	model.ProviderUnavailable: blocking("provider",
		"The model provider is not answering. That usually passes; if it does not, whoever runs me can add a fallback model."),
	model.InvalidAPIKey: killing("auth",
		"The model provider rejected my API key. Whoever runs me needs to replace it; then ask me again."),
	model.ForbiddenConfig: killing("provider",
		"The model provider does not allow this request from our account. Whoever runs me needs to check our model access."),
	model.UnknownModel: killing("provider",
		"The model that I am set up to use does not exist. Whoever runs me needs to correct my configuration."),
	model.Cancelled: killing("cancelled", "The model call was cancelled. Ask me again if you still need this."),
	model.ContextOverflow: killing("limit",
		"This is more than the model can read at once, even after I shortened the history. Try a smaller request."),
	model.Unknown: failing("unknown",
		"Something unexpected went wrong while I was calling the model. If a retry does not help, tell whoever runs me."),
	CodeRefused:    killing("refusal", "The model declined to answer this. You could put it another way."),
	CodeEmpty:      failing("provider", "The model gave me an empty answer."),
	CodeTruncated:  failing("provider", "The model reached its length limit before it wrote any answer."),
	CodeStepLimit:  killing("limit", "I stopped at my limit of {limit} for one request. Try it in smaller pieces."),
	CodeSliceLimit: killing("limit", "I stopped at my limit of {limit} for one request. Try it in smaller pieces."),
	CodeTimeLimit:  killing("limit", "I stopped at my limit of {limit} of work for one request. Try it in smaller pieces."),
	CodeCrashLimit: killing("limit",
		"I crashed {limit} in a row on this request, so I have given it up. Please tell whoever runs me."),
	CodeStepTooLong: killing("limit",
		"One model call took longer than the {limit} that a worker has. Whoever runs me can raise the worker timeout."),
	CodeSpendLimit: blocking("limit", "This request has used its budget of {limit}. Shall I go on?"),
	CodeDailyLimit: blocking("limit",
		"{limit} is used up. It starts afresh at midnight UTC, or whoever runs me can raise it."),
	CodeSpendUnread: blocking("storage",
		"I cannot read how much of today's budget is used, so I have not called the model. That usually passes."),
	CodeStageLost:     killing("cancelled", "It was {limit}."),
	CodeEntriesLost:   killing("storage", "Part of my record of this request was lost. Check whether it took effect before you ask again."),
	CodeUndeliverable: killing("delivery", "I could not post my answer."),
	CodeLoop: killing("limit",
		"I made the same call {limit} in a row and got the same result each time, so I have stopped. Try asking in another way."),
	CodeNotAdmitted: killing("access",
		"I have stopped this request, because I may no longer work for whoever made it, or in this place. Whoever runs me can say why."),
	CodeUnchecked: blocking("access",
		"I cannot look up the person who asked or this channel, so I cannot check whether I may go on. "+
			"Whoever runs me can say why."),
	CodeAgentRemoved: blocking("config",
		"The agent `{limit}` has been removed from my configuration, so its work cannot go on. "+
			"Whoever runs me can restore it, or name it in another agent's `renamed_from`."),
	CodeBlockedTooLong: killing("limit",
		"It has been blocked for {limit}, so I have given it up. Ask me again if you still need it."),
	CodeTooManyBlocked: killing("limit",
		"It was blocked, and over {limit} requests are waiting here, so I have given it up. Ask me again if you still need it."),
}

// Class looks the failure up. A code that this release does not know is handled as unknown.
func (f *Failure) Class() Class {
	c, ok := classes[f.Code]
	if !ok {
		c = classes[model.Unknown]
	}
	if f.Final {
		c.Disposition = TerminalKilled
	}
	return c
}

// severity ranks killed above failed, and failed above blocked.
func (f *Failure) severity() int {
	return slices.Index([]Disposition{ActiveBlocked, TerminalFailed, TerminalKilled}, f.Class().Disposition)
}

// Words explains the failure to a person. It holds nothing that a provider wrote.
func (f *Failure) Words() string {
	return fmt.Sprintf("%s (Reference: %s)", strings.ReplaceAll(f.Class().words, "{limit}", f.Limit), f.Ref)
}

// poisons reports whether the turn's own messages are the likely cause, so that later turns must not carry them.
func (f *Failure) poisons() bool {
	return f != nil && (f.Code == CodeCrashLimit || f.Code == CodeRefused || f.Code == model.ContextOverflow)
}

func (f *Failure) unexplained() bool { return f != nil && f.Code == model.Unknown }

// nextRunRetries reports whether a failure ends a schedule's run for good. No later run could get past a missing agent.
func (d *decision) nextRunRetries(f Failure) bool {
	return d.ID.Kind() == KindSchedule && f.Code != CodeAgentRemoved
}

func (d *decision) label(t *Turn, f Failure) *Failure {
	f.Step, f.Final = t.Steps, d.nextRunRetries(f)
	f.Ref = Digest(d.ID, t.ID, d.s.Last.Post, t.Steps)[:8]
	return &f
}

// fail ends a turn with one visible notice, which is never an answer.
func (d *decision) fail(t *Turn, f Failure) {
	failure := d.label(t, f)
	d.end(t, &TurnEnded{Ending: Failed, Failure: failure})
	notice := Post{Kind: PostNotice, Turn: t.ID, Text: failure.Words()}
	if t.Resumable() {
		notice.Buttons = []Button{resumeButton("Retry", t)}
	}
	d.say(notice)
}
