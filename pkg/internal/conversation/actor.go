package conversation

import (
	"cmp"
	"slices"
)

// Person is someone who speaks or acts. The name is theirs to choose, so it proves nothing.
type Person struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Zone is an IANA time zone.
	Zone string `json:"zone,omitempty"`
}

// Place is where a request was made.
type Place struct {
	Channel string `json:"channel,omitempty"`
	Name    string `json:"name,omitempty"`
	DM      bool   `json:"dm,omitempty"`
	// Shared is set if people from outside the organisation can read it.
	Shared bool `json:"shared,omitempty"`
}

// Via says how a request came, if not from a person in Slack.
type Via string

// The ways.
const (
	ViaAPI      Via = "api"
	ViaTrigger  Via = "trigger"
	ViaSchedule Via = "schedule"
)

// Actor is the authority that a turn works with. A child inherits it.
type Actor struct {
	Person
	Place Place `json:"place,omitzero"`
	Via   Via   `json:"via,omitempty"`
	// Impersonal is set if the id is no Slack user's. Such a turn has only shared credentials.
	Impersonal bool `json:"impersonal,omitempty"`
	// Account is the user that a trigger's bot posts as, which the config may name in place of the bot.
	Account string `json:"account,omitempty"`
	// Approvers decide in the requester's place, for a trigger or a schedule from the config.
	Approvers []string `json:"approvers,omitempty"`
	// Ancestors lists the agents of a child's ancestors, the first one first. Their limits hold for it too.
	Ancestors []string `json:"ancestors,omitempty"`
}

// deciders are those who stand for the actor where a tool names nobody.
func (a Actor) deciders() []string {
	if a.Impersonal && a.Via != ViaAPI {
		return a.Approvers
	}
	return []string{a.ID}
}

// mention names the actor in our own text.
func (a Actor) mention() string {
	if a.Impersonal {
		return "the " + string(a.Via) + " `" + a.ID + "`"
	}
	return "<@" + a.ID + ">"
}

// IsGroup reports whether an approver is a Slack user group.
func IsGroup(id string) bool { return len(id) > 0 && id[0] == 'S' }

func mentions(ids []string) (all []string) {
	for _, id := range ids {
		if IsGroup(id) {
			all = append(all, "<!subteam^"+id+">")
		} else {
			all = append(all, "<@"+id+">")
		}
	}
	return all
}

// Label is a person's name, or else their id.
func (p Person) Label() string { return cmp.Or(p.Name, p.ID) }

// maxPeople bounds how many of a thread's people are remembered.
const maxPeople = 200

func (s *State) meet(id string) {
	if id != "" && len(s.People) < maxPeople && !slices.Contains(s.People, id) {
		s.People = append(s.People, id)
	}
}
