package conversation

import (
	"fmt"
	"maps"
	"time"
)

// Input is everything, besides the state, that a decision depends on.
type Input struct {
	ID    ID
	Epoch int64
	Now   Time
	Rules Rules
	// Mail is the mailbox as last read.
	Mail []Mail
	// Outcomes are the results of effects since the last decision.
	Outcomes []Outcome
	// Verdicts is the last plan's, or nil at the start of a slice.
	Verdicts map[int]Verdict
	// Closing forbids new steps, as the slice is near its end. Closed forbids every new effect.
	Closing, Closed bool
}

// Plan is a decision. Log Events as one entry, and only then perform Effects.
type Plan struct {
	Events  []Event
	Effects []Effect
	// Due is when to decide again if nothing else happens first, or zero for never.
	Due Time
	// Verdicts holds the present tool policy's view of open calls, by call id. It lasts for one slice.
	Verdicts map[int]Verdict
}

// Effect is something for the worker to do. Its outcome comes back in a later [Input].
type Effect interface {
	// Key identifies the effect. A worker runs one effect for each key, and cancels it once the state no
	// longer [State.Wants] it.
	Key() Key
}

// Key is the id of an effect's logged start, or one of the constants below.
type Key int

// These effects are harmless to repeat, so their start is not logged.
const (
	keyVet Key = -1 - iota
	keySweep
	keyErase
)

// Outcome is what came of an effect.
type Outcome interface {
	settle(d *decision)
}

// Wants reports whether anything still waits for an effect's outcome.
func (s *State) Wants(k Key) bool {
	if k < 0 {
		return true
	}
	t, _ := s.step(k)
	return t != nil || s.posting(k) != nil
}

// pauseRecheck is the safety net for a wake that is lost when an agent is unpaused.
const pauseRecheck = 10 * time.Minute

// decision folds each event into a copy of the state as it is emitted, so later choices see earlier ones.
type decision struct {
	Input
	s    *State
	plan Plan
}

// Next decides what happens next. It changes neither argument.
func Next(s *State, in Input) Plan {
	d := &decision{Input: in, s: s.clone(), plan: Plan{Verdicts: maps.Clone(in.Verdicts)}}
	for _, o := range in.Outcomes {
		o.settle(d)
	}
	if d.erase() {
		return d.plan
	}
	d.giveUpIfCrashing()
	d.takeMail()
	d.route()
	d.runTurns()
	d.post()
	d.sweep()
	d.retain()
	return d.plan
}

func (d *decision) emit(ev Event) {
	if err := ev.apply(d.s, &Entry{Epoch: d.Epoch, At: d.Now}); err != nil {
		panic(fmt.Sprintf("conversation: decided on an impossible %s: %v", Name(ev), err))
	}
	d.plan.Events = append(d.plan.Events, ev)
}

func (d *decision) perform(e Effect) { d.plan.Effects = append(d.plan.Effects, e) }

// reached reports whether a time has come, and otherwise asks to decide again then.
func (d *decision) reached(t Time) bool {
	if t <= d.Now {
		return true
	}
	d.dueBy(t)
	return false
}

func (d *decision) dueBy(t Time) {
	if d.plan.Due == 0 || t < d.plan.Due {
		d.plan.Due = t
	}
}

// mayAct reports whether an effect may start, and otherwise leaves it to the next slice.
func (d *decision) mayAct() bool {
	if d.Closed {
		d.dueBy(d.Now)
	}
	return !d.Closed
}

// mayStep is mayAct for a model or tool call.
func (d *decision) mayStep() bool {
	switch {
	case d.Rules.Paused:
		d.dueBy(d.Now.Add(pauseRecheck))
	case d.Closing || d.Closed:
		d.dueBy(d.Now)
	default:
		return true
	}
	return false
}

// running reports whether this slice is performing the effect. One that is open and not running was left by a crash.
func (d *decision) running(s Start) bool { return s.open() && s.Epoch == d.Epoch }
