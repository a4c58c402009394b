package conversation

import (
	"cmp"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/spend"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// Origin is where a child came from, and what it has yet to tell its parent.
type Origin struct {
	Parent ID `json:"parent"`
	// Turn is the parent's turn, and Share the child's part of its budget.
	Turn int `json:"turn,omitempty"`
	spend.Share
	FanOut int `json:"fanOut,omitempty"`
	// Reported is the spend that the parent has been told of.
	Reported Spend `json:"reported,omitzero"`
	// MustReport is what has come of approvals and background tools since the last report.
	MustReport []string `json:"owed,omitempty"`
}

// caps are the agent's, within a child's share.
func (d *decider) caps() spend.Caps {
	caps := d.rules.Caps
	if origin := d.s.Origin; origin.Parent != "" {
		caps.Dollars = min(caps.Dollars, origin.Dollars)
		caps.Tokens = min(caps.Tokens, origin.Tokens)
		caps.FanOut = min(caps.FanOut, cmp.Or(origin.FanOut, caps.FanOut))
	}
	return caps
}

func (d *decider) budget(t *Turn) spend.Budget { return t.Budget(d.caps(), t.Reserved) }

// The parent's side.

func (s *State) waitForChild(child ID) *wait.Wait {
	return s.Waits.FindOpen(func(w *wait.Wait) bool { return w.ChildID() == child })
}

// startChild sends a child its task or, if it has had that before, tells it to go on with a new share.
func (d *decider) startChild(w *wait.Wait, resume bool) {
	child := wait.As[wait.Child](w)
	if resume {
		d.jobs.Send(child.ID, Mail{Kind: mail.KindResume, From: w.Actor.ID, Share: &child.Share, Parent: d.ID})
		return
	}
	t := d.s.Turn(w.Turn)
	actor := t.Actor
	actor.Ancestors = append(slices.Clip(actor.Ancestors), d.presentName(d.s.agentOf(t)))
	d.jobs.Send(child.ID, Mail{Kind: mail.KindTask, Agent: w.Agent, Task: &mail.Task{
		Text: child.Task, Actor: actor, Turn: t.ID, Share: child.Share, FanOut: d.caps().FanOut,
		Unconfirmed: slices.Clone(d.s.Unconfirmed),
	}})
}

// childEnded runs when the wait for a child has ended. It stops the child if that is still running or blocked, since
// nobody would get its answer. A blocked stage of a plan is left, because the plan can resume it.
func (d *decider) childEnded(w *wait.Wait) {
	end, inPlan := w.End, w.InPlan != 0
	if end.Failure.Is(failure.AgentRemoved) && !inPlan { // A plan says so for its own stages.
		d.announce(w.Turn, "A sub-agent was stopped. "+end.Failure.Words())
	}
	stillRunning := end.Ending == wait.Withdrawn || end.Ending == wait.Expired
	if stillRunning || end.Failure.Blocks() && !inPlan {
		d.jobs.Send(w.ChildID(), Mail{Kind: mail.KindStop})
	}
}

// warnChildren tells the running children of calls whose outcome has become unknown since known was the list of them,
// so that no child makes the same call unasked.
func (d *decider) warnChildren(known []string) {
	digests := machine.Without(d.s.Unconfirmed, func(digest string) bool { return slices.Contains(known, digest) })
	if len(digests) == 0 {
		return
	}
	for _, w := range d.s.Waits.OpenWaits() {
		if w.Kind() == wait.KindChild {
			d.jobs.Send(w.ChildID(), Mail{Kind: mail.KindWarning, Unconfirmed: digests})
		}
	}
}

// takeLateReport takes the report of a child that was withdrawn or has expired. It reports whether that was of any use.
func (d *decider) takeLateReport(child ID, report *wait.EndRequest) (used bool) {
	for _, line := range report.MustReport {
		d.announce(report.Turn, "A sub-agent was stopped after this: "+line)
	}
	t := d.s.Turn(report.Turn)
	changesBudget := t != nil && (report.Spend != Spend{} || t.Reserved.Has(child))
	if !changesBudget {
		return len(report.MustReport) > 0
	}
	d.Emit(&spend.ChildSpent{
		Turn: t.ID, Child: child, Spend: report.Spend, Stopped: report.Ending != "", Unconfirmed: report.Unconfirmed,
	})
	hasReportedItself := d.ID.Kind() == ident.KindChild && (t.ended() || t.blocked())
	if hasReportedItself && t.Spend != d.s.Origin.Reported {
		d.tellParent(t, wait.End{})
	}
	return true
}

func foldChildSpent(ev *spend.ChildSpent, s *State, _ machine.Stamp) error {
	s.addUnconfirmed(ev.Unconfirmed...)
	return s.changeTurn(ev.Turn, func(t *Turn) { t.chargeChild(ev.Child, ev.Spend, ev.Stopped) })
}

// chargeChild adds a child's spend to the turn's, and frees its share if it has stopped spending.
func (t *Turn) chargeChild(child ID, used Spend, stopped bool) {
	t.Charge(used)
	if stopped {
		t.Reserved.Release(child)
	}
}

// The child's side.

// openTask opens a child's one turn.
func (s *State) openTask(m Mail, stamp machine.Stamp) {
	task := m.Task
	s.Origin = Origin{Parent: ID(m.From), Turn: task.Turn, Share: task.Share, FanOut: task.FanOut}
	s.addUnconfirmed(task.Unconfirmed...)
	s.openTurn(task.Actor, stamp).askText(childNote, task.Text, m.ID, m.SentAt)
}

// renewShare gives a resumed stage its new share, if it was sent one, in place of what it had left.
func (s *State) renewShare(share *spend.Share) {
	if t := s.newestTurn(); share != nil && t != nil && s.Origin.Parent != "" {
		s.Origin.Share = *share
		t.RenewBudget()
	}
}

// tellForgotten answers a parent that resumes a child which has been forgotten, so that the parent does not wait for it.
func (d *decider) tellForgotten(parent ID) {
	lost := d.failureOf(&Turn{}, Failure{Code: failure.StageLost, Limit: "forgotten on request"})
	end := wait.End{Ending: wait.Broken, Failure: lost, Text: lost.Words()}
	d.jobs.Send(parent, Mail{Kind: mail.KindEndWait, EndWait: &wait.EndRequest{End: end}})
}

// Reported records that a child has told its parent how it stands.
type Reported struct {
	Spend Spend `json:"spend,omitzero"`
}

func (ev *Reported) apply(s *State, _ machine.Stamp) error {
	s.Origin.Reported = ev.Spend
	s.Origin.MustReport = nil
	return nil
}

// reportToParent says that the turn has ended or is blocked. The ending is the runtime's, whatever the model wrote.
func (d *decider) reportToParent(t *Turn) {
	end := wait.End{Ending: wait.Broken, Failure: t.Failure, Text: clip.End(t.Reply, maxReport)}
	switch {
	case t.Ending == Answered, t.Ending == Silent:
		end.Ending = wait.Done
	case t.Failure != nil:
		end.Text = t.Failure.Words()
	}
	d.tellParent(t, end)
}

// tellParent sends a report, with what has been spent and what has come of approvals since the last one.
func (d *decider) tellParent(t *Turn, end wait.End) {
	origin := d.s.Origin
	end.Spend = t.Spend.Sub(origin.Reported)
	end.MustReport = origin.MustReport
	end.Unconfirmed = slices.Clone(d.s.Unconfirmed)
	d.Emit(&Reported{Spend: t.Spend})
	d.jobs.Send(origin.Parent, Mail{Kind: mail.KindEndWait, EndWait: &wait.EndRequest{Turn: origin.Turn, End: end}})
}
