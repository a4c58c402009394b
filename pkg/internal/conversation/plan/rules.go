package plan

import (
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/spend"
)

// Room is what the turn can spare for one more child.
type Room struct {
	// Running counts the turn's children, and FanOut is how many it may have at once.
	Running, FanOut int
	Share           spend.Share
	// SmallShare is set if the share would be much larger once another child has ended.
	SmallShare bool
}

// Action is what to do about a stage.
type Action int

// The actions.
const (
	Leave Action = iota
	// Move logs new progress, and does nothing else.
	Move
	OpenGate
	StartChild
	// FailForBudget is for a stage that has no share, while no child is running that could give one back.
	FailForBudget
)

// Next says what to do about a stage now. The progress is set for [Move].
func (all Stages) Next(stage Stage, room Room) (Action, Progress) {
	if !slices.Contains([]State{"", Pending, Blocked, Cleared}, stage.State) {
		return Leave, Progress{}
	}
	held, ready := all.heldAt(stage)
	hasRoom := room.Running < room.FanOut && !room.Share.Empty() && !room.SmallShare
	switch {
	case !ready && held != stage.Progress:
		return Move, held
	case !ready:
		return Leave, Progress{}
	case stage.Gate && stage.State != Cleared:
		return OpenGate, Progress{}
	case room.Running == 0 && room.Share.Empty():
		return FailForBudget, Progress{}
	case room.Running == 0, hasRoom:
		return StartChild, Progress{}
	case stage.State == "" || stage.State == Blocked:
		return Move, Progress{State: Pending}
	}
	return Leave, Progress{}
}

// heldAt returns where the stages before a stage keep it, or reports that they are all done.
func (all Stages) heldAt(stage Stage) (held Progress, ready bool) {
	held = Progress{State: Pending}
	ready = true
	for _, id := range stage.After {
		before := all[all.index(id)]
		if before.State != Done {
			ready = false
		}
		switch {
		case before.State == Skipped:
			return Progress{State: Skipped}, false
		case held.State == Blocked: // The first failure is the one that is named.
		case before.State == Failed:
			held = Progress{State: Blocked, BlockedBy: id}
		case before.State == Blocked:
			held = Progress{State: Blocked, BlockedBy: before.BlockedBy}
		}
	}
	return held, ready
}

// Active reports whether any stage may still move by itself.
func (all Stages) Active() bool {
	return slices.ContainsFunc(all, func(stage Stage) bool {
		return !slices.Contains([]State{Done, Skipped, Failed, Blocked}, stage.State)
	})
}

// Worst returns the most severe failure among the stages, which decides the plan's fate. It may be nil.
func (all Stages) Worst() *failure.Failure {
	var worst *failure.Failure
	for _, stage := range all {
		if stage.Failure != nil && (worst == nil || stage.Failure.Severity() > worst.Severity()) {
			worst = stage.Failure
		}
	}
	return worst
}

// Resumable reports whether the stage has failed, and can go on from where its child stopped.
func (stage Stage) Resumable() bool { return stage.State == Failed && stage.Failure.Resumable() }

// HasBlockedChild reports whether the stage's child waits to be resumed. A cleared stage's child waits for room.
func (stage Stage) HasBlockedChild() bool {
	return stage.Child != "" && (stage.Failure.Blocks() || stage.State == Cleared)
}
