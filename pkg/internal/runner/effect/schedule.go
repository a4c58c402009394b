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
	"github.com/baton-agent/baton/pkg/internal/surface"
)

const (
	// maxCandidates is how many of the agent's most recent threads "last" considers.
	maxCandidates = 200
	// leastSearchTime is what the search for that thread gets even near the end of a slice.
	leastSearchTime = 30 * time.Second
)

// configured returns what the config says of this conversation's schedule, or nil.
func configured(c *config.Config, id conversation.ID) (*config.Schedule, *schedule.Definition) {
	name, ok := schedule.ConfiguredName(id)
	s := c.Schedules[name]
	if !ok || s == nil {
		return nil, nil
	}
	owner := conversation.Actor{
		Person: conversation.Person{ID: name, Zone: s.Timezone}, Via: ident.ViaSchedule, Impersonal: true,
		Approvers: config.Strings(s.Approvers),
	}
	return s, &schedule.Definition{
		Prompt: s.Prompt, When: s.When(), CheckIn: s.CheckIn, Checklist: s.Checklist,
		Channel: s.Channel, People: config.Strings(s.People), Owner: owner,
	}
}

// prepare finds the place for a schedule's run.
func (a *agent) prepare(ctx context.Context, e schedule.Prepare, at runner.Place) conversation.Outcome {
	def := &e.Definition
	out := schedule.Prepared{Run: e.Run}
	switch {
	case def.Thread != "":
		quick, cancel := context.WithTimeout(ctx, optionalLookUpLimit)
		defer cancel()
		owner, _ := a.admit(quick, def.Owner.ID, false) // If this fails, the run's turn waits for a look-up of its own.
		out.Gone = owner.Barred
		out.Thread = def.Thread
		out.Place = withChannel(def.Owner.Place, a.channelIfQuick(ctx, def.Owner.Place))
	case def.Channel != schedule.LastActive:
		place := conversation.Place{Channel: def.Channel}
		out.Place = withChannel(place, a.channelIfQuick(ctx, place))
	default:
		var err error
		out.Thread, out.Place, err = a.lastActive(ctx, def)
		if err != nil {
			at.Log.Error("could not find the last active conversation", "error", err)
			out.Nowhere = "The agent's last active conversation could not be looked up."
		} else if out.Thread == "" {
			out.Nowhere = "The agent has no conversation that this schedule may post to."
		}
	}
	return out
}

// lastActive finds the agent's most recently active thread that the schedule may post to. It returns "" for none.
func (a *agent) lastActive(ctx context.Context, def *schedule.Definition) (conversation.ID, conversation.Place, error) {
	membership, ok := a.surface.(surface.Membership)
	if !ok {
		return "", conversation.Place{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, mostOfSlice(ctx, leastSearchTime))
	defer cancel()
	rows, err := a.Platform.Store.Recent(ctx, state.Search{Limit: maxCandidates, Match: func(row state.Listed) bool {
		joined := row.Audience != ""
		return joined && row.ID.Kind() == a.surface.Kind() && a.Config.Successor(row.Agent) == a.name
	}})
	if err != nil {
		return "", conversation.Place{}, err
	}
	search := threadSearch{Surface: a.surface, Membership: membership, def: def}
	unfitChannels := map[string]bool{}
	for _, row := range rows {
		thread, _ := row.ID.Thread()
		if unfitChannels[thread.Channel] {
			continue
		}
		place, fits, err := search.channelFits(ctx, thread.Channel)
		unfitChannels[thread.Channel] = !fits
		if fits {
			fits, err = search.threadFits(ctx, thread)
		}
		if surface.Temporary(err) {
			return "", conversation.Place{}, err
		}
		if fits {
			return row.ID, place, nil
		}
	}
	return "", conversation.Place{}, nil
}

// threadSearch tests the places that a schedule might post to. A place that cannot be looked up does not fit.
type threadSearch struct {
	surface.Surface
	surface.Membership
	def *schedule.Definition
}

// channelFits accepts a private channel only if the schedule names everyone in it.
func (s threadSearch) channelFits(ctx context.Context, id string) (_ conversation.Place, fits bool, _ error) {
	channel, err := s.Channel(surface.Fresh(ctx), id) // It may have been made private, or shared, just now.
	place := conversation.Place{Channel: channel.ID, Name: channel.Name, DM: channel.DM}
	if err != nil || channel.Archived || channel.Shared || s.BarsPlace(place) != "" {
		return place, false, err
	}
	if !channel.Private {
		return place, true, nil
	}
	self, err := s.Self(ctx)
	if err != nil {
		return place, false, err
	}
	members, err := s.Members(ctx, id)
	named := slices.Concat(s.def.People, s.def.Owner.Approvers, []string{self})
	hasOthers := slices.ContainsFunc(members, func(id string) bool { return !slices.Contains(named, id) })
	return place, err == nil && !hasOthers, err
}

// threadFits refuses a thread that a schedule opened.
func (s threadSearch) threadFits(ctx context.Context, thread conversation.Thread) (bool, error) {
	self, err := s.Self(ctx)
	if err != nil {
		return false, err
	}
	author, err := s.StartedBy(ctx, thread)
	return err == nil && author != self, err
}
