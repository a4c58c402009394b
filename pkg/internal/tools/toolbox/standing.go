package toolbox

import (
	"cmp"
	"maps"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
)

// standing is what the whole config makes of a tool, for one agent.
type standing struct {
	Approval, Replay string
	// approvers has one list for each policy that names any. Whoever approves must be in all of them.
	approvers            [][]config.Approver
	NotSelf, AlwaysAllow bool
	// Expires is zero if no policy sets it.
	Expires time.Duration
	limits  []config.Only
}

// under returns the entry's standing with an agent. It reports false if that agent does not have this very tool.
func (e *entry) under(c *config.Config, agent *config.Agent) (st standing, has bool) {
	switch {
	case agent == nil:
		return st, false
	case e.server != nil:
		return e.underServer(agent.MCP[e.server.name])
	}
	top, own := c.Tools.Rule(e.ownName), agent.Tools.Rule(e.ownName)
	base := override(e.base, top.Policy)
	st = newStanding(base, own)
	if top.AlwaysAllow && !own.GuardsApproval() {
		st.AlwaysAllow = true
	}
	st.tighten(base, top)
	if e.source == SourceGo {
		for _, rule := range c.Inherited(agent, e.ownName) {
			st.tighten(base, rule)
		}
	}
	return st, agent.Allows(e.ownName)
}

// underServer is under for an MCP tool, given the agent's server of the same name.
func (e *entry) underServer(theirs *config.Server) (st standing, has bool) {
	ours := e.server.config
	if theirs == nil || theirs.URL != ours.URL || !maps.Equal(theirs.Headers, ours.Headers) || !theirs.SameAccount(ours) {
		return st, false
	}
	if e.connects { // It is ours, so the policies for the server's own tools do not reach it.
		return newStanding(e.base, config.Rule{Limits: []config.Only{theirs.Only}}), true
	}
	base := e.base
	if e.readOnly && theirs.TrustHints {
		base = config.Policy{Approval: config.Never, Replay: config.Safe}
	}
	rule := theirs.Tools.Rule(e.ownName)
	rule.Limits = append([]config.Only{theirs.Only}, rule.Limits...)
	return newStanding(base, rule), theirs.Allows(e.ownName)
}

// override returns the approval and replay that a policy puts in place of a tool's own.
func override(base, p config.Policy) config.Policy {
	if p.Approval == "" && p.Approvers != nil && base.Approval == config.Never { // Naming approvers asks for approval.
		p.Approval = config.Always
	}
	return config.Policy{Approval: cmp.Or(p.Approval, base.Approval), Replay: cmp.Or(p.Replay, base.Replay)}
}

func newStanding(base config.Policy, rule config.Rule) standing {
	p := override(base, rule.Policy)
	st := standing{Approval: p.Approval, Replay: p.Replay, AlwaysAllow: rule.AlwaysAllow}
	st.tighten(base, rule)
	return st
}

// tighten makes a rule hold too. It never loosens anything.
func (st *standing) tighten(base config.Policy, rule config.Rule) {
	if rule.GuardsApproval() {
		st.Approval = stricterApproval(st.Approval, override(base, rule.Policy).Approval)
		st.AlwaysAllow = st.AlwaysAllow && rule.AlwaysAllow
	}
	if rule.Replay == config.Never {
		st.Replay = config.Never
	}
	if rule.Approvers != nil {
		st.approvers = append(st.approvers, rule.Approvers)
	}
	st.NotSelf = st.NotSelf || rule.NotSelf
	st.Expires = shorter(st.Expires, rule.Expires)
	st.limits = append(st.limits, rule.Limits...)
}

func stricterApproval(a, b string) string {
	if a == config.Never || b == config.Always {
		return b
	}
	return a
}

// shorter takes zero for unset.
func shorter(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// GateTimeout returns how long the gate of an agent's plan waits for approval.
func GateTimeout(c *config.Config, agent *config.Agent) time.Duration {
	const name = "run_plan"
	return cmp.Or(shorter(c.Tools.For(name).Expires, agent.Tools.For(name).Expires), config.DefaultExpiry)
}
