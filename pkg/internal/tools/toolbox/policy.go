package toolbox

import (
	"cmp"
	"maps"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
)

// policy is what the whole config says of one tool, for one agent.
type policy struct {
	Approval, Replay string
	// approvers has one list for each rule that names any. Whoever approves must be in all of them.
	approvers            [][]config.Approver
	NotSelf, AlwaysAllow bool
	// Expires is zero if no rule sets it.
	Expires time.Duration
	limits  []config.Only
}

// policyFor returns the tool's policy under an agent. It reports false if that agent does not have this very tool.
func (t *knownTool) policyFor(c *config.Config, agent *config.Agent) (_ policy, has bool) {
	if agent == nil {
		return policy{}, false
	}
	if t.server != nil {
		return t.policyForServer(agent.MCP[t.server.name])
	}
	topLevel := c.Tools.Rule(t.configName)
	agentRule := agent.Tools.Rule(t.configName)
	base := override(t.base, topLevel.Policy)
	p := newPolicy(base, agentRule)
	if topLevel.AlwaysAllow && !agentRule.GuardsApproval() {
		p.AlwaysAllow = true
	}
	// An agent's own rule cannot loosen the top-level rule, nor one that it inherits.
	p.tighten(base, topLevel)
	if t.source == SourceGo {
		for _, rule := range c.Inherited(agent, t.configName) {
			p.tighten(base, rule)
		}
	}
	return p, agent.Allows(t.configName)
}

// policyForServer is policyFor for an MCP tool. theirs is the agent's server of the same name, if it has one.
func (t *knownTool) policyForServer(theirs *config.Server) (_ policy, has bool) {
	if theirs == nil || !sameServer(theirs, t.server.config) {
		return policy{}, false
	}
	if t.connects { // The connect tool is Baton's, so the rules for the server's own tools do not apply to it.
		return newPolicy(t.base, config.Rule{Limits: []config.Only{theirs.Only}}), true
	}
	base := t.base
	if t.readOnly && theirs.TrustHints {
		base = config.Policy{Approval: config.Never, Replay: config.Safe}
	}
	rule := theirs.Tools.Rule(t.configName)
	rule.Limits = append([]config.Only{theirs.Only}, rule.Limits...)
	return newPolicy(base, rule), theirs.Allows(t.configName)
}

// sameServer reports whether two agents reach the same address with the same credentials.
func sameServer(a, b *config.Server) bool {
	return a.URL == b.URL && maps.Equal(a.Headers, b.Headers) && a.SameAccount(b)
}

// override returns a tool's own approval and replay, each replaced by the config's if that sets one.
func override(base, set config.Policy) config.Policy {
	namesOnlyApprovers := set.Approval == "" && set.Approvers != nil
	if namesOnlyApprovers && base.Approval == config.Never { // Naming approvers asks for approval.
		set.Approval = config.Always
	}
	return config.Policy{Approval: cmp.Or(set.Approval, base.Approval), Replay: cmp.Or(set.Replay, base.Replay)}
}

func newPolicy(base config.Policy, rule config.Rule) policy {
	set := override(base, rule.Policy)
	p := policy{Approval: set.Approval, Replay: set.Replay, AlwaysAllow: rule.AlwaysAllow}
	p.tighten(base, rule)
	return p
}

// tighten makes a rule hold too. It never loosens anything.
func (p *policy) tighten(base config.Policy, rule config.Rule) {
	if rule.GuardsApproval() {
		p.Approval = stricterApproval(p.Approval, override(base, rule.Policy).Approval)
		p.AlwaysAllow = p.AlwaysAllow && rule.AlwaysAllow
	}
	if rule.Replay == config.Never {
		p.Replay = config.Never
	}
	if rule.Approvers != nil {
		p.approvers = append(p.approvers, rule.Approvers)
	}
	p.NotSelf = p.NotSelf || rule.NotSelf
	p.Expires = shorter(p.Expires, rule.Expires)
	p.limits = append(p.limits, rule.Limits...)
}

func stricterApproval(a, b string) string {
	if a == config.Never || b == config.Always {
		return b
	}
	return a
}

// shorter returns the shorter of two durations, where zero means that one is not set.
func shorter(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// GateTimeout returns how long the gate of an agent's plan waits for approval.
func GateTimeout(c *config.Config, agent *config.Agent) time.Duration {
	const name = "run_plan"
	return cmp.Or(shorter(c.Tools.For(name).Expires, agent.Tools.For(name).Expires), config.DefaultExpiry)
}
