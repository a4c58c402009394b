package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ToolName is a name or glob by which the file refers to Go and built-in tools. Only a worker knows whether it is
// right.
type ToolName struct {
	Glob Glob
	// Agent is empty for a name at the top level.
	Agent string
	// Key is the table or list that has it, such as "agents.default.deny".
	Key  string
	File string
	Line int
}

// toolNames lists every such name, in the order of their lines.
func (d *decoder) toolNames(c *Config) []ToolName {
	var names []ToolName
	add := func(agent string, list keys, item string, g Glob) {
		if g != "*" {
			line := d.locationOf(list.to(item)).line
			names = append(names, ToolName{
				Glob: g, Agent: agent, Key: d.locationOf(list).String(), File: d.file, Line: line,
			})
		}
	}
	for _, g := range slices.Sorted(maps.Keys(c.Tools)) {
		add("", keys{"tools"}, string(g), g)
	}
	for _, name := range sortedKeys(c.Agents) {
		at := keys{"agents", name}
		agent := c.Agents[name]
		for _, g := range slices.Sorted(maps.Keys(agent.Tools)) {
			add(name, at.to("tools"), string(g), g)
		}
		for i, g := range agent.Allow {
			add(name, at.to("allow"), fmt.Sprint(i), g)
		}
		for i, g := range agent.Deny {
			add(name, at.to("deny"), fmt.Sprint(i), g)
		}
	}
	slices.SortStableFunc(names, func(a, b ToolName) int { return a.Line - b.Line })
	return names
}

// UnknownTool is a name in the file that matches no Go or built-in tool. A policy under it guards nothing.
type UnknownTool struct {
	ToolName
	// Nearest is the tool that is most likely meant, or empty if none is close.
	Nearest string
	fix     string
}

// Where says which name this is, and where it is in the file.
func (n ToolName) Where() string {
	return fmt.Sprintf("%s:%d: %s has %q", n.File, n.Line, n.Key, shown(string(n.Glob)))
}

func (u UnknownTool) String() string {
	return fmt.Sprintf("%s, which matches no Go or built-in tool; %s", u.Where(), u.fix)
}

// UnknownTools is an error with one line for each name.
type UnknownTools []UnknownTool

func (all UnknownTools) Error() string {
	lines := make([]string, len(all))
	for i, u := range all {
		lines[i] = u.String()
	}
	return strings.Join(lines, "\n")
}

// UnknownTools returns the names in the file that match none of the given Go and built-in tools.
func (c *Config) UnknownTools(known []string) UnknownTools {
	var unknown UnknownTools
	for _, name := range c.ToolNames {
		if slices.ContainsFunc(known, name.Glob.Match) {
			continue
		}
		u := UnknownTool{ToolName: name, Nearest: Nearest(string(name.Glob), known)}
		u.fix = c.toolNameFix(u, known)
		unknown = append(unknown, u)
	}
	return unknown
}

func (c *Config) toolNameFix(u UnknownTool, known []string) string {
	if u.Nearest != "" {
		return fmt.Sprintf("did you mean %q?", u.Nearest)
	}
	for _, agent := range sortedKeys(c.Agents) {
		for _, server := range sortedKeys(c.Agents[agent].MCP) {
			if strings.HasPrefix(string(u.Glob), server+"_") {
				return fmt.Sprintf("an MCP tool goes under agents.%s.mcp.%s, without %q before its name",
					agent, server, server+"_")
			}
		}
	}
	return "remove it, or use " + either(known)
}
