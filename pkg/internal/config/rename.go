package config

import (
	"fmt"
	"slices"
)

// Successor returns the agent that has a name, or was renamed from it. It returns "" if there is none.
func (c *Config) Successor(name string) string {
	if c.Agents[name] != nil {
		return name
	}
	for present, agent := range c.Agents {
		if slices.Contains(agent.RenamedFrom, name) {
			return present
		}
	}
	return ""
}

// checkRenames gives each former name one successor.
func (d *decoder) checkRenames(c *Config) {
	claimedBy := map[string]string{}
	for _, name := range sortedKeys(c.Agents) {
		for i, former := range c.Agents[name].RenamedFrom {
			at := keys{"agents", name, "renamed_from", fmt.Sprint(i)}
			other := claimedBy[former]
			switch {
			case c.Agents[former] != nil:
				d.reject(at, "is still an agent of this file; remove that agent, or this name")
			case other != "":
				d.reject(at, "is already in agents.%s.renamed_from; keep it in one place", other)
			default:
				d.checkName(at, former)
			}
			claimedBy[former] = name
		}
	}
}
