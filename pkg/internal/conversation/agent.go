package conversation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

// agentRecheck is how often a schedule's blocked run looks for its agent, since nobody may be there to press Retry.
const agentRecheck = time.Hour

// AgentChanged gives a thread to another agent. Work that was begun under the old one keeps that one's name.
type AgentChanged struct {
	Agent string `json:"agent"`
}

func (ev *AgentChanged) apply(s *State, _ machine.Stamp) error {
	for _, t := range s.Turns {
		t.Agent = s.agentOf(t)
		if t.Agent == ev.Agent {
			t.Agent = ""
		}
	}
	s.Agent = ev.Agent
	s.Waits.DropGrants()
	return nil
}

// agentOf returns the stored name of a turn's agent. The turn may be nil.
func (s *State) agentOf(t *Turn) string {
	if t == nil {
		return s.Agent
	}
	return cmp.Or(t.Agent, s.Agent)
}

// StoredAgent implements [schedule.Host].
func (d *decider) StoredAgent() string { return d.s.Agent }

// AdoptAgent implements [schedule.Host].
func (d *decider) AdoptAgent() { d.Emit(&Opened{Agent: d.rules.Agent}) }

// presentName is the name that an agent has now, or else the stored one.
func (d *decider) presentName(agent string) string {
	return cmp.Or(d.rules.Policy.Successor(agent).Agent, agent)
}

func (d *decider) removed(agent string) bool { return d.rules.Policy.Successor(agent).Agent == "" }

// followChannel lets a new request go to the channel's agent, if the thread's own has been removed.
func (d *decider) followChannel() {
	if d.ID.IsThread() && d.removed(d.s.Agent) {
		d.Emit(&AgentChanged{Agent: d.rules.Agent})
	}
}

// missingAgent returns why a turn cannot go on with the agents of the present config, or nil.
func (d *decider) missingAgent(t *Turn) *Failure {
	name := d.s.agentOf(t)
	for _, agent := range append(slices.Clip(t.Actor.Ancestors), name) {
		if d.removed(agent) {
			return &Failure{Code: failure.AgentRemoved, Limit: agent, Detail: "the config has no agent " + agent}
		}
	}
	successor := d.rules.Policy.Successor(name)
	if !successor.Guessed {
		return nil
	}
	moved := d.movedUnder(successor.Agent, t)
	if moved == "" {
		return nil
	}
	const words = "the config has no agent %s, and the channel's agent may reach another server with %s"
	return &Failure{Code: failure.AgentRemoved, Limit: name, Detail: fmt.Sprintf(words, name, moved)}
}

// movedUnder returns a tool or a server that is elsewhere for an agent than it was for a turn, or "".
func (d *decider) movedUnder(agent string, t *Turn) string {
	for _, c := range slices.Concat(t.Ready, t.Calls) {
		approved := c.Wait != 0 && c.Result == nil
		if approved && c.Address != d.rules.Policy.Address(agent, c.Call.Name) {
			return c.Call.Name
		}
	}
	present := d.rules.Policy.Servers(agent)
	for _, server := range slices.Sorted(maps.Keys(t.Servers)) {
		if address, ok := present[server]; ok && address != t.Servers[server] {
			return server
		}
	}
	return ""
}

// serversToLog returns where the servers of a turn's agent are, unless the turn has begun before.
func (d *decider) serversToLog(t *Turn) map[string]string {
	if t.Steps > 0 || t.Servers != nil {
		return nil
	}
	return d.rules.Policy.Servers(d.presentName(d.s.agentOf(t)))
}

// agentForStage returns the agent that is to run a plan's next stage. If the plan's turn may not go on, that is the
// agent which is gone, so that the stage blocks and says why.
func (d *decider) agentForStage(t *Turn, w *wait.Wait) string {
	if d.missingAgent(t) != nil {
		return w.Agent
	}
	return d.presentName(w.Agent)
}

// underOwnAgent reports whether this slice has the turn's agent. If not, it blocks the turn or asks for another slice.
func (d *decider) underOwnAgent(t *Turn) bool {
	if missing := d.missingAgent(t); missing != nil {
		d.block(t, *missing)
		return false
	}
	if d.presentName(d.s.agentOf(t)) == d.rules.Agent {
		return true
	}
	if t.Agent != "" {
		d.Emit(&AgentChanged{Agent: t.Agent})
	}
	d.NeedNewSlice()
	return false
}

func (t *Turn) lacksAgent() bool { return t.blocked() && t.Failure.Is(failure.AgentRemoved) }

// resumeWithAgent lets a schedule's blocked run go on once its agent is back. Any other turn waits to be resumed, since
// people have been told that it cannot go on, and may no longer want it.
func (d *decider) resumeWithAgent(t *Turn) {
	switch {
	case d.ID.Kind() != ident.KindSchedule, d.s.Schedule.Paused:
	case d.missingAgent(t) != nil:
		d.WakeBy(d.Now.Add(agentRecheck))
	case d.schedule.RunIsLate():
		d.schedule.SkipLateRun()
	default:
		d.Emit(&TurnResumed{Turn: t.ID})
	}
}

// address is a hash of where a call would run now.
func (d *decider) address(c Call) string { return d.rules.Policy.Address(d.rules.Agent, c.Call.Name) }

// sameAddress reports whether a tool still runs where it did when it was approved. The first release logged no
// address, so its approvals hold as long as the agent is surely the same.
func (d *decider) sameAddress(approved, present string) bool {
	surelySameAgent := !d.rules.Policy.Successor(d.s.Agent).Guessed
	return approved == present || approved == "" && surelySameAgent
}
