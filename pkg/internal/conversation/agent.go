package conversation

import (
	"cmp"
	"slices"
	"time"
)

// agentRecheck is how often a schedule's blocked run looks for its agent, since nobody may be there to press Retry.
const agentRecheck = time.Hour

// Successor is the agent that does the work of a stored name. Agent is empty if the config has none.
type Successor struct {
	Agent string
	// Guessed is set if only the channel's entry suggests it. Such an agent may reach other servers than the old one did.
	Guessed bool
}

// AgentChanged gives a thread to another agent. Work that was begun under the old one keeps that one's name.
type AgentChanged struct {
	Agent string `json:"agent"`
}

func (ev *AgentChanged) apply(s *State, _ *Entry) error {
	for i := range s.Turns {
		t := &s.Turns[i]
		t.Agent = s.agentOf(t)
		if t.Agent == ev.Agent {
			t.Agent = ""
		}
	}
	s.Agent, s.Grants = ev.Agent, nil
	return nil
}

// agentOf returns the stored name of a turn's agent. The turn may be nil.
func (s *State) agentOf(t *Turn) string {
	if t == nil {
		return s.Agent
	}
	return cmp.Or(t.Agent, s.Agent)
}

// presentName is the name that an agent has now, or else the stored one.
func (d *decision) presentName(agent string) string {
	return cmp.Or(d.Rules.Policy.Successor(agent).Agent, agent)
}

// followChannel lets a new request go to the channel's agent, if the thread's own has been removed.
func (d *decision) followChannel() {
	if d.ID.Kind() == KindThread && d.Rules.Policy.Successor(d.s.Agent).Agent == "" {
		d.emit(&AgentChanged{Agent: d.Rules.Agent})
	}
}

// missingAgent returns why a turn cannot go on with the agents of the present config, or nil.
func (d *decision) missingAgent(t *Turn) *Failure {
	name := d.s.agentOf(t)
	for _, agent := range append(slices.Clip(t.Actor.Ancestors), name) {
		if d.Rules.Policy.Successor(agent).Agent == "" {
			return &Failure{Code: CodeAgentRemoved, Limit: agent, Detail: "the config has no agent " + agent}
		}
	}
	successor := d.Rules.Policy.Successor(name)
	for _, c := range slices.Concat(t.Ready, t.Calls) {
		approved := c.Wait != 0 && c.Result == nil
		if successor.Guessed && approved && c.Address != d.Rules.Policy.Address(successor.Agent, c.Call.Name) {
			detail := "the config has no agent " + name + ", and the channel's agent may reach another server with " + c.Call.Name
			return &Failure{Code: CodeAgentRemoved, Limit: name, Detail: detail}
		}
	}
	return nil
}

// underOwnAgent reports whether this slice has the turn's agent. If not, it blocks the turn or asks for another slice.
func (d *decision) underOwnAgent(t *Turn) bool {
	if f := d.missingAgent(t); f != nil {
		d.block(t, *f)
		return false
	}
	if d.presentName(d.s.agentOf(t)) == d.Rules.Agent {
		return true
	}
	if t.Agent != "" {
		d.emit(&AgentChanged{Agent: t.Agent})
	}
	d.dueBy(d.Now)
	d.plan.HandOver = true
	return false
}

func (t *Turn) lacksAgent() bool {
	return t.Phase == PhaseBlocked && t.Failure != nil && t.Failure.Code == CodeAgentRemoved
}

// resumeWithAgent lets a blocked turn go on once its agent is back. Only its parent resumes a child.
func (d *decision) resumeWithAgent(t *Turn) {
	switch {
	case d.ID.Kind() == KindChild:
	case d.missingAgent(t) == nil:
		d.emit(&TurnResumed{Turn: t.ID})
	case d.ID.Kind() == KindSchedule:
		d.dueBy(d.Now.Add(agentRecheck))
	}
}

// sameAddress reports whether a tool still runs where it did when it was approved. The first release logged no
// address, so its approvals hold as long as the agent is surely the same.
func (d *decision) sameAddress(approved, present string) bool {
	return approved == present || approved == "" && !d.Rules.Policy.Successor(d.s.Agent).Guessed
}
