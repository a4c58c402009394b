package conversation

import (
	"fmt"
	"slices"
)

// The names of the choices that a [Decision] can make. A question's options are named by [pickChoice].
const (
	ChoiceApprove = "approve"
	ChoiceDeny    = "deny"
	ChoiceAlways  = "always"
	ChoiceLink    = "link"
	choiceChat    = "chat"
)

func pickChoice(question, option int) string { return fmt.Sprintf("pick.%d.%d", question, option) }

func doneChoice(question int) string { return fmt.Sprintf("done.%d.0", question) }

// Choice is one thing that a person may decide about a wait.
type Choice struct {
	Name string `json:"name"`
	// Ends is how the choice ends the wait. If it is empty, the choice does something else, such as pick an option.
	Ends WaitEnding `json:"ends,omitempty"`
}

// choices returns what may be decided. A wait that lists none has those that its kind had in the first release, so a
// later kind has no choice that it does not list itself.
func (w *Wait) choices() []Choice {
	if w.Choices != nil {
		return w.Choices
	}
	return w.format1Choices()
}

// format1Choices is part of the stored format: the first release logged its waits without their choices.
func (w *Wait) format1Choices() []Choice {
	switch w.Kind {
	case WaitApproval:
		choices := []Choice{{ChoiceApprove, Approved}, {ChoiceDeny, Denied}}
		approvesOwn := !w.NotSelf && !w.Actor.Impersonal && slices.Contains(w.Approvers, w.Actor.ID)
		if w.Always && approvesOwn {
			choices = append(choices, Choice{ChoiceAlways, Approved})
		}
		return choices
	case WaitQuestion:
		choices := []Choice{{Name: choiceChat}}
		for i, q := range w.Questions {
			for j := range q.Options {
				choices = append(choices, Choice{Name: pickChoice(i, j)})
			}
			if q.MultiSelect {
				choices = append(choices, Choice{Name: doneChoice(i)})
			}
		}
		return choices
	case WaitSignIn:
		return []Choice{{Name: ChoiceLink}}
	case WaitBackground, WaitChild, WaitPlan:
	}
	return nil
}

// offered returns the choice of that name, or nil if the wait does not have it, or has it no longer.
func (w *Wait) offered(name string) *Choice {
	if question, _, ok := optionOf(name); ok && question < len(w.Questions) && w.Questions[question].Answered {
		return nil
	}
	return find(w.choices(), func(c *Choice) bool { return c.Name == name })
}

// choose carries out a decision that is valid.
func (d *decision) choose(w *Wait, p *Pending) {
	choice := w.offered(p.Decision.Choice)
	switch {
	case choice.Ends != "":
		d.endWait(w.ID, Settlement{
			Ending: choice.Ends, By: p.From, Operator: p.Operator, Mail: p.ID, Text: p.Decision.Reason, Always: choice.Name == ChoiceAlways,
		})
	case w.Kind == WaitSignIn:
		d.sendLink(w)
	case w.Kind == WaitQuestion:
		d.pick(w, p)
	}
}
