package conversation

import (
	"fmt"
	"slices"
)

// Settle is mail that ends a wait. It names the wait in one of four ways: by Wait, by Call for a background tool's
// callback, by For if the sender's own wait of that id was being shown here, or by none for a child's report.
type Settle struct {
	Wait int `json:"wait,omitempty"`
	Call int `json:"call,omitempty"`
	For  int `json:"for,omitempty"`
	// Turn is the turn that a child reports to. A report without an ending only passes on spend.
	Turn int `json:"turn,omitempty"`
	Settlement
}

// CallbackID is the id of the mail that brings a background call's result.
func CallbackID(call int) string { return fmt.Sprint("cb:", call) }

// SignInID is the id of the mail that ends a wait for a sign-in.
func SignInID(wait int) string { return fmt.Sprint("signin:", wait) }

func (d *decision) settle(m Mail) {
	s, from := m.Settle, ID(m.From)
	w := d.s.openWait(func(w *Wait) bool { return s.names(w, from) })
	switch {
	case w != nil && !d.mayEnd(w, m):
		d.ignore(m, "the wait does not take that ending from that sender")
	case w != nil:
		d.settleWait(w.ID, s.Settlement, from)
	case isCallback(m) && d.calledBackEarly(s):
	case s.Turn != 0 && d.lateReport(from, s):
	default:
		d.ignore(m, "nothing is waiting for it any more")
	}
}

func (s *Settle) names(w *Wait, from ID) bool {
	switch {
	case s.Call != 0:
		return w.Kind == WaitBackground && w.Call == s.Call
	case s.For != 0:
		return w.For == Ref{ID: from, Wait: s.For}
	case s.Wait != 0:
		return w.ID == s.Wait
	}
	return w.Kind == WaitChild && w.Child == from && s.Ending != ""
}

func isCallback(m Mail) bool {
	return m.From == "" && m.ID == CallbackID(m.Settle.Call) && m.Settle.Ending == Done
}

// mayEnd reports whether mail comes from the sender that a wait names, and has an ending that this sender may give.
func (d *decision) mayEnd(w *Wait, m Mail) bool {
	from, ending := ID(m.From), m.Settle.Ending
	switch {
	case m.Settle.For != 0: // The wait is only shown here, and has ended where it was opened.
		return true
	case w.ForPeople() && d.relays():
		return from != "" && from == d.s.home() && w.peopleCanEndAs(ending)
	}
	switch w.Kind {
	case WaitBackground:
		return isCallback(m)
	case WaitChild:
		return from == w.Child && (ending == Done || ending == Broken)
	case WaitSignIn:
		fromFirstRelease := from == "" && m.ID == SignInID(w.ID)
		return (from == Home(w.Actor.ID) || fromFirstRelease) && slices.Contains(signInEndings, ending)
	case WaitApproval, WaitQuestion, WaitPlan:
	}
	return false
}

var signInEndings = []WaitEnding{Done, Denied, Broken}

// peopleCanEndAs reports whether a wait can come to this ending in the conversation that shows it to people.
func (w *Wait) peopleCanEndAs(ending WaitEnding) bool {
	switch {
	case ending == Expired, ending == Withdrawn, ending == Unshown:
		return true
	case w.Kind == WaitSignIn:
		return slices.Contains(signInEndings, ending)
	case w.Kind == WaitQuestion:
		return ending == Done
	}
	return ending != "" && slices.ContainsFunc(w.choices(), func(c Choice) bool { return c.Ends == ending })
}
