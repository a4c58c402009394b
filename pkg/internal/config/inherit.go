package config

// Rule is all that one table of policies says of one tool.
type Rule struct {
	Policy
	// Limits has the "only" of every matching entry.
	Limits []Only
}

// Rule returns what the table says of a tool.
func (ps Policies) Rule(tool string) Rule { return Rule{Policy: ps.For(tool), Limits: ps.Limits(tool)} }

// Inherited returns the other agents' rules that hold for an agent's use of a Go tool.
//
// Every agent gets every Go tool, and anyone can reach the default agent in a direct message. So a restriction in one
// agent would guard nothing if an agent that does not mention the tool could offer it freely.
func (c *Config) Inherited(agent *Agent, tool string) []Rule {
	var rules []Rule
	own := agent.Tools.For(tool)
	ours := agent.Tools.mostSpecific(tool, setsTerms)
	for _, name := range sortedKeys(c.Agents) {
		other := c.Agents[name]
		if other == agent || !other.Allows(tool) {
			continue
		}
		theirs := other.Tools.mostSpecific(tool, restricts)
		// An agent that names the tool at least as exactly as the other has made its own choice. A bare "*" is no
		// choice.
		if ours > star && ours >= theirs {
			continue
		}
		rule := other.Tools.Rule(tool)
		if rule.Approval == Never { // Its approvers come from a broader glob, and are never asked.
			rule.Approvers = nil
			rule.NotSelf = false
		}
		// Two teams that each name their own people under "*" would otherwise leave nobody.
		if theirs == star && own.Approvers != nil {
			rule.Approvers = nil
		}
		if theirs == star && agent.Tools.mostSpecific(tool, isLimited) >= star {
			rule.Limits = nil
		}
		// Replay and expiry do not say who may use the tool, so the agent's own setting wins.
		if own.Replay != "" {
			rule.Replay = ""
		}
		if own.Expires != 0 {
			rule.Expires = 0
		}
		rules = append(rules, rule)
	}
	return rules
}

// star is the weight of the glob "*". It is the lowest, since that glob names no tool in particular.
const star = 0

// mostSpecific returns the weight of the most specific entry that matches a tool and passes a test, or less than
// [star].
func (ps Policies) mostSpecific(tool string, test func(Policy) bool) int {
	for _, g := range ps.matching(tool) {
		if test(ps[g]) {
			return g.weight()
		}
	}
	return star - 1
}

func isLimited(p Policy) bool { return len(p.Only.Users)+len(p.Only.Groups)+len(p.Only.Channels) > 0 }

func restricts(p Policy) bool { return p.GuardsApproval() || isLimited(p) }

// setsTerms reports whether an entry says who may use or approve a tool, strictly or not.
func setsTerms(p Policy) bool { return restricts(p) || p.Approval == Never }
