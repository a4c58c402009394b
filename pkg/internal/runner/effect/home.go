package effect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/state/ledger"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/internal/tools/builtin"
)

// maxHomeRetries is low, since the person's later requests, such as the end of a sign-in, wait behind this one.
const maxHomeRetries = 2

// serveHome does what a home request asks. tries counts the earlier tries at it.
func (a *agent) serveHome(ctx context.Context, request mail.HomeRequest, tries int, at runner.Place) error {
	person := a.id.HomeOf()
	if err := a.changeAccounts(ctx, person, request); err != nil {
		return err
	}
	err := a.showHome(ctx, person, request)
	if surface.Temporary(err) && tries < maxHomeRetries {
		return err
	}
	if err != nil { // The page is only a view, and is drawn again when it is next opened.
		at.Log.Warn("could not show App Home", "error", err)
	}
	return nil
}

// showHome shows a person's home page or the suggested prompts, if the surface has those.
func (a *agent) showHome(ctx context.Context, person string, request mail.HomeRequest) error {
	page, ok := a.surface.(surface.HomePage)
	if !ok {
		return nil
	}
	who, err := a.admit(ctx, person, false)
	switch {
	case err != nil:
		return err
	case request.Tab == "home" && who.Barred != "":
		refusal := []surface.Section{{Text: "This assistant is not available to you."}}
		return page.ShowHome(ctx, person, slices.Concat(refusal, a.accountSections(ctx, person)))
	case request.Tab == "home":
		place := conversation.Place{Channel: cmp.Or(request.Channel, person), DM: true}
		sections := a.agentSections(ctx, conversation.Actor{Person: who.Person, Place: place})
		sections = append(sections, a.accountSections(ctx, person)...)
		sections = append(sections, a.scheduleSection(ctx, person))
		return page.ShowHome(ctx, person, sections)
	case request.Tab == "messages" && who.Barred == "":
		return page.SuggestPrompts(ctx, request.Channel)
	}
	return nil
}

// agentSections lists what the agent would do for the person in a direct message.
func (a *agent) agentSections(ctx context.Context, actor conversation.Actor) []surface.Section {
	direct := conversation.Thread{Surface: a.surface.Kind(), Channel: actor.Place.Channel}
	session := a.Tools.Open(a.name, direct.ID())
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
	const howTo = "Mention me in a channel, or send me a message. Say **stop** in a thread to stop me."
	return []surface.Section{{Text: strings.TrimSpace(a.settings.Description + "\n\n" + howTo)}, {Text: text}}
}

func (a *agent) accountSections(ctx context.Context, person string) []surface.Section {
	const heading = "**Your linked accounts**"
	accounts, err := a.Accounts.List(ctx, person)
	if err != nil {
		return []surface.Section{{Text: heading + "\nThey could not be listed just now."}}
	}
	if len(accounts) == 0 {
		return nil
	}
	sections := []surface.Section{{Text: heading}}
	for _, account := range accounts {
		text := fmt.Sprintf("`%s`, linked on %s.", account.Server, account.Since.UTC().Format("2 January 2006"))
		if account.Lapsed {
			text += " It no longer works. I will ask you to sign in when it is next needed."
		}
		unlink := outbox.Button{Label: "Unlink " + account.Server, Action: surface.ActionUnlink, Value: account.Handle}
		sections = append(sections, surface.Section{Text: text, Buttons: []outbox.Button{unlink}})
	}
	return sections
}

func (a *agent) scheduleSection(ctx context.Context, person string) surface.Section {
	const heading = "**Your schedules**"
	listings, err := ledger.Owned(ctx, a.Platform.Store, person)
	if err != nil {
		return surface.Section{Text: heading + "\nThey could not be listed just now."}
	}
	if len(listings) == 0 {
		return surface.Section{Text: heading + "\nYou have none. Ask me to do something later, or every day."}
	}
	text := heading
	for _, listing := range listings {
		text += "\n- " + builtin.Describe(listing)
	}
	return surface.Section{Text: text}
}
