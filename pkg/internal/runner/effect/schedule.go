package effect

import (
	"context"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/events"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
)

const (
	// maxCandidates is how many of the agent's most recent threads "last" considers.
	maxCandidates = 200
	locateLimit   = 30 * time.Second
)

// configured returns what the config says of this conversation's schedule, or nil.
func configured(c *config.Config, id conversation.ID) (*config.Schedule, *schedule.Definition) {
	name, ok := schedule.ConfiguredName(id)
	s := c.Schedules[name]
	if !ok || s == nil {
		return nil, nil
	}
	return s, &schedule.Definition{
		Prompt: s.Prompt, When: s.When(), CheckIn: s.CheckIn, Checklist: s.Checklist, Channel: s.Channel, People: config.Strings(s.People),
		Owner: conversation.Actor{
			Person: conversation.Person{ID: name, Zone: s.Timezone}, Via: ident.ViaSchedule, Impersonal: true, Approvers: config.Strings(s.Approvers),
		},
	}
}

func (a *agent) prepare(ctx context.Context, e schedule.Prepare, at runner.Place) conversation.Outcome {
	def, out := &e.Definition, schedule.Prepared{Run: e.Run}
	switch {
	case def.Thread != "":
		glance, cancel := context.WithTimeout(ctx, glanceLimit)
		defer cancel()
		owner, _ := a.admit(glance, def.Owner.ID, false) // If this fails, the run's turn waits for a look-up of its own.
		out.Gone = owner.barred
		out.Thread, out.Place = def.Thread, described(def.Owner.Place, a.glanceAt(ctx, def.Owner.Place))
	case def.Channel != schedule.LastActive:
		place := conversation.Place{Channel: def.Channel}
		out.Place = described(place, a.glanceAt(ctx, place))
	default:
		ctx, cancel := context.WithTimeout(ctx, locateLimit)
		defer cancel()
		var err error
		if out.Thread, out.Place, err = a.lastActive(ctx, def); err != nil {
			at.Log.Error("could not find the last active conversation", "error", err)
			out.Nowhere = "The agent's last active conversation could not be looked up."
		} else if out.Thread == "" {
			out.Nowhere = "The agent has no conversation that this schedule may post to."
		}
	}
	return out
}

// lastActive finds the agent's most recently active thread that can be posted to, and that the schedule's people may see.
func (a *agent) lastActive(ctx context.Context, def *schedule.Definition) (conversation.ID, conversation.Place, error) {
	rows, err := a.Platform.Store.Recent(ctx, state.Search{Limit: maxCandidates, Match: func(row state.Listed) bool {
		return a.Config.Successor(row.Agent) == a.name && row.Audience != "" && row.ID.IsThread()
	}})
	if err != nil {
		return "", conversation.Place{}, err
	}
	unfit := map[string]bool{}
	for _, row := range rows {
		thread, _ := row.ID.Thread()
		if unfit[thread.Channel] {
			continue
		}
		c, err := a.Slack.Channel(webapi.Fresh(ctx), thread.Channel) // It may have been made private, or shared, just now.
		fit := err == nil && !c.Archived && !c.Shared && a.Config.Slack.Bars(c.ID, "", c.DM) == ""
		if fit && c.Private {
			fit, err = a.onlyNamed(ctx, c, def)
		}
		if unfit[thread.Channel] = !fit; fit {
			fit, err = a.begunByOthers(ctx, thread)
		}
		if mendable(err) {
			return "", conversation.Place{}, err
		} else if fit && err == nil {
			return row.ID, conversation.Place{Channel: c.ID, Name: c.Name, DM: c.DM}, nil
		}
	}
	return "", conversation.Place{}, nil
}

// begunByOthers is false for a thread that a schedule opened. It fails if the root is gone, or the bot has left.
func (a *agent) begunByOthers(ctx context.Context, thread conversation.Thread) (bool, error) {
	self, err := a.Slack.Self(ctx)
	if err != nil {
		return false, err
	}
	excerpt, err := a.Slack.Replies(ctx, thread, 1, "")
	return err == nil && events.ParseMessage(excerpt.Root).User != self.User, err
}

func (a *agent) onlyNamed(ctx context.Context, c webapi.Channel, def *schedule.Definition) (bool, error) {
	self, err := a.Slack.Self(ctx)
	if err != nil {
		return false, err
	}
	members, err := a.Slack.Members(ctx, c.ID)
	named := slices.Concat(def.People, def.Owner.Approvers, []string{self.User})
	return err == nil && !slices.ContainsFunc(members, func(id string) bool { return !slices.Contains(named, id) }), err
}
