// This file passes the end of a wait on: to its turn, and to the other conversations that it concerns.

package conversation

import (
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/job"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/model"
)

// endWaitByMail takes a callback, a sign-in, a child's report, or the end of a wait that another conversation shows.
func (d *decider) endWaitByMail(m Mail) {
	request, sender := m.EndWait, wait.Sender{From: ID(m.From), Mail: m.ID}
	w := d.s.Waits.FindOpen(func(w *wait.Wait) bool { return request.Names(w, sender.From) })
	if w != nil {
		if d.waits.MayEnd(w, request, sender, d.s.audience()) {
			d.waits.EndFrom(sender.From, w.ID, request.End)
		} else {
			d.ignore(m, "the wait does not take that ending from that sender")
		}
		return
	}
	if t := d.s.current(); t != nil && request.IsCallback(sender) && t.awaitsCallback(request.Call) {
		d.Emit(&CalledBack{Turn: t.ID, Call: request.Call, Text: "The work has finished: " + request.Text})
		return
	}
	used := request.Turn != 0 && d.takeLateReport(sender.From, request)
	if !used {
		d.ignore(m, "nothing is waiting for it any more")
	}
}

// awaitsCallback reports whether a background call has started, and has neither returned nor called back.
func (t *Turn) awaitsCallback(call int) bool {
	return slices.ContainsFunc(t.openCalls(), func(c Call) bool {
		return c.ID == call && c.BackgroundMs > 0 && c.EarlyCallback == ""
	})
}

// WaitEnded implements [wait.Host]. The conversation that sent the ending needs no telling.
func (d *decider) WaitEnded(w *wait.Wait, from ID) {
	if w.For.ID != "" && w.For.ID != from {
		d.tellAsker(w.For, *w.End)
	}
	shownElsewhere := w.ForPeople() && d.ID.Relays()
	endedWhereShown := from != "" && from != w.For.ID
	if shownElsewhere && !endedWhereShown {
		d.sendToAudience(Mail{Kind: mail.KindEndWait, EndWait: &wait.EndRequest{For: w.ID, End: *w.End}})
	}
	switch w.Kind() {
	case wait.KindChild:
		d.childEnded(w)
	case wait.KindPlan:
		d.planEnded(w)
	case wait.KindApproval, wait.KindQuestion, wait.KindSignIn, wait.KindBackground: // They leave nothing running.
	}
	if d.s.Waits.IfOpen(w.InPlan) != nil {
		d.stageWaitEnded(w)
	}
}

// tellAsker ends the wait of another conversation that was put to people here.
func (d *decider) tellAsker(asker wait.Ref, end wait.End) {
	d.jobs.Send(asker.ID, Mail{Kind: mail.KindEndWait, EndWait: &wait.EndRequest{Wait: asker.Wait, End: end}})
}

func foldWaitEnded(ev *wait.Ended, s *State, stamp machine.Stamp) error {
	w, err := s.Waits.EndWait(ev, stamp.At)
	if err != nil {
		return err
	}
	if w.For.ID == "" { // Otherwise the conversation that opened it keeps the record.
		s.audit(job.Record{
			Turn: w.Turn, Kind: string(w.Kind()), Tool: w.Tool, Input: w.Input(),
			By: ev.By, Outcome: string(ev.Ending), Detail: ev.Text,
		}, w.Actor, stamp)
	}
	s.addUnconfirmed(ev.Unconfirmed...)

	t := s.Turn(w.Turn)
	if t == nil {
		return nil
	}
	t.UpdatedAt = stamp.At
	if w.Kind() == wait.KindChild {
		hasReported := ev.Ending == wait.Done || ev.Ending == wait.Broken // Any other child reports later.
		t.chargeChild(w.ChildID(), ev.Spend, hasReported)
	}
	if w.Kind() == wait.KindPlan {
		t.Stuck = nil
	}
	if w.OpenedByCall() {
		s.passToTurn(t, w)
	}
	return nil
}

// passToTurn readies the call that a wait has approved, or else tells the model what came of the wait.
func (s *State) passToTurn(t *Turn, w *wait.Wait) {
	end := w.End
	if approval := wait.As[wait.Approval](w); approval != nil && end.Ending == wait.Approved {
		t.Ready = append(t.Ready, Call{
			ID: w.Call, Call: model.Call{Name: w.Tool, Input: approval.Input},
			Wait: w.ID, Address: approval.Address, ApprovedBy: end.By, ByOperator: end.Operator,
		})
		return
	}
	if w.Traits().MustReport && end.Ending != wait.Withdrawn {
		s.mustReport(t, reportLine(w.Tool, w.Status(), end.Text))
	}
	s.mustReport(t, end.MustReport...)
	s.tellModel(t, w.Kind(), transcript.Message{
		Kind: transcript.WaitResult, Turn: t.ID, Wait: w.ID, Tool: w.Tool, Status: w.Status(),
		Parts: []model.Part{{Text: end.Text}},
	})
}

// tellModel gives a turn the result of a wait. The model is called once the turn's last wait of that kind has ended,
// so that it sees their results together.
func (s *State) tellModel(t *Turn, kind wait.Kind, result transcript.Message) {
	t.Unseen = append(t.Unseen, result)
	moreToCome := slices.ContainsFunc(s.Waits.AwaitedBy(t.ID), func(w *wait.Wait) bool { return w.Kind() == kind })
	if !moreToCome {
		t.NothingNew = false
	}
}

// mustReport keeps what people are told if the model says nothing. A child also passes it on to its parent.
func (s *State) mustReport(t *Turn, lines ...string) {
	if len(lines) == 0 {
		return
	}
	t.MustReport = append(t.MustReport, lines...)
	t.Newsworthy = true
	if s.Origin.Parent != "" {
		s.Origin.MustReport = append(s.Origin.MustReport, lines...)
	}
}
