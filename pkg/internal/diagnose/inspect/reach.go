package inspect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
)

// waysIn says how requests come to an agent.
func waysIn(c *config.Config, agent string) string {
	var ways []string
	if agent == config.DefaultAgent {
		ways = append(ways, "direct messages", "channels that name no agent")
	}
	for _, id := range slices.Sorted(maps.Keys(c.Slack.Channels)) {
		if c.Slack.Channels[id].Agent == agent {
			ways = append(ways, "the channel "+string(id))
		}
	}
	for _, t := range c.Slack.Triggers {
		if c.Slack.AgentFor(string(t.Channel)) == agent {
			ways = append(ways, "the bot "+string(t.Bot)+" in "+string(t.Channel))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Schedules)) {
		if c.Schedules[name].Agent == agent {
			ways = append(ways, "the schedule "+name)
		}
	}
	for _, key := range c.APIKeys {
		if key.Agent == agent {
			ways = append(ways, "an API key of "+key.Project)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		if name != agent && slices.Contains(c.Agents[name].Children, agent) {
			ways = append(ways, "the agent "+name+", whose policies hold too")
		}
	}
	return cmp.Or(strings.Join(ways, "; "), "only an operator's commands")
}

// usableBy says who may ask for a tool, and where.
func usableBy(t toolbox.ToolInfo) string {
	var people, places []string
	for _, only := range t.Limits {
		people = withChoice(people, slices.Concat(config.Strings(only.Users), config.Strings(only.Groups)))
		places = withChoice(places, config.Strings(only.Channels))
	}
	text := cmp.Or(allOf(people), "anyone")
	if len(places) > 0 {
		text += ", in " + allOf(places)
	}
	return text
}

// approvedBy says whose click a call needs.
func approvedBy(t toolbox.ToolInfo) string {
	if t.Approval == config.Never {
		return "no approval"
	}
	var lists []string
	for _, approvers := range t.Approvers {
		lists = withChoice(lists, config.Strings(approvers))
	}
	var text string
	switch {
	case len(lists) > 0 && t.NotSelf:
		text = allOf(lists) + ", but not the requester"
	case len(lists) > 0:
		text = allOf(lists)
	case t.NotSelf:
		text = "nobody: not_self has no approvers"
	default:
		text = "the requester"
	}
	if t.Approval == toolbox.ApprovalByArguments {
		text += " (if the tool asks)"
	}
	return text
}

// withChoice adds a list of ids, any one of which will do, unless it is empty or there already.
func withChoice(choices, ids []string) []string {
	choice := strings.Join(ids, " or ")
	if choice == "" || slices.Contains(choices, choice) {
		return choices
	}
	return append(choices, choice)
}

// allOf joins choices that must each be met.
func allOf(choices []string) string {
	if len(choices) < 2 {
		return strings.Join(choices, "")
	}
	return "(" + strings.Join(choices, ") and (") + ")"
}
