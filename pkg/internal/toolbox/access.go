package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// standing is a tool's place under one agent's config.
type standing struct {
	config.Policy
	limits []config.Only
}

// under returns the entry's standing with an agent. It reports false if that agent does not have this very tool.
func (e *entry) under(agent *config.Agent) (st standing, has bool) {
	if agent == nil {
		return st, false
	}
	policies, base, has := agent.Tools, e.base, true
	if e.server != nil {
		theirs, ours := agent.MCP[e.server.name], e.server.config
		if theirs == nil || theirs.URL != ours.URL || !maps.Equal(theirs.Headers, ours.Headers) || !theirs.SameAccount(ours) {
			return st, false
		} else if e.connects { // It is ours, so the policies for the server's own tools do not reach it.
			return standing{base, []config.Only{theirs.Only}}, true
		}
		has = theirs.Allows(e.ownName)
		if policies, st.limits = theirs.Tools, []config.Only{theirs.Only}; e.readOnly && theirs.TrustHints {
			base = config.Policy{Approval: config.Never, Replay: config.Safe}
		}
	}
	st.Policy, st.limits = policies.For(e.ownName), append(st.limits, policies.Limits(e.ownName)...)
	if st.Approval == "" && st.Approvers != nil && base.Approval == config.Never { // Naming approvers asks for approval.
		st.Approval = config.Always
	}
	st.Approval, st.Replay = cmp.Or(st.Approval, base.Approval), cmp.Or(st.Replay, base.Replay)
	return st, has
}

// standings lists the entry's standing with each ancestor's agent, the first one first, and then with this one.
func (s *Session) standings(e *entry, actor conversation.Actor) (all []standing, has bool) {
	for _, name := range actor.Ancestors {
		st, has := e.under(s.opts.Config.Agents[name])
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

// approval returns the approval that a call needs, or nil. The first agent in the line that wants one says whose.
func (s *Session) approval(e *entry, actor conversation.Actor, args json.RawMessage) *conversation.Wait {
	standings, _ := s.standings(e, actor)
	for _, st := range standings {
		if st.Approval == config.Always || st.Approval == ApprovalByArguments && e.needsApproval(args) {
			w := st.wait(conversation.WaitApproval)
			w.Always = st.AlwaysAllow
			return w
		}
	}
	return nil
}

func (st standing) wait(kind conversation.WaitKind) *conversation.Wait {
	return &conversation.Wait{Kind: kind, Approvers: config.Strings(st.Approvers), NotSelf: st.NotSelf, Timeout: cmp.Or(st.Expires, config.DefaultExpiry)}
}
