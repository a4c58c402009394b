package ops

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
)

// keepTurns copies the turns before an event that may drop old ones from the state. A nil event always copies them.
func (b *timelineBuilder) keepTurns(s *conversation.State, ev conversation.Event) {
	switch ev.(type) {
	case nil, *intake.Routed, *conversation.MailTaken, *conversation.TurnRerun, *schedule.RunPrepared, *conversation.Checkpoint:
	default:
		return
	}
	for _, from := range s.Turns {
		turn := Turn{
			ID: from.ID, Actor: from.Actor.ID, Name: from.Actor.Name, Request: brief(from.RequestText()),
			Stage: string(from.Lifecycle().Activity), Ending: string(from.Ending),
			Why: turnWhy(s, from), Failure: failure(cmp.Or(from.Failure, from.Stuck)),
			Start: moment(from.OpenedAt), Steps: from.Steps, Cost: cost(from.Spend),
		}
		if from.Phase == conversation.PhaseEnded {
			turn.End = moment(from.UpdatedAt)
		}
		b.turns[turn.ID] = turn
	}
}

// finishTurns lists the turns. Only those that the last state still has can be resumed.
func (b *timelineBuilder) finishTurns(s *conversation.State) {
	b.keepTurns(s, nil)
	for _, id := range slices.Sorted(maps.Keys(b.turns)) {
		turn := b.turns[id]
		if kept := s.Turn(id); kept != nil && b.Unreadable == "" {
			turn.Resumable = resumable(conversation.ID(b.ID), kept)
		}
		b.Turns = append(b.Turns, turn)
	}
	if turn := s.ListedTurn(); turn != nil {
		b.Turn, b.Failure = turn.ID, b.turns[turn.ID].Failure
	}
}

// resumable reports whether an operator can start a turn again, and somebody would hear what came of it.
func resumable(id conversation.ID, t *conversation.Turn) bool {
	if t.Ending == conversation.Stopped {
		return !t.Rerun && id.IsThread()
	}
	return t.Halted() && id.Kind() != ident.KindChild
}
