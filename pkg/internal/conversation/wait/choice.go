package wait

import (
	"fmt"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
)

// The names of the choices that a [Decision] can make. A question's options are named by [PickChoice].
const (
	ChoiceApprove = "approve"
	ChoiceDeny    = "deny"
	ChoiceAlways  = "always"
	ChoiceLink    = "link"
	ChoiceChat    = "chat"
)

// Reasons why a decision changed nothing, which the API tells apart.
const (
	ReasonDecided    = "it was already decided"
	ReasonNotAllowed = "the sender may not decide it"
)

// Choice is one thing that a person may decide about a wait.
type Choice struct {
	Name string `json:"name"`
	// Ends is how the choice ends the wait. If it is empty, the choice does something else, such as pick an option.
	Ends Ending `json:"ends,omitempty"`
}

// Decision is the content of a click on a card, or of its like from the API or an operator.
type Decision struct {
	Wait   int    `json:"wait"`
	Choice string `json:"choice"`
	Reason string `json:"reason,omitempty"`
}

// Click is a decision with all that is known of its sender.
type Click struct {
	Decision
	// Mail is the id of the mail that brought it.
	Mail     string
	From     string
	Operator bool
	SentAt   clock.Time
	// Groups are the approving groups that the sender is in.
	Groups []string
	// Present is whom the present config lets decide the wait.
	Present *Approvers
}

// Refused says why a click changed nothing. Reason is for the log, and Words for the sender.
type Refused struct{ Reason, Words string }

// choices returns what may be decided. A wait that lists none has those that its kind had in the first release, so a
// later kind has no choice that it does not list itself.
func (w *Wait) choices() []Choice {
	if w.Choices != nil {
		return w.Choices
	}
	return w.format1Choices()
}

// Offered returns the choice of that name, unless the wait does not have it, or has it no longer.
func (w *Wait) Offered(name string) (Choice, bool) {
	questions := w.Questions()
	if i, _, ok := optionOf(name); ok && i < len(questions) && questions[i].Answered {
		return Choice{}, false
	}
	for _, choice := range w.choices() {
		if choice.Name == name {
			return choice, true
		}
	}
	return Choice{}, false
}

// MightDecide reports whether a person is among those who decide an open wait, or could be through a group.
func (m Machine) MightDecide(id int, person string) bool {
	w := m.State.IfOpen(id)
	switch {
	case w == nil:
		return false
	case w.Kind() == KindSignIn:
		return person == w.Actor.ID
	case w.isGate():
		return true
	}
	return slices.Contains(w.Approvers, person) || slices.ContainsFunc(w.Approvers, m.Renderer.IsGroup)
}

func (w *Wait) isGate() bool { return w.Kind() == KindApproval && w.Stage != "" }

// Judge returns why a click cannot count, or nil if it is valid. A click that was sent too late expires its wait.
func (m Machine) Judge(click Click) *Refused {
	if w := m.State.IfOpen(click.Wait); w != nil && click.SentAt > w.Deadline {
		m.End(w.ID, End{Ending: Expired})
	}
	const nothing = " Your click changed nothing."
	w := m.State.Wait(click.Wait)
	switch {
	case w == nil:
		return &Refused{ReasonDecided, "This is no longer waiting for a decision." + nothing}
	case w.End != nil && w.End.By != "":
		by := m.Renderer.Mention(w.End.By)
		return &Refused{ReasonDecided, fmt.Sprintf("This was already %s by %s.", w.End.Ending, by) + nothing}
	case w.End != nil:
		return &Refused{ReasonDecided, fmt.Sprintf("This has ended as %s.", w.End.Ending) + nothing}
	}
	if words := w.objection(click); words != "" {
		return &Refused{ReasonNotAllowed, words}
	}
	return nil
}

// objection says why a click on an open wait is not valid, or returns "".
func (w *Wait) objection(click Click) string {
	_, offered := w.Offered(click.Choice)
	byRequester := click.From == w.Actor.ID
	denies := click.Choice == ChoiceDeny
	takesBack := byRequester && denies
	onCard := Listed(w.Approvers, click.From, click.Groups)
	// A gate names the approvers from when its plan began, which may be long ago. Their successors decide it too.
	successor := w.isGate() && click.Present != nil && click.Present.Allow(click.From, click.Groups, w.Actor.ID)
	switch {
	case !offered:
		return "That is not one of the choices here."
	case w.Kind() == KindSignIn && !byRequester:
		return "Only the person who asked can connect their account."
	case w.Kind() == KindSignIn:
		return ""
	case click.Operator && click.Choice != ChoiceAlways:
		return ""
	case !onCard && !successor:
		return "You are not one of those who may decide this. Your click changed nothing."
	case w.NotSelf && byRequester && !denies:
		return "You cannot approve your own request. One of the other approvers has to."
	case !takesBack && !click.Present.Allow(click.From, click.Groups, w.Actor.ID):
		return "The approvers have changed since this was asked, and you may no longer decide it. " +
			"Your click changed nothing."
	case click.Choice == ChoiceAlways && !byRequester:
		return "Only the person who asked can allow this for good. You can still approve it once."
	}
	return ""
}

// Choose carries out a click that [Machine.Judge] has found valid.
func (m Machine) Choose(click Click) {
	w := m.State.Wait(click.Wait)
	if choice, _ := w.Offered(click.Choice); choice.Ends != "" {
		m.End(w.ID, End{
			Ending: choice.Ends, By: click.From, Operator: click.Operator, Mail: click.Mail, Text: click.Reason,
			Always: choice.Name == ChoiceAlways,
		})
		return
	}
	switch w.Kind() {
	case KindSignIn:
		m.sendLink(w)
	case KindQuestion:
		m.pick(w, click)
	case KindApproval, KindBackground, KindChild, KindPlan: // They have no choice that leaves them open.
	}
}
