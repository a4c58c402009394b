package conversation

import (
	"errors"
	"fmt"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/model"
)

// WaitEnded settles a wait. Only the first settlement is ever logged.
type WaitEnded struct {
	Wait int `json:"wait"`
	Settlement
}

func (ev *WaitEnded) apply(s *State, e *Entry) error {
	w := s.Wait(ev.Wait)
	if w == nil || w.End != nil {
		return errors.New("the wait is not open")
	}
	end := ev.Settlement
	end.At = e.At
	s.auditWait(w, &end)
	s.distrust(end.Unconfirmed...)
	was := *w
	*w = Wait{ID: w.ID, Kind: w.Kind, Turn: w.Turn, Tool: w.Tool, End: &Settlement{Ending: end.Ending, By: end.By, Mail: end.Mail, At: e.At}}
	if grant := (Grant{Tool: was.Tool, Requester: was.Actor.ID, Address: was.Address}); end.Always && !slices.Contains(s.Grants, grant) {
		s.Grants = append(s.Grants, grant)
	}
	if t := s.Turn(was.Turn); t != nil {
		if t.UpdatedAt = e.At; was.Kind == WaitChild { // One that was withdrawn or has expired reports later.
			t.repay(was.Child, end.Spend, end.Ending == Done || end.Ending == Broken)
		}
		if was.Kind == WaitPlan {
			t.Stuck = nil
		}
		if was.own() {
			s.hear(t, &was, &end)
		}
	}
	return nil
}

// hear passes a wait's outcome to its turn.
func (s *State) hear(t *Turn, w *Wait, end *Settlement) {
	if w.Kind == WaitApproval && end.Ending == Approved {
		t.Ready = append(t.Ready, Call{
			ID: w.Call, Call: model.Call{Name: w.Tool, Input: w.Input}, Wait: w.ID, Address: w.Address,
			ApprovedBy: end.By, ByOperator: end.Operator,
		})
		return
	}
	status := w.status(end)
	if end.Ending != Withdrawn && (w.Kind == WaitApproval || w.Kind == WaitBackground) {
		s.owe(t, owed(w.Tool, status, end.Text))
	}
	s.owe(t, end.Owed...)
	s.tell(t, w.Kind, outcome(t.ID, w.ID, w.Tool, status, model.Part{Text: end.Text}))
}

// tell gives a turn an outcome. The model is called once the last wait of a kind has ended, so that it sees them together.
func (s *State) tell(t *Turn, kind WaitKind, m Message) {
	t.Unshown = append(t.Unshown, m)
	if s.openWait(func(w *Wait) bool { return w.Turn == t.ID && w.own() && w.Kind == kind }) == nil {
		t.Parked = false
	}
}

func outcome(turn, wait int, tool, status string, parts ...model.Part) Message {
	return Message{Kind: Settled, Turn: turn, Wait: wait, Tool: tool, Status: status, Parts: parts}
}

// status is the runtime's own word on a wait, which nothing that a model or a tool wrote can change.
func (w *Wait) status(end *Settlement) string {
	switch {
	case w.Kind == WaitSignIn && signInStatus[end.Ending] != "":
		return signInStatus[end.Ending]
	case end.Ending == Denied:
		return "denied by " + decider(end.By) + ", and not run"
	case end.Ending == Expired && w.Kind == WaitBackground:
		return "timed out with no callback; the work may or may not have been done"
	case end.Ending == Expired && w.Kind == WaitApproval:
		return "expired: nobody decided in time, and it was not run"
	case end.Ending == Unshown:
		return "not put to anyone, because its card could not be posted; this is no denial"
	case end.Ending == Broken && end.Failure != nil:
		return "failed: " + string(end.Failure.Code)
	case end.Ending == Broken:
		return "stopped"
	}
	return string(end.Ending)
}

// owe records what the person is told if the model says nothing about an outcome.
func (s *State) owe(t *Turn, lines ...string) {
	t.Owed, t.Waited = append(t.Owed, lines...), t.Waited || len(lines) > 0
	if s.Origin.Parent != "" {
		s.Origin.Owed = append(s.Origin.Owed, lines...)
	}
}

func owed(tool, status, text string) string {
	line := fmt.Sprintf("`%s`: %s.", tool, status)
	if text != "" {
		line += "\n" + clip.End(text, 1000)
	}
	return line
}

// endWait settles an open wait, and sees to all that hangs on it.
func (d *decision) endWait(id int, end Settlement) { d.settleWait(id, end, "") }

// settleWait is endWait for a settlement that may have come from another conversation, which then needs no telling.
func (d *decision) settleWait(id int, end Settlement, from ID) {
	open := d.s.Wait(id)
	if open == nil || open.End != nil {
		return
	}
	w := open.clone()
	if w.Kind == WaitBackground && end.Ending != Done && w.CallDigest != "" {
		end.Unconfirmed = []string{w.CallDigest}
	}
	d.emit(&WaitEnded{Wait: id, Settlement: end})
	end.At, end.Mail = d.Now, ""
	w.End = &end
	d.redraw(&w)
	if w.For.ID != "" && w.For.ID != from {
		d.settleFor(w.For, end)
	}
	if w.ForPeople() && d.relays() && (from == "" || from == w.For.ID) && d.s.hasHome() {
		d.sendHome(Mail{Kind: MailSettle, Settle: &Settle{For: id, Settlement: end}})
	}
	d.childEnded(&w)
	d.planWaitEnded(&w)
}

// withdrawAll ends a turn's waits, newest first, so that a plan's stages end before it does.
func (d *decision) withdrawAll(t *Turn, why string) {
	for _, w := range slices.Backward(slices.Clone(d.s.Waits)) {
		if w.Turn == t.ID {
			d.endWait(w.ID, Settlement{Ending: Withdrawn, Text: why})
		}
	}
}

// withdraw is the agent's own change of mind. It reaches only what was asked for the same person.
func (d *decision) withdraw(t *Turn, id int) Result {
	w := d.s.openWait(func(w *Wait) bool { return w.ID == id && w.own() && w.Actor.ID == t.Actor.ID })
	if w == nil {
		return Result{IsError: true, Text: fmt.Sprintf("This requester has no open wait %d. It may have ended already.", id)}
	}
	owner := d.s.Turn(w.Turn)
	d.endWait(id, Settlement{Ending: Withdrawn, Text: "the requester no longer wants it"})
	unheard := slices.ContainsFunc(owner.Unshown, func(m Message) bool { return m.Kind == Settled && m.Status != string(Withdrawn) })
	if owner.Phase == PhaseWaiting && d.s.awaited(owner) == nil && len(owner.Ready)+len(owner.Owed) == 0 && !unheard {
		d.end(owner, &TurnEnded{Ending: Stopped, AbortReason: "withdrawn"})
	}
	return Result{Text: "Withdrawn."}
}

// expiry is when a wait gives up. One that another conversation shows is expired by that one first.
func (d *decision) expiry(w *Wait) Time {
	if w.ForPeople() && d.relays() {
		return w.Deadline.Add(relayGrace)
	}
	return w.Deadline
}

// expire ends the waits whose time is up, unless a decision that was made in time is still being looked into.
func (d *decision) expire() {
	for _, w := range slices.Clone(d.s.Waits) {
		deciding := slices.ContainsFunc(d.s.Inbox, func(p Pending) bool { return p.Kind == MailDecision && p.Decision.Wait == w.ID })
		if w.End != nil || deciding || !d.reached(d.expiry(&w)) {
			continue
		}
		end := Settlement{Ending: Expired}
		if w.ForPeople() && slices.ContainsFunc(w.Cards, func(c Card) bool { return !c.Posted }) {
			end.Ending = Unshown
		}
		d.endWait(w.ID, end)
	}
}
