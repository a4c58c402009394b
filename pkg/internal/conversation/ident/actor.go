package ident

import "cmp"

// Person is someone who speaks or acts. The name is theirs to choose, so it proves nothing.
type Person struct {
	// ID begins with the person's surface and a colon, unless that is [Format1Surface].
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Zone is an IANA time zone.
	Zone string `json:"zone,omitempty"`
}

// Label is a person's name, or else their id.
func (p Person) Label() string { return cmp.Or(p.Name, p.ID) }

// Place is where a request was made.
type Place struct {
	Channel string `json:"channel,omitempty"`
	Name    string `json:"name,omitempty"`
	DM      bool   `json:"dm,omitempty"`
	// Shared is set if people from outside the organisation can read it.
	Shared bool `json:"shared,omitempty"`
}

// Via says how a request came, if not from a person in a thread.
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
	// Impersonal is set if the id is not a person's. Such a turn has only shared credentials.
	Impersonal bool `json:"impersonal,omitempty"`
	// Account is the user that a trigger's bot posts as, which the config may name in place of the bot.
	Account string `json:"account,omitempty"`
	// Approvers decide in the requester's place, for a trigger or a schedule from the config.
	Approvers []string `json:"approvers,omitempty"`
	// Ancestors lists the agents of a child's ancestors, oldest first. Their limits hold for the child too.
	Ancestors []string `json:"ancestors,omitempty"`
}

// Unattended reports whether no requester is there to decide: the actor is a trigger, or a schedule from the config.
func (a Actor) Unattended() bool { return a.Impersonal && a.Via != ViaAPI }

// DefaultApprovers returns who decides for the actor where a tool's policy names nobody.
func (a Actor) DefaultApprovers() []string {
	if a.Unattended() {
		return a.Approvers
	}
	return []string{a.ID}
}
