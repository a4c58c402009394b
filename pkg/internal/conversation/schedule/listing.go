package schedule

import (
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/timetable"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

const (
	idPrefix     = string(ident.KindSchedule) + ":"
	configPrefix = idPrefix + "config."
)

// ConfiguredID returns the conversation of a schedule from the config.
func ConfiguredID(name string) ident.ID { return ident.ID(configPrefix + name) }

// ConfiguredName returns the name of the config's schedule that an id is for, if it is for one.
func ConfiguredName(id ident.ID) (string, bool) { return strings.CutPrefix(string(id), configPrefix) }

// ParseID returns the schedule that a printed id stands for. The tools print an id without its kind and in backticks,
// which a person may copy along with it. Listings and logs print all of it.
func ParseID(printed string) ident.ID {
	return ident.ID(idPrefix + strings.TrimPrefix(strings.Trim(printed, "` \n"), idPrefix))
}

// Listing is a schedule as lists show it. It is a copy from the schedule's log, and may lag behind.
type Listing struct {
	ID     ident.ID `json:"id"`
	Agent  string   `json:"agent"`
	Owner  string   `json:"owner"`
	Prompt string   `json:"prompt"`
	// Channel is where it was made, and is empty for one from the config.
	Channel string         `json:"channel,omitempty"`
	When    timetable.Spec `json:"when"`
	Next    clock.Time     `json:"next,omitempty"`
	Paused  bool           `json:"paused,omitempty"`
	Last    Run            `json:"last,omitzero"`
	// Gone takes it off the list.
	Gone bool `json:"gone,omitempty"`
}

// Listing describes a schedule that has not run yet.
func (def *Definition) Listing(id ident.ID, agent string, next clock.Time) Listing {
	return Listing{
		ID: id, Agent: agent, Owner: def.Owner.ID, Channel: def.Owner.Place.Channel, When: def.When, Next: next,
		Prompt: clip.End(strings.TrimSpace(def.Prompt+"\n"+def.Checklist), 300),
	}
}

// publish brings the lists up to date. It takes the definition, since the state has none once the schedule has ended.
func (m Machine) publish(def *Definition) {
	if def == nil {
		return
	}
	listing := def.Listing(m.ID, m.Host.StoredAgent(), m.State.Next)
	listing.Paused = m.State.Paused
	listing.Last = m.State.LastRun()
	listing.Gone = m.State.Definition == nil
	m.Host.Publish(listing)
}
