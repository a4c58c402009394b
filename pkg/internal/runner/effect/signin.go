package effect

import (
	"context"
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/events"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/internal/tools/signin"
	"github.com/baton-agent/baton/pkg/internal/tools/signin/link"
)

// sendLink makes a sign-in link, and shows it to its person alone.
func (a *agent) sendLink(ctx context.Context, thread conversation.Thread, p outbox.SignInLink) (string, error) {
	ask := signin.Ask{Person: conversation.Person{ID: p.To, Name: p.Name}, Name: p.Server, Conversation: a.id, Wait: p.Wait}
	if asker := a.Config.Agents[a.policy.Successor(p.Agent).Agent]; asker != nil {
		ask.Server = asker.MCP[p.Server]
	}
	if ask.Server == nil || !ask.Server.Personal() || p.To == "" {
		return "", &webapi.Error{Reason: "server_gone"}
	}
	url, err := a.Accounts.Link(ctx, ask)
	if err != nil {
		a.Platform.Logger(ctx).Error("could not make a sign-in link", "conversation", a.id, "server", p.Server, "error", err)
		return "", &webapi.Error{Reason: "link_unavailable", Retry: true}
	}
	return a.Slack.Send(ctx, thread, webapi.Message{Card: true, Only: p.To, Text: fmt.Sprintf(
		"<%s|Connect your %s account>\nThe link works once, for %.0f minutes. Do not pass it on.", url, p.Server, link.Life.Minutes())})
}

// tendAccounts does what a visit asks of the person's accounts. Their home takes one visit at a time, so these never race.
func (a *agent) tendAccounts(ctx context.Context, user string, v mail.HomeRequest) error {
	switch {
	case v.Link != "":
		return a.Accounts.Finish(ctx, user, v.Link)
	case v.Unlink != "":
		return a.Accounts.Unlink(ctx, user, v.Unlink)
	}
	return nil
}

func (a *agent) ownAccounts(ctx context.Context, user string) (sections []webapi.Section) {
	const heading = "**Your linked accounts**"
	accounts, err := a.Accounts.List(ctx, user)
	if err != nil {
		return []webapi.Section{{Text: heading + "\nThey could not be listed just now."}}
	} else if len(accounts) > 0 {
		sections = append(sections, webapi.Section{Text: heading})
	}
	for _, account := range accounts {
		text := fmt.Sprintf("`%s`, linked on %s.", account.Server, account.Since.UTC().Format("2 January 2006"))
		if account.Lapsed {
			text += " It no longer works. I will ask you to sign in when it is next needed."
		}
		sections = append(sections, webapi.Section{
			Text: text, Buttons: []outbox.Button{{Label: "Unlink " + account.Server, Action: events.ActionUnlink, Value: account.Handle}},
		})
	}
	return sections
}
