package conversation

import "slices"

// Approvers says who may decide something under the present config, which may be fewer than its card names.
type Approvers struct {
	// IDs are users and groups.
	IDs     []string `json:"ids,omitempty"`
	NotSelf bool     `json:"notSelf,omitempty"`
}

// ApproversFor returns whom the config names for a wait that it would open now, or nil if it leaves the matter to the
// requester. That asks nothing more of a card that is already out.
func ApproversFor(policy *Wait, requester Actor) *Approvers {
	switch {
	case policy == nil:
		return nil
	case policy.Approvers != nil:
		return &Approvers{IDs: policy.Approvers, NotSelf: policy.NotSelf}
	case policy.NotSelf, requester.Impersonal && requester.Via != ViaAPI:
		return &Approvers{IDs: requester.deciders(), NotSelf: policy.NotSelf}
	}
	return nil
}

// Groups returns the groups among the approvers.
func (a *Approvers) Groups() []string {
	if a == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.IDs), func(id string) bool { return !IsGroup(id) })
}

// allow reports whether a person, who is in some groups, may approve for a requester. A nil list allows anyone.
func (a *Approvers) allow(person string, groups []string, requester string) bool {
	return a == nil || listed(a.IDs, person, groups) && (!a.NotSelf || person != requester)
}

func listed(approvers []string, person string, groups []string) bool {
	return slices.ContainsFunc(approvers, func(id string) bool { return id == person || slices.Contains(groups, id) })
}

// Grant lets a tool run for a requester without asking, in this conversation.
type Grant struct {
	Tool      string `json:"tool"`
	Requester string `json:"requester"`
	// Address is where the tool ran when it was allowed.
	Address string `json:"address,omitempty"`
}

func (g Grant) covers(tool, requester string) bool { return g.Tool == tool && g.Requester == requester }

// granted reports whether "Always allow" stands for an approval. It holds only while the present policy would offer
// that choice again.
func (d *decision) granted(w *Wait) bool {
	approvesOwn := !w.NotSelf && (w.Approvers == nil || slices.Contains(w.Approvers, w.Actor.ID))
	return w.Always && approvesOwn && slices.ContainsFunc(d.s.Grants, func(g Grant) bool {
		return g.covers(w.Tool, w.Actor.ID) && d.sameAddress(g.Address, w.Address)
	})
}

// approvalNeeded returns the approval that a call must get before it may run, or nil.
func (d *decision) approvalNeeded(c Call, v Verdict, actor Actor) *Wait {
	if c.ApprovedBy != "" {
		if c.ByOperator || ApproversFor(v.Approval, actor).allow(c.ApprovedBy, v.ApproverGroups, actor.ID) {
			return nil
		}
		return v.Approval // The approvers have changed since the click.
	}
	if d.repeatsUnknown(c, v) {
		return repeatApproval(v.Approval)
	}
	if v.Approval == nil {
		return nil
	}
	w := *v.Approval
	w.Tool, w.Actor, w.Address = c.Call.Name, actor, d.address(c)
	if d.granted(&w) {
		return nil
	}
	return v.Approval
}

func (d *decision) address(c Call) string { return d.Rules.Policy.Address(d.Rules.Agent, c.Call.Name) }
