package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/plan"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
)

const taskSchema = `"task": {"type": "string", "minLength": 1, "maxLength": 20000, ` +
	`"description": "All that it needs to know. It sees nothing of this conversation."}`

// maySpawn reports whether one more level of sub-agent is within the depth limit of this agent and all above it.
func (k *Kit) maySpawn(s caller) bool {
	depth := len(s.Actor.Ancestors)
	return depth < s.Settings.Limits.Depth && !slices.ContainsFunc(s.Actor.Ancestors, func(name string) bool {
		above := k.Config.Agents[name]
		return above == nil || depth >= above.Limits.Depth
	})
}

func (k *Kit) spawnAgent() toolbox.Native {
	return toolbox.Native{
		Name: "spawn_agent",
		Description: "Starts a sub-agent with a fresh context and no more than your tools, " +
			"for a piece of work that stands alone. " +
			"Several calls in one response run side by side.",
		Schema: object("task",
			taskSchema+`, "agent": {"type": "string", "description": "The default is one like you."}`),
		Offered: k.maySpawn,
		MoreDescription: func(s caller) (more string) {
			for _, name := range s.Settings.Children {
				more += fmt.Sprintf("\nThe agent %q: %s", name, k.Config.Agents[name].Description)
			}
			return more
		},
		Wait: waits(func(s caller, a struct{ Task, Agent string }) (*wait.Wait, error) {
			agent := cmp.Or(a.Agent, s.Agent)
			allowed := append([]string{s.Agent}, s.Settings.Children...)
			if !slices.Contains(allowed, agent) {
				return nil, fmt.Errorf("%q is not an agent that you may start; you may start %q", agent, allowed)
			}
			if strings.TrimSpace(a.Task) == "" {
				return nil, errors.New("the task is blank")
			}
			return &wait.Wait{Detail: &wait.Child{Task: a.Task}, Agent: agent, Timeout: s.Settings.Limits.Wait}, nil
		}),
	}
}

func runPlan() toolbox.Native {
	stage := object("id task", `"id": {"type": "string", "pattern": "^[A-Za-z0-9_-]{1,40}$"}, `+taskSchema+`,
		"after": {"type": "array", "maxItems": 20, "items": {"type": "string"}, "description": "The stages whose results it needs."},
		"gate": {"type": "boolean", "description": "A person must approve before it starts."}`)
	return toolbox.Native{
		Name: "run_plan",
		Description: "Runs a graph of sub-agents. Each stage starts when those before it are done, and gets their results. " +
			"Each result is posted in the thread.",
		Schema: object("stages", `"stages": {"type": "array", "minItems": 1, "maxItems": 20, "items": `+stage+`}`),
		Offered: func(s caller) bool {
			return s.Settings.Limits.Depth > 0 && (inThread(s) || s.ID.Kind() == ident.KindAPI)
		},
		Wait: waits(func(s caller, a struct{ Stages plan.Stages }) (*wait.Wait, error) {
			return &wait.Wait{Detail: &wait.Plan{Stages: a.Stages}, Timeout: s.Settings.Limits.Wait}, a.Stages.Check()
		}),
	}
}
