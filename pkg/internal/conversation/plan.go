package conversation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// StageMoved changes where a stage stands.
type StageMoved struct {
	Plan  int    `json:"plan"`
	Stage string `json:"stage"`
	Standing
}

func (ev *StageMoved) apply(s *State, _ *Entry) error {
	w := s.Wait(ev.Plan)
	if w == nil || w.stage(ev.Stage) == nil {
		return errors.New("no such stage")
	}
	st := w.stage(ev.Stage)
	goesOn := st.Failure != nil && st.Failure.Code == CodeSpendLimit // Only a person's Retry moves a failed stage.
	st.Standing = ev.Standing
	return s.change(w.Turn, func(t *Turn) {
		if t.Stuck = nil; goesOn {
			t.Allowed = t.Spend
		}
	})
}

func (d *decision) move(plan int, stage string, to Standing) {
	d.emit(&StageMoved{Plan: plan, Stage: stage, Standing: to})
}

// runPlans starts each stage that can start, and ends a plan that has nothing left to do.
func (d *decision) runPlans() {
	for _, w := range slices.Clone(d.s.Waits) {
		if w.Kind != WaitPlan || w.End != nil {
			continue
		}
		for moved := true; moved; {
			logged := len(d.plan.Events)
			for i := range w.Stages {
				d.runStage(w.ID, i)
			}
			moved = len(d.plan.Events) > logged
		}
		d.concludePlan(d.s.Wait(w.ID))
	}
}

func (d *decision) runStage(plan, i int) {
	w := d.s.Wait(plan)
	st := w.Stages[i]
	if st.State != "" && st.State != PlanPending && st.State != PlanBlocked && st.State != PlanCleared {
		return
	}
	want, ready := w.outlook(&st)
	t := d.s.Turn(w.Turn)
	running := d.s.children(t)
	share, slight := d.share(t)
	sub := Wait{Turn: w.Turn, Plan: plan, Stage: st.ID, Tool: w.Tool, Actor: w.Actor, Agent: d.presentName(w.Agent)}
	switch {
	case !ready && want != st.Standing:
		d.move(plan, st.ID, want)
	case !ready:
	case st.Gate && st.State != PlanCleared:
		sub.Kind, sub.Input, sub.Approvers, sub.NotSelf, sub.Timeout = WaitApproval, st.Task, w.Approvers, w.NotSelf, d.Rules.GateTimeout
		d.move(plan, st.ID, Standing{State: PlanGated})
		d.open(sub)
	case share.empty() && running == 0:
		d.failStage(plan, st.ID, st.Child, d.label(t, d.overBudget(t)), nil)
	case running == 0, running < d.Rules.Caps.FanOut && !share.empty() && !slight:
		sub.Kind, sub.Task, sub.Share, sub.Child, sub.Deadline = WaitChild, w.brief(&st), share, st.Child, w.Deadline
		d.move(plan, st.ID, Standing{State: PlanRunning, Child: d.s.Wait(d.open(sub)).Child})
	case st.State == "" || st.State == PlanBlocked:
		d.move(plan, st.ID, Standing{State: PlanPending})
	}
}

// planWaitEnded moves a stage on when its gate or its child has ended, and stops the children of a plan that has.
func (d *decision) planWaitEnded(w *Wait) {
	if w.Kind == WaitPlan {
		for _, sub := range slices.Clone(d.s.Waits) {
			if sub.Plan == w.ID {
				d.endWait(sub.ID, Settlement{Ending: Withdrawn, Text: "the plan has ended"})
			}
		}
		for _, st := range w.Stages {
			blocked := st.Failure != nil && st.Failure.Class().Disposition == ActiveBlocked
			if st.Child != "" && (blocked || st.State == PlanCleared) { // A resumed stage's child is blocked until it has a place.
				d.send(st.Child, Mail{Kind: MailStop})
			}
		}
	}
	if plan := d.s.Wait(w.Plan); plan == nil || plan.End != nil {
		return
	}
	switch end := w.End; {
	case end.Ending == Approved:
		d.move(w.Plan, w.Stage, Standing{State: PlanCleared})
	case end.Ending == Done:
		d.move(w.Plan, w.Stage, Standing{State: PlanDone, Child: w.Child, Result: end.Text})
		d.say(Post{Kind: PostNotice, Turn: w.Turn, Text: fmt.Sprintf("**Stage `%s` is done.**\n\n%s", w.Stage, end.Text)})
	case end.Ending == Withdrawn, w.Kind == WaitApproval && end.Ending != Unshown:
		d.move(w.Plan, w.Stage, Standing{State: PlanSkipped, Result: string(end.Ending)})
	case end.Failure != nil:
		d.failStage(w.Plan, w.Stage, w.Child, end.Failure, end.Owed)
	default:
		d.failStage(w.Plan, w.Stage, w.Child, d.label(d.s.Turn(w.Turn), Failure{Code: CodeStageLost, Limit: w.status(end)}), end.Owed)
	}
}

// failStage also says what had come of the stage's approvals, since no model may be left to.
func (d *decision) failStage(plan int, stage string, child ID, failure *Failure, owed []string) {
	t := d.s.Turn(d.s.Wait(plan).Turn)
	d.move(plan, stage, Standing{State: PlanBroken, Child: child, Failure: failure})
	if len(owed) > 0 {
		d.say(Post{Kind: PostNotice, Turn: t.ID, Text: fmt.Sprintf("Stage `%s` got this far:\n\n%s", stage, strings.Join(owed, "\n\n"))})
	}
	notice := Post{Kind: PostNotice, Turn: t.ID, Text: fmt.Sprintf("Stage `%s` failed. %s", stage, failure.Words())}
	if failure.Class().Disposition != TerminalKilled {
		notice.Buttons = []Button{resumeButton("Retry", t)}
	}
	d.say(notice)
}

// Worst returns the failure that decides a plan's fate: killed outranks failed, which outranks blocked. It may be nil.
func (w *Wait) Worst() (worst *Failure) {
	for _, st := range w.Stages {
		if st.Failure != nil && (worst == nil || st.Failure.severity() > worst.severity()) {
			worst = st.Failure
		}
	}
	return worst
}

// PlanStuck says that a turn's plan can go no further until it is resumed.
type PlanStuck struct {
	Turn    int     `json:"turn"`
	Failure Failure `json:"failure"`
}

func (ev *PlanStuck) apply(s *State, _ *Entry) error {
	return s.change(ev.Turn, func(t *Turn) { t.Stuck = &ev.Failure })
}

func (d *decision) concludePlan(w *Wait) {
	active := slices.ContainsFunc(w.Stages, func(st PlanStage) bool {
		return !slices.Contains([]PlanState{PlanDone, PlanSkipped, PlanBroken, PlanBlocked}, st.State)
	})
	switch worst := w.Worst(); {
	case active:
	case worst == nil:
		d.endWait(w.ID, Settlement{Ending: Done, Text: w.account()})
		return
	case worst.Class().Disposition == TerminalKilled:
		d.endWait(w.ID, Settlement{Ending: Broken, Failure: worst, Text: w.account()})
		return
	case d.s.Turn(w.Turn).Stuck == nil:
		d.emit(&PlanStuck{Turn: w.Turn, Failure: *worst})
	}
	if len(w.Cards) == 0 {
		d.showCards(w)
	}
	d.redraw(d.s.Wait(w.ID))
}

// resumePlans runs a turn's failed stages again, each from where its child stopped. It reports whether there were any.
func (d *decision) resumePlans(t *Turn) (resumed bool) {
	for _, w := range slices.Clone(d.s.Waits) {
		for _, st := range slices.Clone(w.Stages) {
			if w.Turn == t.ID && st.State == PlanBroken && st.Failure.Class().Disposition != TerminalKilled {
				d.move(w.ID, st.ID, Standing{State: PlanCleared, Child: st.Child})
				resumed = true
			}
		}
	}
	return resumed
}
