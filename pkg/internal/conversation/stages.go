// This file carries out what package plan decides about a plan's stages.

package conversation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/plan"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

func foldStageMoved(ev *plan.StageMoved, s *State, _ machine.Stamp) error {
	w, before, err := s.Waits.MoveStage(ev)
	if err != nil {
		return err
	}
	return s.changeTurn(w.Turn, func(t *Turn) {
		t.Stuck = nil
		if before.Failure.Is(failure.SpendLimit) { // Only a person's Retry moves a failed stage.
			t.RenewBudget()
		}
	})
}

func foldPlanStuck(ev *plan.Stuck, s *State, _ machine.Stamp) error {
	return s.changeTurn(ev.Turn, func(t *Turn) { t.Stuck = &ev.Failure })
}

func (d *decider) moveStage(planID int, stage string, to plan.Progress) {
	d.Emit(&plan.StageMoved{Plan: planID, Stage: stage, Progress: to})
}

// runPlans starts each stage that can start, and ends a plan that has nothing left to do.
func (d *decider) runPlans() {
	for _, w := range d.s.Waits.OpenWaits() {
		if w.Kind() != wait.KindPlan {
			continue
		}
		for moved := true; moved; { // A stage that is skipped or blocked takes those after it along.
			moved = d.Changes(func() {
				for i := range w.Stages() {
					d.runStage(w, w.Stages()[i])
				}
			})
		}
		d.concludePlan(w)
	}
}

func (d *decider) runStage(w *wait.Wait, stage plan.Stage) {
	t := d.s.Turn(w.Turn)
	room := plan.Room{Running: d.s.Waits.RunningChildren(t.ID), FanOut: d.rules.Caps.FanOut}
	room.Share, room.SmallShare = d.budget(t).ChildShare()
	sub := &wait.Wait{
		Turn: t.ID, InPlan: w.ID, Stage: stage.ID, Tool: w.Tool, Actor: w.Actor, Agent: d.agentForStage(t, w),
	}

	action, progress := w.Stages().Next(stage, room)
	switch action {
	case plan.Leave:
	case plan.Move:
		d.moveStage(w.ID, stage.ID, progress)
	case plan.OpenGate:
		d.moveStage(w.ID, stage.ID, plan.Progress{State: plan.Gated})
		sub.Detail = &wait.Approval{Input: stage.Task}
		sub.Approvers = w.Approvers
		sub.NotSelf = w.NotSelf
		sub.Timeout = d.rules.GateTimeout
		d.openWait(sub)
	case plan.StartChild:
		sub.Detail = &wait.Child{ID: stage.Child, Task: w.Stages().Brief(stage), Share: room.Share}
		sub.Deadline = w.Deadline
		child := d.openWait(sub).ChildID()
		d.moveStage(w.ID, stage.ID, plan.Progress{State: plan.Running, Child: child})
	case plan.FailForBudget:
		d.failStage(sub, stage.Child, d.failureOf(t, d.budget(t).Failure()), nil)
	}
}

// stageWaitEnded moves a stage on when its gate or its child has ended.
func (d *decider) stageWaitEnded(w *wait.Wait) {
	end := w.End
	gateRefused := w.Kind() == wait.KindApproval && end.Ending != wait.NotShown
	switch {
	case end.Ending == wait.Approved:
		d.moveStage(w.InPlan, w.Stage, plan.Progress{State: plan.Cleared})
	case end.Ending == wait.Done:
		d.moveStage(w.InPlan, w.Stage, plan.Progress{State: plan.Done, Child: w.ChildID(), Result: end.Text})
		d.say(w.Turn, fmt.Sprintf("**Stage `%s` is done.**\n\n%s", w.Stage, end.Text))
	case end.Ending == wait.Withdrawn, gateRefused:
		d.moveStage(w.InPlan, w.Stage, plan.Progress{State: plan.Skipped, Result: string(end.Ending)})
	case end.Failure != nil:
		d.failStage(w, w.ChildID(), end.Failure, end.MustReport)
	default:
		lost := d.failureOf(d.s.Turn(w.Turn), Failure{Code: failure.StageLost, Limit: w.Status()})
		d.failStage(w, w.ChildID(), lost, end.MustReport)
	}
}

// failStage fails the stage that a wait is for. It also says what had come of the stage's approvals, since no model
// may be left to say so.
func (d *decider) failStage(w *wait.Wait, child ID, f *Failure, mustReport []string) {
	d.moveStage(w.InPlan, w.Stage, plan.Progress{State: plan.Failed, Child: child, Failure: f})
	if len(mustReport) > 0 {
		d.say(w.Turn, fmt.Sprintf("Stage `%s` got this far:\n\n%s", w.Stage, strings.Join(mustReport, "\n\n")))
	}
	d.sayWithRetry(d.s.Turn(w.Turn), fmt.Sprintf("Stage `%s` failed. %s", w.Stage, f.Words()), f)
}

// concludePlan ends a plan that is over, and otherwise keeps its card up to date.
func (d *decider) concludePlan(w *wait.Wait) {
	stages := w.Stages()
	worst := stages.Worst()
	switch {
	case stages.Active():
	case worst == nil:
		d.waits.End(w.ID, wait.End{Ending: wait.Done, Text: stages.Summary(maxReport)})
		return
	case !worst.Resumable():
		d.waits.End(w.ID, wait.End{Ending: wait.Broken, Failure: worst, Text: stages.Summary(maxReport)})
		return
	case d.s.Turn(w.Turn).Stuck == nil:
		d.Emit(&plan.Stuck{Turn: w.Turn, Failure: *worst})
	}
	if len(w.Cards) == 0 {
		d.waits.Show(w)
	}
	d.waits.Redraw(w)
}

// planEnded stops all that a plan has started.
func (d *decider) planEnded(w *wait.Wait) {
	d.waits.Withdraw("the plan has ended", func(sub *wait.Wait) bool { return sub.InPlan == w.ID })
	for _, stage := range w.Stages() {
		if stage.HasBlockedChild() {
			d.jobs.Send(stage.Child, Mail{Kind: mail.KindStop})
		}
	}
}

func (s *State) hasResumableStage(t *Turn) bool {
	return slices.ContainsFunc(s.Waits.AwaitedBy(t.ID), func(w *wait.Wait) bool {
		return slices.ContainsFunc(w.Stages(), plan.Stage.Resumable)
	})
}

// resumeStages runs a turn's failed stages again, each from where its child stopped.
func (d *decider) resumeStages(t *Turn) {
	for _, w := range d.s.Waits.AwaitedBy(t.ID) {
		for _, stage := range w.Stages() {
			if stage.Resumable() {
				d.moveStage(w.ID, stage.ID, plan.Progress{State: plan.Cleared, Child: stage.Child})
			}
		}
	}
}
