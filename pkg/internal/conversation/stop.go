package conversation

import (
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

// Who stopped a turn, as its AbortReason has it.
const (
	stoppedByPerson   = "stopped"
	stoppedByOperator = "operator"
)

// stop ends the turn that it names, or else every turn that was asked for before it was sent. So a repeat of it
// cannot end a later turn.
func (d *decider) stop(it *intake.Item) {
	d.Emit(&intake.Routed{Mail: it.ID, Route: intake.RouteStop})
	stoppedSomething := d.Changes(func() {
		d.stopTurns(it, d.s.Turns)
		d.waits.Withdraw("it was stopped", func(w *wait.Wait) bool {
			askedBySchedule := w.Turn == 0
			return askedBySchedule && it.Target == "" && w.OpenedAt <= it.SentAt
		})
	})
	if !stoppedSomething && len(d.s.Inbox) == 0 && !d.s.Joined {
		d.TellSender(it.Mail, "Nothing is running in this thread. To stop something, say stop in its own thread.")
	}
}

// StopOwnWork implements [intake.Host].
func (d *decider) StopOwnWork(stop *intake.Item) {
	d.stopTurns(stop, machine.Without(d.s.Turns, func(t *Turn) bool { return t.Actor.ID != stop.From }))
}

// stopTurns stops those of some turns that a stop is meant for.
func (d *decider) stopTurns(stop *intake.Item, turns []*Turn) {
	reason := stoppedByPerson
	if stop.Operator {
		reason = stoppedByOperator
	}
	for _, t := range turns {
		meant := t.AskedAt <= stop.SentAt
		if stop.Target != "" {
			meant = t.Mail == stop.Target
		}
		switch {
		case !meant:
		case t.stoppable():
			d.stopTurn(t, reason)
		default: // A turn that has its answer is left to deliver it.
			d.withdrawWaits(t, "it was stopped")
		}
	}
}

func (d *decider) stopTurn(t *Turn, reason string) {
	d.end(t, &TurnEnded{Ending: Stopped, AbortReason: reason})
	d.say(t.ID, "Stopped.", resumeButton("Run again", t))
}

// onlyOwnWork reports whether a person has had a turn here, and nobody else has anything that a stop would end.
func (s *State) onlyOwnWork(person string) bool {
	hadTurn := slices.ContainsFunc(s.Turns, func(t *Turn) bool { return t.Actor.ID == person })
	othersWork := slices.ContainsFunc(s.Turns, func(t *Turn) bool { return t.Actor.ID != person && t.Phase != PhaseEnded })
	othersWait := s.Waits.FindOpen(func(w *wait.Wait) bool { return w.Actor.ID != person }) != nil
	othersAsk := slices.ContainsFunc(s.Inbox, func(it *intake.Item) bool { return it.From != person && it.Message != nil })
	return hadTurn && !othersWork && !othersWait && !othersAsk
}
