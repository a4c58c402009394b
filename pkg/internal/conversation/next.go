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
	// Spent is what the model calls of each running effect have used so far. A cancelled effect has no outcome, so the
	// event that gives it up must carry this.
	Spent map[Key]Spend
	// Memo is the last plan's, or [State.Memo] at the start of a slice.
	Memo Memo
	// Closing forbids new steps, as the slice is near its end. Closed forbids every new effect.
	Closing, Closed bool
	// Left is the time until this slice cuts what still runs, and Whole what a new slice would have. Both are zero
	// until the slice has started a step, so that each slice gets on.
	Left, Whole time.Duration
}

// Plan is a decision. Log Events as one entry, and only then perform Effects.
type Plan struct {
	Events  []Event
	Effects []Effect
	// Due is when to decide again if nothing else happens first, or zero for never.
	Due  Time
	Memo Memo
	// HandOver is set if what is due now needs a new slice.
	HandOver bool
}

// Memo is what one decision leaves for the next in its slice, and is not worth a write.
type Memo struct {
	// Verdicts holds the present tool policy's view of open calls, by call id.
	Verdicts map[int]Verdict
	// Shown is the decoration that Slack has.
	Shown Look
	// clearances is replaced, and never changed in place.
	clearances map[clearanceKey]Clearance
}

// Memo starts a slice. It takes the last one to have painted all that it logged; a fence puts that in doubt.
func (s *State) Memo(r Rules) Memo {
	shown := s.Look(r.Stream)
	if shown.Busy { // Slack lets that status lapse.
		shown.Stage = ""
	}
	shown.Orphan = r.Stream && int(shown.StreamsFrom) <= s.Last.Start
	return Memo{Shown: shown}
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
	keyErrands
	keyPaint
	keyPrepare
	// keyLookUps is the first of many, and must stay last.
	keyLookUps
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
	return t != nil || s.posting(k) != nil || s.takingIn(k)
}

// pauseRecheck is the safety net for a wake that is lost when an agent is unpaused.
const pauseRecheck = 10 * time.Minute

// switchRetry is the wait before a pause switch that could not be read is read again.
const switchRetry = 2 * time.Second

// decision folds each event into a copy of the state as it is emitted, so later choices see earlier ones.
type decision struct {
	Input
	s    *State
	plan Plan
}

// Next decides what happens next. It changes neither argument.
func Next(s *State, in Input) Plan {
	d := &decision{Input: in, s: s.clone(), plan: Plan{Memo: in.Memo}}
	d.plan.Memo.Verdicts = maps.Clone(in.Memo.Verdicts)
	for _, o := range in.Outcomes {
		o.settle(d)
	}
	if d.erase() {
		return d.plan
	}
	d.writeOff()
	d.giveUpIfCrashing()
	d.takeMail()
	d.route()
	d.expire()
	for logged := -1; logged < len(d.plan.Events); { // Each of these can give the others more to do.
		logged = len(d.plan.Events)
		d.keepTime()
		d.runPlans()
		d.runTurns()
	}
	d.boundBlocked()
	d.post()
	d.runErrands()
	d.paint()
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
	case d.Rules.MaybePaused:
		d.dueBy(d.Now.Add(switchRetry))
	default:
		return true
	}
	return false
}

// running reports whether this slice is performing the effect. One that is open and not running was left by a crash.
func (d *decision) running(s Start) bool { return s.open() && s.Epoch == d.Epoch }
