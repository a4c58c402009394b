package conversation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/model"
)

// Phase is where a turn stands in the queue for the transcript. People see a [Lifecycle] instead.
type Phase string

// The phases.
const (
	PhaseQueued     Phase = "queued"
	PhaseRunning    Phase = "running"
	PhaseBlocked    Phase = "blocked"
	PhaseCompleting Phase = "completing"
	PhaseEnded      Phase = "ended"
)

// Ending is how a turn ended.
type Ending string

// The endings.
const (
	Answered      Ending = "answered"
	Silent        Ending = "silent"
	Stopped       Ending = "stopped"
	Failed        Ending = "failed"
	Undeliverable Ending = "undeliverable"
)

// keptTurns is how many ended turns stay in the state, so that their buttons still work.
const keptTurns = 10

// Turn is the work from one request to its ending.
type Turn struct {
	ID    int    `json:"id"`
	Actor Person `json:"actor"`
	// Requests holds the message that opened the turn, and those that steered it.
	Requests []Message `json:"requests,omitempty"`
	// Unshown holds messages that the model will see at the turn's next step.
	Unshown []Message `json:"unshown,omitempty"`
	Phase   Phase     `json:"phase"`
	Ending  Ending    `json:"ending,omitempty"`
	// AbortReason says why a stopped turn was stopped.
	AbortReason string   `json:"abortReason,omitempty"`
	Failure     *Failure `json:"failure,omitempty"`
	// FirstBlockedAt is when the present run of blocks began.
	FirstBlockedAt Time `json:"firstBlockedAt,omitempty"`
	// Rerun is set once a stopped turn has been run again.
	Rerun   bool    `json:"rerun,omitempty"`
	Attempt Attempt `json:"attempt,omitzero"`
	// Calls is the open tool round.
	Calls []Call `json:"calls,omitempty"`
	// Draft is an answer that a steer overtook before it was posted.
	Draft     string `json:"draft,omitempty"`
	Progress  string `json:"progress,omitempty"`
	HadOutput bool   `json:"hadOutput,omitempty"`
	Meter
	// AskedAt is the sender's time for the newest request. A stop that was sent earlier spares the turn.
	AskedAt   Time `json:"askedAt"`
	OpenedAt  Time `json:"openedAt"`
	UpdatedAt Time `json:"updatedAt"`
}

// Turn returns a turn by id, or nil.
func (s *State) Turn(id int) *Turn { return find(s.Turns, func(t *Turn) bool { return t.ID == id }) }

// change applies f to a turn that an event names.
func (s *State) change(id int, f func(*Turn)) error {
	t := s.Turn(id)
	if t == nil {
		return fmt.Errorf("no turn %d", id)
	}
	f(t)
	return nil
}

// current is the one turn that may take steps or post its answer, or nil.
func (s *State) current() *Turn {
	return find(s.Turns, func(t *Turn) bool { return t.Phase == PhaseRunning || t.Phase == PhaseCompleting })
}

// openTurn moves the turns in memory, so pointers to them do not survive it.
func (s *State) openTurn(actor Person, e *Entry) *Turn {
	excess := -keptTurns
	for _, t := range s.Turns {
		if t.Phase == PhaseEnded {
			excess++
		}
	}
	s.Turns = slices.DeleteFunc(s.Turns, func(t Turn) bool {
		if t.Phase != PhaseEnded {
			return false
		}
		excess--
		return excess >= 0
	})
	s.Last.Turn++
	s.Turns = append(s.Turns, Turn{ID: s.Last.Turn, Actor: actor, Phase: PhaseQueued, OpenedAt: e.At, UpdatedAt: e.At})
	return &s.Turns[len(s.Turns)-1]
}

func (t *Turn) ask(m Message) {
	m.Turn = t.ID
	t.AskedAt = max(t.AskedAt, m.SentAt)
	t.Requests = append(t.Requests, m)
	t.Unshown = append(t.Unshown, m)
}

func (t *Turn) steerable() bool { return t.Phase != PhaseCompleting && t.Phase != PhaseEnded }

// RequestText is everything that the actor asked for in this turn.
func (t *Turn) RequestText() string {
	texts := make([]string, len(t.Requests))
	for i, m := range t.Requests {
		texts[i] = model.Text(m.Parts)
	}
	return strings.Join(texts, "\n")
}

func (t *Turn) enter(p Phase, e *Entry) { t.Phase, t.UpdatedAt = p, e.At }

// TurnBegan gives the transcript to a queued turn.
type TurnBegan struct {
	Turn int `json:"turn"`
}

func (ev *TurnBegan) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) { t.enter(PhaseRunning, e) })
}

// TurnEnded ends a turn, whose calls are all closed by then.
type TurnEnded struct {
	Turn        int      `json:"turn"`
	Ending      Ending   `json:"ending"`
	AbortReason string   `json:"abortReason,omitempty"`
	Failure     *Failure `json:"failure,omitempty"`
}

func (ev *TurnEnded) apply(s *State, e *Entry) error {
	s.Crashes, s.ActiveAt = 0, e.At
	return s.change(ev.Turn, func(t *Turn) {
		t.enter(PhaseEnded, e)
		t.Ending, t.AbortReason, t.Failure = ev.Ending, ev.AbortReason, ev.Failure
		t.Attempt, t.Progress = Attempt{}, ""
		if !t.Resumable() {
			t.Unshown, t.Draft = nil, ""
		}
		if ev.Failure.poisons() {
			s.Transcript = slices.DeleteFunc(slices.Clone(s.Transcript), func(m Message) bool { return m.Turn == t.ID && m.Kind != Summary })
			s.Measured = Measure{}
		}
	})
}

// end closes what the turn has open, and tells later turns if its request was left unanswered.
func (d *decision) end(t *Turn, ev *TurnEnded) {
	d.closeCalls(t)
	ev.Turn = t.ID
	d.emit(ev)
	if ev.Failure.poisons() {
		d.emit(&Noted{Text: "The last request failed, and it and the work on it are not shown. Tools may have run for it."})
	} else if t.Steps > 0 && (ev.Ending == Stopped || ev.Ending == Failed) {
		d.emit(&Noted{Text: fmt.Sprintf("The work on the last request ended as %s, and no answer was posted. "+
			"Do not go on with it unless you are asked to.", ev.Ending)})
	}
}

// runTurns moves turns on until one has to wait for something.
func (d *decision) runTurns() {
	d.resumeOnTime()
	for {
		t := d.s.current()
		if t == nil {
			t = find(d.s.Turns, func(t *Turn) bool { return t.Phase == PhaseQueued })
			if t == nil || !d.mayStep() {
				return
			}
			d.emit(&TurnBegan{Turn: t.ID})
		}
		logged := len(d.plan.Events)
		d.advance(t)
		if len(d.plan.Events) == logged {
			return
		}
	}
}

func (d *decision) advance(t *Turn) {
	switch {
	case t.Phase == PhaseCompleting:
		d.complete(t)
	case len(t.Calls) > 0:
		d.runCalls(t)
	case t.Attempt.Answer != nil:
		d.answer(t)
	default:
		d.callModel(t)
	}
}
