package effect

import (
	"cmp"
	"context"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/prompt"
	"github.com/baton-agent/baton/pkg/internal/slice"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	triageLimit = 20 * time.Second
	// triageTokens leaves room for a model that thinks before its one word.
	triageTokens = 1024
)

// consider makes one call and never retries it: doubt or an error means silence.
func (a *agent) consider(ctx context.Context, e conversation.Consider, at slice.Place) conversation.Outcome {
	out := &conversation.Triaged{Start: e.Start, Mail: e.Message.Mail}
	if a.overDailyLimit(ctx, e.Actor, at) != nil {
		out.Reason = "a daily limit is used up"
		return out
	}
	ctx, cancel := context.WithTimeout(ctx, triageLimit)
	defer cancel()
	name := a.Models.Resolve(ctx, cmp.Or(a.Config.Slack.TriageModel, a.settings.Models[0]))
	req := prompt.Triage(e.Recent, e.Message)
	req.MaxTokens = min(triageTokens, a.Config.Model(name).MaxOutputTokens)
	resp, spend, err := a.generate(ctx, name, e.Actor, req, func(string) {}, at)
	if out.Spend = spend; err != nil {
		out.Reason = "the model that decides on follow-ups failed: " + string(a.failure(name, err).Code)
	} else if out.Answer = prompt.SaysYes(model.Text(resp.Parts)); !out.Answer {
		out.Reason = "a model judged that it was not meant for the bot"
	}
	return out
}
