package wait

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
)

const (
	// maxOpen bounds a conversation's open waits.
	maxOpen = 50
	// relayGrace lets a decision that was made just in time reach the conversation that asked.
	relayGrace = 30 * time.Minute
)

// Renderer is the part of a surface that the rules need.
type Renderer interface {
	// Cards draws a wait as it stands. It returns nothing for a wait that people are not shown.
	Cards(w *Wait) []outbox.Card
	// Mention names a person or a group in our own text. It quotes an id that is not the surface's, such as an operator's.
	Mention(id string) string
	// IsGroup reports whether an approver's id names a group of people.
	IsGroup(id string) bool
}

// Host is what the rules need from the rest of the conversation.
type Host interface {
	// WaitEnded sees to all that hangs on a wait. from is the conversation that ended it, if another one did.
	WaitEnded(w *Wait, from ident.ID)
}

// Machine has the rules.
type Machine struct {
	*machine.Pass
	State    *State
	Outbox   outbox.Machine
	Renderer Renderer
	Host     Host
}

// Refusal says why a turn cannot open a wait, in words for the model, or returns "". fanOut is how many children the
// turn may have at once.
func (s *State) Refusal(w *Wait, fanOut int) string {
	if w.Kind() != KindBackground && len(s.OpenWaits()) >= maxOpen { // Background work has started already.
		return fmt.Sprintf("this conversation already waits for %d things", maxOpen)
	}
	const noApprover = "it needs approval, and the config names nobody who may give it"
	nobodyMay := len(w.WhoMayApprove()) == 0
	switch w.Kind() {
	case KindApproval:
		if nobodyMay && As[Approval](w).Repeat {
			return "the same call has been made before with an unknown outcome, " +
				"and the config names nobody who may approve a repeat"
		}
		if nobodyMay {
			return noApprover
		}
	case KindPlan:
		if nobodyMay && w.Stages().HasGate() {
			return noApprover
		}
	case KindChild:
		if s.RunningChildren(w.Turn) >= fanOut {
			return fmt.Sprintf("at most %d sub-agents may run at once", fanOut)
		}
		if As[Child](w).Share.Empty() {
			return "this turn's budget has no share left for another sub-agent"
		}
	case KindQuestion, KindSignIn, KindBackground:
	}
	return ""
}

// Open numbers a wait and logs it. It returns the wait as it was logged.
func (m Machine) Open(w *Wait) *Wait {
	w = w.Copy()
	w.ID = m.Last.Wait + 1
	w.Deadline = cmp.Or(w.Deadline, m.Now.Add(w.Timeout))
	w.Choices = w.choices()
	if child := As[Child](w); child != nil && child.ID == "" {
		child.ID = m.ID.Child(w.ID)
	}
	m.Emit(&Opened{Wait: *w})
	return w
}

// End ends a wait, unless it has ended already.
func (m Machine) End(id int, end End) { m.EndFrom("", id, end) }

// EndFrom is [Machine.End] for an ending that another conversation has sent.
func (m Machine) EndFrom(from ident.ID, id int, end End) {
	open := m.State.IfOpen(id)
	if open == nil {
		return
	}
	if work := As[Background](open); work != nil && work.CallDigest != "" && end.Ending != Done {
		end.Unconfirmed = []string{work.CallDigest}
	}
	m.Emit(&Ended{Wait: id, End: end})

	end.Mail = "" // The id of our mail means nothing to the conversations that are told next.
	ended := open.endedWith(end, m.Now)
	m.Redraw(ended)
	m.Host.WaitEnded(ended, from)
}

// Withdraw ends the open waits that match, oldest first.
func (m Machine) Withdraw(why string, match func(*Wait) bool) {
	for _, w := range m.State.OpenWaits() {
		if match(w) {
			m.End(w.ID, End{Ending: Withdrawn, Text: why})
		}
	}
}

// WithdrawNewestFirst is [Machine.Withdraw] for waits that may include a plan, whose stages then end before it does.
func (m Machine) WithdrawNewestFirst(why string, match func(*Wait) bool) {
	for _, w := range slices.Backward(m.State.OpenWaits()) {
		if match(w) {
			m.End(w.ID, End{Ending: Withdrawn, Text: why})
		}
	}
}

// Expire ends the waits whose time is up. It spares those with a click that is still being looked into, since that may
// have come in time.
func (m Machine) Expire(hasClick func(wait int) bool) {
	for _, w := range m.State.OpenWaits() {
		if hasClick(w.ID) || !m.Reached(m.expiry(w)) {
			continue
		}
		ending := Expired
		if w.ForPeople() && slices.ContainsFunc(w.Cards, func(c Card) bool { return !c.Posted }) {
			ending = NotShown
		}
		m.End(w.ID, End{Ending: ending})
	}
}

// expiry is when a wait gives up. One that another conversation shows is expired by that conversation first.
func (m Machine) expiry(w *Wait) clock.Time {
	if w.ForPeople() && m.ID.Relays() {
		return w.Deadline.Add(relayGrace)
	}
	return w.Deadline
}
