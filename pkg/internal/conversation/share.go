package conversation

import "slices"

// Share is the part of a turn's budget that one child may spend.
type Share struct {
	Dollars float64 `json:"dollars,omitempty"`
	Tokens  int     `json:"tokens,omitempty"`
}

func (s Share) spend() Spend { return Spend{Dollars: s.Dollars, Unpriced: s.Tokens} }

func (s Share) empty() bool { return s.Dollars <= 0 || s.Tokens <= 0 }

// Loan is a share that is set aside until its child has said what it spent.
type Loan struct {
	Child ID `json:"child"`
	Share
}

// committed is what counts against the turn's budget: its spend since a person last said to go on, and its loans.
func (t *Turn) committed() Spend {
	sum := t.Spend.less(t.Allowed)
	for _, loan := range t.Loans {
		sum = sum.Add(loan.spend())
	}
	return sum
}

// share is what a new child can have: one of fan_out + 1 equal parts of what is unspent, since the parent needs one to
// read the reports. It is less if loans leave less, and slight if that is under half.
func (d *decision) share(t *Turn) (share Share, slight bool) {
	caps, spent, committed := d.caps(), t.Spend.less(t.Allowed), t.committed()
	parts := caps.FanOut + 1
	fair := Share{Dollars: (caps.Dollars - spent.Dollars) / float64(parts), Tokens: (caps.Tokens - spent.Unpriced) / parts}
	share = Share{
		Dollars: min(fair.Dollars, caps.Dollars-committed.Dollars-fair.Dollars),
		Tokens:  min(fair.Tokens, caps.Tokens-committed.Unpriced-fair.Tokens),
	}
	return share, 2*share.Dollars < fair.Dollars || 2*share.Tokens < fair.Tokens
}

// repay adds a child's spend to the turn's, and frees its loan if it has stopped spending.
func (t *Turn) repay(child ID, spend Spend, stopped bool) {
	if t.Spend = t.Spend.Add(spend); stopped {
		t.Loans = slices.DeleteFunc(slices.Clone(t.Loans), func(loan Loan) bool { return loan.Child == child })
	}
}

// ChildSpent counts the spend of a child that nothing waits for any more.
type ChildSpent struct {
	Turn  int   `json:"turn"`
	Child ID    `json:"child"`
	Spend Spend `json:"spend,omitzero"`
	// Stopped is unset if the child only passes on what its own children spent.
	Stopped     bool     `json:"stopped,omitempty"`
	Unconfirmed []string `json:"unconfirmed,omitempty"`
}

func (ev *ChildSpent) apply(s *State, _ *Entry) error {
	s.distrust(ev.Unconfirmed...)
	return s.change(ev.Turn, func(t *Turn) { t.repay(ev.Child, ev.Spend, ev.Stopped) })
}

// lateReport takes the report of a child that was withdrawn or has expired. It reports whether that changed anything.
func (d *decision) lateReport(child ID, report *Settle) bool {
	for _, line := range report.Owed {
		d.announce(Post{Kind: PostNotice, Turn: report.Turn, Text: "A sub-agent was stopped after this: " + line})
	}
	t := d.s.Turn(report.Turn)
	if t == nil || report.Spend == (Spend{}) && !slices.ContainsFunc(t.Loans, func(loan Loan) bool { return loan.Child == child }) {
		return len(report.Owed) > 0
	}
	d.emit(&ChildSpent{Turn: t.ID, Child: child, Spend: report.Spend, Stopped: report.Ending != "", Unconfirmed: report.Unconfirmed})
	if d.ID.Kind() == KindChild && (t.Phase == PhaseEnded || t.Phase == PhaseBlocked) && t.Spend != d.s.Origin.Reported {
		d.tellParent(t, Settlement{}) // Its own report has gone already.
	}
	return true
}
