package wait

import (
	"fmt"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
)

// EndRequest is the content of mail that ends a wait. It names the wait by one of Call, For and Wait. With none of
// them it is a child's report, and names the wait for that child.
type EndRequest struct {
	Wait int `json:"wait,omitempty"`
	// Call is set by a background tool's callback.
	Call int `json:"call,omitempty"`
	// For is the id of the sender's own wait, which was being shown here.
	For int `json:"for,omitempty"`
	// Turn is the turn that a child reports to. A report without an ending only passes on spend.
	Turn int `json:"turn,omitempty"`
	End
}

// Sender says where an [EndRequest] came from.
type Sender struct {
	// From is the sending conversation, and is empty for a callback.
	From ident.ID
	// Mail is the id of the mail.
	Mail string
}

// CallbackID is the id of the mail that brings a background call's result.
func CallbackID(call int) string { return fmt.Sprint("cb:", call) }

// SignInID is the id of the mail that ends a wait for a sign-in.
func SignInID(wait int) string { return fmt.Sprint("signin:", wait) }

// Names reports whether the request is about a wait.
func (r *EndRequest) Names(w *Wait, from ident.ID) bool {
	switch {
	case r.Call != 0:
		return w.Kind() == KindBackground && w.Call == r.Call
	case r.For != 0:
		return w.For == Ref{ID: from, Wait: r.For}
	case r.Wait != 0:
		return w.ID == r.Wait
	}
	return w.Kind() == KindChild && w.ChildID() == from && r.Ending != ""
}

// IsCallback reports whether the request came through a background tool's callback URL.
func (r *EndRequest) IsCallback(sender Sender) bool {
	return sender.From == "" && sender.Mail == CallbackID(r.Call) && r.Ending == Done
}

// MayEnd reports whether a request comes from the sender that a wait names, with an ending that this sender may give.
// audience is the conversation that shows this one's waits to people, if it does not do so itself.
func (m Machine) MayEnd(w *Wait, r *EndRequest, sender Sender, audience ident.ID) bool {
	if r.For != 0 { // The wait is only shown here, and has ended where it was opened.
		return true
	}
	if w.ForPeople() && m.ID.Relays() {
		return sender.From != "" && sender.From == audience && w.peopleCanEndAs(r.Ending)
	}
	switch w.Kind() {
	case KindBackground:
		return r.IsCallback(sender)
	case KindChild:
		return sender.From == w.ChildID() && (r.Ending == Done || r.Ending == Broken)
	case KindSignIn:
		fromHome := sender.From == ident.Home(w.Actor.ID)
		fromFirstRelease := sender.From == "" && sender.Mail == SignInID(w.ID)
		return (fromHome || fromFirstRelease) && slices.Contains(signInEndings, r.Ending)
	case KindApproval, KindQuestion, KindPlan: // Only a click, an answer or a deadline ends these.
	}
	return false
}

var signInEndings = []Ending{Done, Denied, Broken}

// peopleCanEndAs reports whether a wait can come to this ending in the conversation that shows it to people.
func (w *Wait) peopleCanEndAs(ending Ending) bool {
	if ending == Expired || ending == Withdrawn || ending == NotShown {
		return true
	}
	switch w.Kind() {
	case KindSignIn:
		return slices.Contains(signInEndings, ending)
	case KindQuestion:
		return ending == Done
	case KindApproval, KindBackground, KindChild, KindPlan:
	}
	return ending != "" && slices.ContainsFunc(w.choices(), func(c Choice) bool { return c.Ends == ending })
}
