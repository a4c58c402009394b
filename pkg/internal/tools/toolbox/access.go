package toolbox

import (
	"context"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// standings lists the entry's standing with each ancestor's agent, the first one first, and then with this one.
func (s *Session) standings(e *entry, actor conversation.Actor) (all []standing, has bool) {
	for _, name := range actor.Ancestors {
		st, has := e.under(s.opts.Config, s.opts.Config.Agents[name])
		if !has {
			return nil, false
		}
		all = append(all, st)
	}
	return append(all, e.standing), true
}

// barred says why a tool is neither offered to an actor nor run for them, or returns "".
func (s *Session) barred(ctx context.Context, e *entry, actor conversation.Actor) string {
	standings, has := s.standings(e, actor)
	switch {
	case e.unusable != "":
		return e.unusable
	case actor.Place.Shared && !s.opts.Config.Slack.SharedChannelTools:
		return "this channel is shared with people outside the organisation"
	case !has:
		return "the agent that started this one does not have it"
	case e.native != nil && !e.native.Offered(s.scope(actor)):
		return "it cannot be used here"
	}
	for _, st := range standings {
		for _, only := range st.limits {
			if why := s.outside(ctx, only, actor); why != "" {
				return why
			}
		}
	}
	return ""
}

func (s *Session) outside(ctx context.Context, only config.Only, actor conversation.Actor) string {
	switch {
	case len(only.Channels) > 0 && !slices.Contains(only.Channels, config.ChannelID(actor.Place.Channel)):
		return "it is limited to other channels"
	case len(only.Users)+len(only.Groups) == 0, slices.Contains(only.Users, config.UserID(actor.ID)) && !actor.Impersonal:
		return ""
	}
	why := "it is limited to other people"
	for _, group := range only.Groups {
		if actor.Impersonal || s.opts.InGroup == nil {
			break
		}
		if in, err := s.opts.InGroup(ctx, string(group), actor.ID); in {
			return ""
		} else if err != nil {
			why = "it is limited to a group, whose members could not be listed just now"
		}
	}
	return why
}
