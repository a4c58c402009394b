package conversation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// literalLimit is the most arguments in one post, in bytes.
const literalLimit = 9000

// Decision is a click on a card, or its like from the API or an operator.
type Decision struct {
	Wait   int    `json:"wait"`
	Choice string `json:"choice"`
	Reason string `json:"reason,omitempty"`
}

// approvalCards has as many posts as the arguments need. The last has the buttons.
func (w *Wait) approvalCards() (cards []Post) {
	for rest := visible(w.Input); rest != "" || len(cards) == 0; {
		head := clip.Prefix(rest, literalLimit)
		cards, rest = append(cards, Post{Literal: head}), rest[len(head):]
	}
	what := fmt.Sprintf("to run `%s`", w.Tool)
	if w.Stage != "" {
		what = fmt.Sprintf("to start the stage `%s`", w.Stage)
	}
	for i := range cards {
		cards[i].Text = fmt.Sprintf("%s asks %s, with:", upper(w.Actor.mention()), what)
		if len(cards) > 1 {
			cards[i].Text += fmt.Sprintf(" (part %d of %d)", i+1, len(cards))
		}
	}
	last := &cards[len(cards)-1]
	if w.End != nil {
		last.Footer = w.verdict("")
		return cards
	}
	who := mentions(slices.DeleteFunc(slices.Clone(w.Approvers), func(id string) bool { return w.NotSelf && id == w.Actor.ID }))
	last.Footer = fmt.Sprintf("For %s to decide, by %s.", strings.Join(who, " or "), slackDate(w.Deadline))
	if w.Repeat {
		last.Footer = "The same call has been made before, and its outcome is unknown. Check that first. " + last.Footer
	}
	last.Buttons = []Button{w.button("Approve", ChoiceApprove), w.button("Deny", ChoiceDeny)}
	if w.offered(ChoiceAlways) != nil {
		last.Buttons = append(last.Buttons, w.button("Always allow", ChoiceAlways))
	}
	return cards
}

func upper(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// Reasons why a decision changed nothing, which the API tells apart.
const (
	ReasonDecided    = "it was already decided"
	ReasonNotAllowed = "the sender may not decide it"
)

// deciders lists who decided the newest waits. They have taken part in the thread, though they may not have spoken.
func (s *State) deciders() (ids []string) {
	for _, w := range s.Waits {
		if w.End != nil && w.End.By != "" {
			ids = append(ids, w.End.By)
		}
	}
	return ids
}

// decide applies the first valid decision. Any other is explained to its sender alone, and uses nothing up.
func (d *decision) decide(p *Pending) {
	w := d.s.Wait(p.Decision.Wait)
	if w != nil && w.End == nil && p.SentAt > w.Deadline {
		d.endWait(w.ID, Settlement{Ending: Expired})
		w = d.s.Wait(p.Decision.Wait)
	}
	reason, words := ReasonDecided, "This is no longer waiting for a decision. Your click changed nothing."
	switch {
	case w == nil:
	case w.End != nil && w.End.By != "":
		words = fmt.Sprintf("This was already %s by %s. Your click changed nothing.", w.End.Ending, decider(w.End.By))
	case w.End != nil:
		words = fmt.Sprintf("This has ended as %s. Your click changed nothing.", w.End.Ending)
	default:
		if reason, words = ReasonNotAllowed, w.objection(p); words == "" {
			d.emit(&Routed{Mail: p.ID, Route: RouteWait, Turn: w.Turn})
			d.choose(w, p)
			return
		}
	}
	d.emit(&Routed{Mail: p.ID, Route: RouteSkip, Reason: reason})
	d.whisper(p.Mail, words)
}

// objection says why a decision on an open wait is not valid, or returns "".
func (w *Wait) objection(p *Pending) string {
	choice := p.Decision.Choice
	groups, present := p.reading().Groups, p.reading().Approvers
	deniesOwn := choice == ChoiceDeny && p.From == w.Actor.ID
	switch {
	case w.offered(choice) == nil:
		return "That is not one of the choices here."
	case w.Kind == WaitSignIn && p.From != w.Actor.ID:
		return "Only the person who asked can connect their account."
	case w.Kind == WaitSignIn, p.Operator && choice != ChoiceAlways:
	case !listed(w.Approvers, p.From, groups):
		return "You are not one of those who may decide this. Your click changed nothing."
	case w.NotSelf && p.From == w.Actor.ID && choice != ChoiceDeny:
		return "You cannot approve your own request. One of the other approvers has to."
	case !deniesOwn && !present.allow(p.From, groups, w.Actor.ID):
		return "The approvers have changed since this was asked, and you may no longer decide it. Your click changed nothing."
	case choice == ChoiceAlways && p.From != w.Actor.ID:
		return "Only the person who asked can allow this for good. You can still approve it once."
	}
	return ""
}

// CallsReadied opens a round of the calls that were approved.
type CallsReadied struct {
	Turn int `json:"turn"`
}

func (ev *CallsReadied) apply(s *State, _ *Entry) error {
	return s.change(ev.Turn, func(t *Turn) { t.Calls, t.Ready = slices.Clone(t.Ready), nil })
}

// readyCalls needs a fresh look-up of the requester, who may have been barred while the card waited.
func (d *decision) readyCalls(t *Turn) {
	if !d.mayStep() {
		return
	}
	if _, ok := d.authorized(t, toRunApproved); !ok {
		return
	}
	d.emit(&CallsReadied{Turn: t.ID})
	used := d.clearance(t.Actor)
	used.Fresh = false // The next approval needs a look-up of its own.
	d.keepClearance(used)
}

// heardResults passes on the results of approved calls. Their own round was closed long ago, so they come as outcomes.
func (s *State) heardResults(t *Turn) {
	for _, c := range t.Calls {
		if c.Result.Wait != 0 {
			continue
		}
		status := "approved by " + decider(c.ApprovedBy) + ", and run"
		if c.Result.IsError {
			status = "approved by " + decider(c.ApprovedBy) + ", but it gave an error or no result"
		}
		s.owe(t, owed(c.Call.Name, status, c.Result.Text))
		s.tell(t, WaitApproval, outcome(t.ID, c.Wait, c.Call.Name, status, c.Result.parts()...))
	}
}
