package conversation

import "cmp"

// Stage is the one value that Slack's status, the API and the page all show.
type Stage string

// The stages.
const (
	Idle        Stage = "idle"
	Preparing   Stage = "preparing"
	Streaming   Stage = "streaming"
	Completing  Stage = "completing"
	Waiting     Stage = "waiting"
	Blocked     Stage = "blocked"
	Interrupted Stage = "interrupted"
	StageFailed Stage = "failed"
)

// Stages lists them all.
var Stages = []Stage{Idle, Preparing, Streaming, Completing, Waiting, Blocked, Interrupted, StageFailed}

// Lifecycle is a view of a turn. It follows from the log alone, and never from a clock.
type Lifecycle struct {
	Stage        Stage  `json:"stage"`
	HadAnyOutput bool   `json:"hadAnyOutput"`
	AbortReason  string `json:"abortReason,omitempty"`
	NextRetryAt  Time   `json:"nextRetryAt,omitempty"`
}

// Lifecycle returns the turn's lifecycle.
func (t *Turn) Lifecycle() Lifecycle {
	l := Lifecycle{HadAnyOutput: t.HadOutput, AbortReason: t.AbortReason, NextRetryAt: cmp.Or(t.Hold.RetryAt, t.Attempt.RetryAt, t.selfResumeAt())}
	switch {
	case t.Ending == Stopped:
		l.Stage = Interrupted
	case t.Ending == Failed || t.Ending == Undeliverable:
		l.Stage = StageFailed
	case t.Phase == PhaseEnded:
		l.Stage = Idle
	case t.Phase == PhaseBlocked, t.Stuck != nil && t.Phase == PhaseWaiting:
		l.Stage = Blocked
	case t.Phase == PhaseCompleting:
		l.Stage = Completing
	case t.Attempt.RetryAt != 0, t.Hold.Active(), t.Phase == PhaseWaiting:
		l.Stage = Waiting
	case t.HadOutput:
		l.Stage = Streaming
	default:
		l.Stage = Preparing
	}
	return l
}

// Foremost returns the turn that the conversation shows: the running one, or else the newest. It may be nil.
func (s *State) Foremost() *Turn {
	if t := s.current(); t != nil || len(s.Turns) == 0 {
		return t
	}
	return &s.Turns[len(s.Turns)-1]
}

// Lifecycle returns the conversation's lifecycle.
func (s *State) Lifecycle() Lifecycle {
	if t := s.Foremost(); t != nil {
		return t.Lifecycle()
	}
	return Lifecycle{Stage: Idle}
}

// Pressing returns the turn by which the conversation is listed, or nil. While none runs, a newer turn's answer hides
// neither unfinished work, nor work that has failed or was stopped since.
func (s *State) Pressing() *Turn {
	pressing := s.Foremost()
	if s.current() != nil {
		return pressing
	}
	for _, stage := range []Stage{Blocked, Waiting, Preparing, Streaming} {
		if t := find(s.Turns, func(t *Turn) bool { return t.Lifecycle().Stage == stage }); t != nil {
			return t
		}
	}
	for i := range s.Turns {
		if t := &s.Turns[i]; t.UpdatedAt > pressing.UpdatedAt && t.Lifecycle().Stage != Idle {
			pressing = t
		}
	}
	return pressing
}

// ListedStage is the stage of [State.Pressing].
func (s *State) ListedStage() Stage {
	if t := s.Pressing(); t != nil {
		return t.Lifecycle().Stage
	}
	return Idle
}
