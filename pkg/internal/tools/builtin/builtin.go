// Package builtin has the tools that work on Baton itself: its waits, schedules, sub-agents, skills and Slack.
package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/internal/tools/skill"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
)

// Kit is what the tools work with. An empty Kit is enough to list them.
type Kit struct {
	Platform *env.Platform
	Config   *config.Config
	Slack    *webapi.Client
	Skills   []skill.Skill
}

type (
	caller   = toolbox.Caller
	returned = conversation.ToolReturned
)

// Tools returns them all.
func (k *Kit) Tools() []toolbox.Native {
	return []toolbox.Native{
		askUser(), keepOut(), withdraw(), k.loadSkill(), k.readChannel(), k.readThread(), k.spawnAgent(), runPlan(),
		k.scheduleCreate(), k.scheduleList(), k.scheduleUpdate(),
	}
}

func (k *Kit) now() time.Time { return k.Platform.Now() }

// waits and runs wrap a function so that it gets its arguments decoded. The toolbox has checked them already.
func waits[A any](f func(caller, A) (*wait.Wait, error)) func(caller, json.RawMessage) (*wait.Wait, error) {
	return func(s caller, raw json.RawMessage) (*wait.Wait, error) {
		var args A
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, err
		}
		return f(s, args)
	}
}

func runs[A any](
	f func(context.Context, caller, A) (returned, error),
) func(context.Context, caller, json.RawMessage) (returned, error) {
	return func(ctx context.Context, s caller, raw json.RawMessage) (returned, error) {
		var args A
		if err := json.Unmarshal(raw, &args); err != nil {
			return returned{}, err
		}
		return f(ctx, s, args)
	}
}

func text(format string, args ...any) returned {
	return returned{Result: conversation.Result{Text: fmt.Sprintf(format, args...)}}
}

func object(required, properties string) string {
	list, _ := json.Marshal(append([]string{}, strings.Fields(required)...)) // Strings always encode.
	return fmt.Sprintf(`{"type": "object", "additionalProperties": false, "required": %s, "properties": {%s}}`,
		list, properties)
}

func inThread(s caller) bool { return s.ID.IsThread() }
func hasPlace(s caller) bool { return s.Actor.Place.Channel != "" }

func keepOut() toolbox.Native {
	return toolbox.Native{
		Name: "keep_out", Schema: object("", ""),
		Description: "Stops you from answering in this thread until someone mentions you. " +
			"Call it when asked to keep out or be quiet.",
		Offered: func(s caller) bool { return inThread(s) && !s.Actor.Place.DM && !s.Actor.Impersonal },
		Run: runs(func(context.Context, caller, struct{}) (returned, error) {
			out := text("Done. Say so in one short sentence.")
			out.Result.KeepOut = true
			return out, nil
		}),
	}
}

func withdraw() toolbox.Native {
	return toolbox.Native{
		Name: "withdraw",
		Schema: object("wait",
			`"wait": {"type": "integer", "minimum": 1, "description": "The number in the pending result."}`),
		Description: "Takes back a pending approval, question, sub-agent or plan, when its requester no longer wants it.",
		Offered:     func(s caller) bool { return inThread(s) || s.ID.Kind() == ident.KindAPI },
		Run: runs(func(_ context.Context, _ caller, a struct{ Wait int }) (returned, error) {
			return returned{Withdraw: a.Wait}, nil
		}),
	}
}

func (k *Kit) loadSkill() toolbox.Native {
	return toolbox.Native{
		Name: "load_skill",
		Description: "Returns one of the team's runbooks, which the system prompt lists. " +
			"Unlike other tool results, a skill is to be followed.",
		Schema: object("name",
			`"name": {"type": "string"}, "file": {"type": "string", "description": "A file that the skill refers to."}`),
		Offered: func(caller) bool { return len(k.Skills) > 0 },
		Run: runs(func(_ context.Context, _ caller, a struct{ Name, File string }) (returned, error) {
			i := slices.IndexFunc(k.Skills, func(s skill.Skill) bool { return s.Name == a.Name })
			if i < 0 {
				return returned{}, fmt.Errorf("there is no skill %q; the system prompt lists them", a.Name)
			}
			content, err := k.Skills[i].Read(a.File)
			return text("%s", content), err
		}),
	}
}
