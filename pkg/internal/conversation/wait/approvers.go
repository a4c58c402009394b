package wait

import (
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// Approvers says who may decide something under the present config, which may be fewer than its card names.
type Approvers struct {
	// IDs are people and groups.
	IDs     []string `json:"ids,omitempty"`
	NotSelf bool     `json:"notSelf,omitempty"`
}

// ApproversFor returns whom the config names for a wait that it would open now. It returns nil if the config leaves the
// matter to the requester, which asks nothing more of a card that is already out.
func ApproversFor(policy *Wait, requester ident.Actor) *Approvers {
	if policy == nil {
		return nil
	}
	leftToRequester := policy.Approvers == nil && !policy.NotSelf && !requester.Unattended()
	if leftToRequester {
		return nil
	}
	return &Approvers{IDs: policy.ApproversOrDefault(requester), NotSelf: policy.NotSelf}
}

// ApproversOrDefault returns whom a wait names or, if it names nobody, those who decide for the requester.
func (w *Wait) ApproversOrDefault(requester ident.Actor) []string {
	if w.Approvers != nil {
		return w.Approvers
	}
	return requester.DefaultApprovers()
}

// WhoMayApprove returns the wait's approvers, without a requester who may not approve their own request.
func (w *Wait) WhoMayApprove() []string {
	return machine.Without(w.Approvers, func(id string) bool { return w.NotSelf && id == w.Actor.ID })
}

// Allow reports whether a person, who is in some groups, may approve for a requester. A nil list allows anyone.
func (a *Approvers) Allow(person string, groups []string, requester string) bool {
	if a == nil {
		return true
	}
	if a.NotSelf && person == requester {
		return false
	}
	return Listed(a.IDs, person, groups)
}

// Listed reports whether a person, or one of their groups, is among some approvers.
func Listed(approvers []string, person string, groups []string) bool {
	return slices.ContainsFunc(approvers, func(id string) bool { return id == person || slices.Contains(groups, id) })
}

// Grant is an "Always allow". It lets a tool run for a requester without asking, in this conversation.
type Grant struct {
	Tool      string `json:"tool"`
	Requester string `json:"requester"`
	// Address is where the tool ran when it was allowed.
	Address string `json:"address,omitempty"`
}

func (s *State) grant(w *Wait) {
	grant := Grant{Tool: w.Tool, Requester: w.Actor.ID}
	if approval := As[Approval](w); approval != nil {
		grant.Address = approval.Address
	}
	if !slices.Contains(s.Grants, grant) {
		s.Grants = append(s.Grants, grant)
	}
}

// DropGrants takes back every "Always allow".
func (s *State) DropGrants() { s.Grants = nil }

// GrantsOf returns what a requester has allowed for a tool.
func (s *State) GrantsOf(tool, requester string) []Grant {
	return machine.Without(s.Grants, func(g Grant) bool { return g.Tool != tool || g.Requester != requester })
}

// Granted reports whether an "Always allow" stands in for an approval that is about to be asked for. A grant holds
// only while the present policy would offer that choice again, and the tool runs where it did.
func (s *State) Granted(w *Wait, sameAddress func(granted, present string) bool) bool {
	approval := As[Approval](w)
	if approval == nil || !approval.OfferAlways || w.NotSelf {
		return false
	}
	if w.Approvers != nil && !slices.Contains(w.Approvers, w.Actor.ID) {
		return false
	}
	return slices.ContainsFunc(s.GrantsOf(w.Tool, w.Actor.ID), func(g Grant) bool {
		return sameAddress(g.Address, approval.Address)
	})
}
