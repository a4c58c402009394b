package effect

import (
	"context"
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/tools/signin"
	"github.com/baton-agent/baton/pkg/internal/tools/signin/link"
)

// sendLink makes a sign-in link, and shows it to its person alone.
func (a *agent) sendLink(ctx context.Context, thread conversation.Thread, p outbox.SignInLink) (string, error) {
	person := conversation.Person{ID: p.To, Name: p.Name}
	ask := signin.Ask{Person: person, Name: p.Server, Conversation: a.id, Wait: p.Wait}
	if asker := a.Config.Agents[a.policy.Successor(p.Agent).Agent]; asker != nil {
		ask.Server = asker.MCP[p.Server]
	}
	if ask.Server == nil || !ask.Server.Personal() || p.To == "" {
		return "", &surface.Error{Reason: "server_gone"}
	}
	url, err := a.Accounts.Link(ctx, ask)
	if err != nil {
		log := a.Platform.Logger(ctx).With("conversation", a.id)
		log.Error("could not make a sign-in link", "server", p.Server, "error", err)
		return "", &surface.Error{Reason: "link_unavailable", Retry: true}
	}
	text := fmt.Sprintf("%s\nThe link works once, for %.0f minutes. Do not pass it on.",
		a.surface.Link(url, "Connect your "+p.Server+" account"), link.Life.Minutes())
	return a.surface.Send(ctx, thread, surface.Post{Card: true, Only: p.To, Text: text})
}

// changeAccounts does what a home request asks of the person's accounts. Their home conversation takes one request at
// a time, so these changes never race.
func (a *agent) changeAccounts(ctx context.Context, person string, request mail.HomeRequest) error {
	ctx, cancel := context.WithTimeout(ctx, jobLimit)
	defer cancel()
	switch {
	case request.Link != "":
		return a.Accounts.Finish(ctx, person, request.Link)
	case request.Unlink != "":
		return a.Accounts.Unlink(ctx, person, request.Unlink)
	}
	return nil
}
