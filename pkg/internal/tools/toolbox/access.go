package toolbox

import (
	"context"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/surface"
)

// policies returns the tool's policy under each agent that led to this one, the first of them first, and then under
// this agent. It reports false if one of those agents does not have the tool.
func (s *Session) policies(t *knownTool, actor conversation.Actor) (all []policy, has bool) {
	for _, name := range actor.Ancestors {
		p, has := t.policyFor(s.opts.Config, s.opts.Config.Agents[name])
		if !has {
			return nil, false
		}
		all = append(all, p)
	}
	return append(all, t.policy), true
}

// whyBarred says why a tool is neither offered to an actor nor run for them, or returns "" if it is not barred.
func (s *Session) whyBarred(ctx context.Context, t *knownTool, actor conversation.Actor) string {
	policies, ancestorsHaveIt := s.policies(t, actor)
	switch {
	case t.unusable != "":
		return t.unusable
	case s.noToolsFor(actor):
		return "this channel is shared with people outside the organisation"
	case !ancestorsHaveIt:
		return "the agent that started this one does not have it"
	case t.native != nil && !t.native.Offered(s.caller(actor)):
		return "it cannot be used here"
	}
	for _, p := range policies {
		for _, only := range p.limits {
			if why := s.whyOutsideLimit(ctx, only, actor); why != "" {
				return why
			}
		}
	}
	return ""
}

func (s *Session) noToolsFor(actor conversation.Actor) bool {
	return actor.Place.Shared && !s.opts.Config.AllowsSharedTools(surface.OfActor(actor))
}

// whyOutsideLimit says why a limit on channels and people shuts an actor out, or returns "" if it does not.
func (s *Session) whyOutsideLimit(ctx context.Context, only config.Only, actor conversation.Actor) string {
	if len(only.Channels) > 0 && !slices.Contains(only.Channels, config.ChannelID(actor.Place.Channel)) {
		return "it is limited to other channels"
	}
	if len(only.Users) == 0 && len(only.Groups) == 0 {
		return ""
	}
	why := "it is limited to other people"
	if actor.Impersonal {
		return why
	}
	if slices.Contains(only.Users, config.UserID(actor.ID)) {
		return ""
	}
	if s.opts.InGroup == nil {
		return why
	}
	for _, group := range only.Groups {
		member, err := s.opts.InGroup(ctx, string(group), actor.ID)
		if member {
			return ""
		}
		if err != nil {
			why = "it is limited to a group, whose members could not be listed just now"
		}
	}
	return why
}
