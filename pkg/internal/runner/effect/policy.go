package effect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
)

// policy is the present config as one conversation sees it. It implements [conversation.Policy].
type policy struct {
	config  *config.Config
	surface surface.Surface
	// channel is set in a thread. agent is the conversation's.
	channel, agent string
}

// Successor takes a channel that names an agent of its own to have followed a rename. The default agent is never
// guessed, since it is also what a channel gets when its entry is removed.
func (p policy) Successor(agent string) conversation.Successor {
	if name := p.config.Successor(agent); name != "" {
		return conversation.Successor{Agent: name}
	}
	if name := p.surface.AgentFor(p.channel); name != config.DefaultAgent {
		return conversation.Successor{Agent: name, Guessed: true}
	}
	return conversation.Successor{}
}

func (p policy) Address(agent, tool string) string {
	var parts []any
	for _, server := range toolbox.ServersOf(p.config.Agents[agent], tool) {
		parts = append(parts, addressOf(server)...)
	}
	if len(parts) == 0 {
		return ""
	}
	return ident.Digest(parts...)
}

func (p policy) Servers(agent string) map[string]string {
	settings := p.config.Agents[agent]
	if settings == nil || len(settings.MCP) == 0 {
		return nil
	}
	servers := map[string]string{}
	for name, server := range settings.MCP {
		servers[name] = ident.Digest(addressOf(server)...)
	}
	return servers
}

// addressOf returns a server's URL and headers. These are the config's own words, so they hold no secret.
func addressOf(server *config.Server) []any {
	parts := []any{server.URL}
	for _, name := range slices.Sorted(maps.Keys(server.Headers)) {
		parts = append(parts, strings.ToLower(name), server.Headers[name])
	}
	return parts
}

func (p policy) Admit(a conversation.Actor) (conversation.Actor, string) {
	a.Ancestors = slices.Clone(a.Ancestors)
	for i, name := range a.Ancestors {
		a.Ancestors[i] = cmp.Or(p.config.Successor(name), name)
	}
	barred := ""
	switch {
	case a.Via == ident.ViaAPI:
		return a, p.barsCaller(a)
	case a.Via == ident.ViaTrigger:
		a.Approvers, barred = p.triggerApprovers(a)
	case a.Via == ident.ViaSchedule && a.Impersonal:
		a.Approvers, barred = p.scheduleApprovers(a.ID)
	case a.ID != "":
		barred = p.surface.BarsPerson(a.ID)
	}
	return a, cmp.Or(barred, p.barsPlace(a.Place))
}

func (p policy) barsPlace(place conversation.Place) string {
	if place.Channel == "" {
		return ""
	}
	return p.surface.BarsPlace(place)
}

// barsCaller requires that a project still has a key for the agent that it asked. An operator's `baton ask` needs none.
func (p policy) barsCaller(a conversation.Actor) string {
	project, overHTTP := strings.CutPrefix(a.ID, "api:")
	asked := append(slices.Clip(a.Ancestors), p.agent)[0]
	fits := func(k config.APIKey) bool { return k.Project == project && k.Agent == asked }
	if overHTTP && !slices.ContainsFunc(p.config.APIKeys, fits) {
		return "api_keys no longer has a key for this project and agent"
	}
	return ""
}

func (p policy) triggerApprovers(a conversation.Actor) (approvers []string, barred string) {
	triggers, ok := p.surface.(surface.Triggers)
	if !ok {
		return nil, p.surface.Name() + " has no triggers"
	}
	return triggers.TriggerApprovers(a)
}

func (p policy) scheduleApprovers(name string) (approvers []string, barred string) {
	s := p.config.Schedules[name]
	if s == nil {
		return nil, "the config no longer has this schedule"
	}
	return config.Strings(s.Approvers), ""
}
