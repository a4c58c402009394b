package spend

import (
	"fmt"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// Share is the part of a turn's budget that one child may spend.
type Share struct {
	Dollars float64 `json:"dollars,omitempty"`
	Tokens  int     `json:"tokens,omitempty"`
}

// Empty reports whether the share would not pay for anything.
func (s Share) Empty() bool { return s.Dollars <= 0 || s.Tokens <= 0 }

// Reservation is a share that is set aside until its child has said what it spent.
type Reservation struct {
	Child ident.ID `json:"child"`
	Share
}

// Reservations are all that a turn has set aside.
type Reservations []Reservation

// Has reports whether a share is set aside for a child.
func (r Reservations) Has(child ident.ID) bool {
	return slices.ContainsFunc(r, func(one Reservation) bool { return one.Child == child })
}

// Reserve sets a share aside.
func (r *Reservations) Reserve(child ident.ID, share Share) {
	*r = append(*r, Reservation{Child: child, Share: share})
}

// Release frees the share of a child that has stopped spending.
func (r *Reservations) Release(child ident.ID) {
	*r = machine.Without(*r, func(one Reservation) bool { return one.Child == child })
}

// ChildSpent counts the spend of a child that nothing waits for any more.
type ChildSpent struct {
	Turn  int      `json:"turn"`
	Child ident.ID `json:"child"`
	Spend Spend    `json:"spend,omitzero"`
	// Stopped is unset if the child only passes on what its own children spent.
	Stopped bool `json:"stopped,omitempty"`
	// Unconfirmed has the digests of the child's calls whose outcome is unknown.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
}

// Budget is a turn's money at one moment.
type Budget struct {
	caps Caps
	// spent counts from when a person last said to go on. committed adds what is reserved for children.
	spent, committed Spend
}

// Budget works out the turn's budget.
func (m *Meter) Budget(caps Caps, reserved Reservations) Budget {
	b := Budget{caps: caps, spent: m.Spend.Sub(m.Allowed)}
	b.committed = b.spent
	for _, r := range reserved {
		b.committed = b.committed.Add(Spend{Dollars: r.Dollars, Unpriced: r.Tokens})
	}
	return b
}

// UsedUp reports whether the turn may call no more models.
func (b Budget) UsedUp() bool { return b.committed.Exceeds(b.caps.Dollars, b.caps.Tokens) }

// Left is what is neither spent nor reserved.
func (b Budget) Left() Share {
	return Share{Dollars: b.caps.Dollars - b.committed.Dollars, Tokens: b.caps.Tokens - b.committed.Unpriced}
}

// Failure names the cap that the turn has used more of.
func (b Budget) Failure() failure.Failure {
	ofDollars := b.committed.Dollars / b.caps.Dollars
	ofTokens := float64(b.committed.Unpriced) / float64(b.caps.Tokens)
	if ofDollars >= ofTokens {
		return failure.Failure{Code: failure.SpendLimit, Limit: fmt.Sprintf("$%.2f", b.caps.Dollars)}
	}
	return failure.Failure{Code: failure.SpendLimit, Limit: fmt.Sprintf("%d tokens", b.caps.Tokens)}
}

// ChildShare returns what a new child can have.
//
// What is unspent is split evenly between as many children as may run at once and the parent, which needs a part to
// read their reports. The child gets less if other children have reserved too much. small is set if it would then get
// under half of an even part.
func (b Budget) ChildShare() (share Share, small bool) {
	parts := b.caps.FanOut + 1
	even := Share{
		Dollars: (b.caps.Dollars - b.spent.Dollars) / float64(parts),
		Tokens:  (b.caps.Tokens - b.spent.Unpriced) / parts,
	}
	left := b.Left()
	share = Share{
		Dollars: min(even.Dollars, left.Dollars-even.Dollars),
		Tokens:  min(even.Tokens, left.Tokens-even.Tokens),
	}
	return share, 2*share.Dollars < even.Dollars || 2*share.Tokens < even.Tokens
}
