package effect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/state/ledger"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/internal/tools/builtin"
)

// host shows App Home or the suggested prompts. They are decoration, so a failure to show them is not tried again.
func (a *agent) host(ctx context.Context, v mail.HomeRequest, at runner.Place) error {
	user := strings.TrimPrefix(string(a.id), string(ident.Home("")))
	if err := a.tendAccounts(ctx, user, v); err != nil {
		return err
	}
	who, err := a.admit(ctx, user, false)
	switch {
	case err != nil:
	case v.Tab == "home" && who.barred != "":
		err = a.Slack.PublishHome(ctx, user, append([]webapi.Section{{Text: "This assistant is not available to you."}}, a.ownAccounts(ctx, user)...))
	case v.Tab == "home":
		actor := conversation.Actor{Person: who.Person, Place: conversation.Place{Channel: cmp.Or(v.Channel, user), DM: true}}
		err = a.Slack.PublishHome(ctx, user, slices.Concat(a.abilities(ctx, actor), a.ownAccounts(ctx, user), []webapi.Section{a.ownSchedules(ctx, user)}))
	case v.Tab == "messages" && who.barred == "":
		var prompts []webapi.Prompt
		for _, text := range a.Config.Slack.Prompts {
			prompts = append(prompts, webapi.Prompt{Title: text, Message: text})
		}
		err = a.Slack.SuggestPrompts(ctx, conversation.Thread{Channel: v.Channel}, prompts)
	}
	if err != nil {
		at.Log.Warn("could not show App Home", "error", err)
	}
	return nil
}

// abilities lists what the agent would do for the person in a direct message.
func (a *agent) abilities(ctx context.Context, actor conversation.Actor) []webapi.Section {
	session := a.Tools.Open(a.name, conversation.Thread{Channel: actor.Place.Channel}.ID())
	defer session.Close()
	tools, _ := session.Offer(ctx, actor)
	text := "**Tools**"
	for _, t := range tools {
		summary, _, _ := strings.Cut(strings.Join(strings.Fields(t.Description), " "), ". ")
		text += "\n- `" + t.Name + "` " + clip.End(summary, 150)
	}
	if len(a.Skills) > 0 {
		text += "\n\n**Skills**"
	}
	for _, s := range a.Skills {
		text += "\n- `" + s.Name + "` " + s.Description
	}
	return []webapi.Section{
		{Text: strings.TrimSpace(a.settings.Description + "\n\nMention me in a channel, or send me a message. Say **stop** in a thread to stop me.")},
		{Text: text},
	}
}

func (a *agent) ownSchedules(ctx context.Context, user string) webapi.Section {
	listings, err := ledger.Owned(ctx, a.Platform.Store, user)
	if err != nil {
		return webapi.Section{Text: "**Your schedules**\nThey could not be listed just now."}
	}
	text := ""
	for _, l := range listings {
		text += "\n- " + builtin.Describe(l)
	}
	return webapi.Section{Text: "**Your schedules**" + cmp.Or(text, "\nYou have none. Ask me to do something later, or every day.")}
}
