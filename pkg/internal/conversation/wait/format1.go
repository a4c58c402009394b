// This file is part of stored format 1. The fold reads it, so a change here would change what old logs mean.
// A new kind of wait adds to it, and changes nothing that is here.

package wait

import (
	"cmp"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
)

// keptWaits is how many ended waits stay in the state, so that a late click can be told who came first.
const keptWaits = 20

// Traits say how a kind of wait bears on its turn.
type Traits struct {
	// ForPeople is set if a person has to act. The wait is then shown on cards, and may be relayed to a thread.
	ForPeople bool
	// InProgressLine is set if the thread's progress line names the wait.
	InProgressLine bool
	// MustReport is set if people are told what came of the wait even if the model says nothing.
	MustReport bool
	// Newsworthy is set if a check-in that has had this wait always reports, even if it said the same a while ago.
	Newsworthy bool
}

// Traits returns those of the wait's kind.
func (w *Wait) Traits() Traits {
	switch w.Kind() {
	case KindApproval:
		return Traits{ForPeople: true, MustReport: true, Newsworthy: true}
	case KindQuestion, KindSignIn:
		return Traits{ForPeople: true, Newsworthy: true}
	case KindBackground:
		return Traits{InProgressLine: true, MustReport: true, Newsworthy: true}
	case KindChild:
		return Traits{InProgressLine: true}
	case KindPlan:
		return Traits{Newsworthy: true}
	}
	return Traits{}
}

// format1Choices gives the choices of a wait that lists none, as the first release logged its waits.
func (w *Wait) format1Choices() []Choice {
	switch w.Kind() {
	case KindApproval:
		choices := []Choice{{ChoiceApprove, Approved}, {ChoiceDeny, Denied}}
		approvesOwn := !w.NotSelf && !w.Actor.Impersonal && slices.Contains(w.Approvers, w.Actor.ID)
		if As[Approval](w).OfferAlways && approvesOwn {
			choices = append(choices, Choice{ChoiceAlways, Approved})
		}
		return choices
	case KindQuestion:
		choices := []Choice{{Name: ChoiceChat}}
		for i, q := range w.Questions() {
			for j := range q.Options {
				choices = append(choices, Choice{Name: PickChoice(i, j)})
			}
			if q.MultiSelect {
				choices = append(choices, Choice{Name: DoneChoice(i)})
			}
		}
		return choices
	case KindSignIn:
		return []Choice{{Name: ChoiceLink}}
	case KindBackground, KindChild, KindPlan:
	}
	return nil
}

// signInStatus says that the call has not run, since the model hears nothing else of one that had been approved.
var signInStatus = map[Ending]string{
	Done:    "signed in: the server's tools are offered now. None has run yet, so make the calls that the request needs",
	Denied:  "the person declined to sign in, and nothing was run",
	Broken:  "the sign-in failed, and nothing was run",
	Expired: "expired: the person did not sign in, and nothing was run",
}

// Status is the runtime's own word on an ended wait, which nothing that a model or a tool wrote can change.
func (w *Wait) Status() string { return cmp.Or(w.statusOfKind(), w.End.status()) }

// statusOfKind returns "" for an ending that needs no words of this kind's own.
func (w *Wait) statusOfKind() string {
	switch w.Kind() {
	case KindSignIn:
		return signInStatus[w.End.Ending]
	case KindBackground:
		if w.End.Ending == Expired {
			return "timed out with no callback; the work may or may not have been done"
		}
	case KindApproval:
		if w.End.Ending == Expired {
			return "expired: nobody decided in time, and it was not run"
		}
	case KindQuestion, KindChild, KindPlan:
	}
	return ""
}

// status words an ending in the same way for every kind.
func (end *End) status() string {
	switch {
	case end.Ending == Denied:
		return "denied by " + InTranscript(end.By) + ", and not run"
	case end.Ending == NotShown:
		return "not put to anyone, because its card could not be posted; this is no denial"
	case end.Ending == Broken && end.Failure != nil:
		return "failed: " + string(end.Failure.Code)
	case end.Ending == Broken:
		return "stopped"
	}
	return string(end.Ending)
}

// InTranscript names whoever decided a wait, as a transcript holds it: a Slack user as a mention, and any other id,
// such as an operator's, in quotes.
func InTranscript(id string) string {
	if strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") == "" {
		return "<@" + id + ">"
	}
	return "`" + strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'").Replace(id) + "`"
}

// Input is what the wait was opened for, as the audit records it: an approval's arguments, or a child's task.
func (w *Wait) Input() string {
	stored := w.stored()
	return cmp.Or(stored.Input, stored.Task)
}

// UnmarshalText refuses a name from a newer release.
func (e *Ending) UnmarshalText(text []byte) error {
	return codec.OneOf(e, text, "ending of a wait", Approved, Denied, Done, Expired, Withdrawn, NotShown, Broken)
}
