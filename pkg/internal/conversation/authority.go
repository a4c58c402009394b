package conversation

import (
	"github.com/baton-agent/baton/pkg/internal/conversation/access"
	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// authorize is the one gate before a turn calls a model, starts a tool or opens a wait. It returns the actor as they
// stand now. If it reports false, it has begun a look-up, or has blocked or ended the turn.
func (d *decider) authorize(t *Turn, purpose access.Purpose) (Actor, bool) {
	if !d.underOwnAgent(t) {
		return Actor{}, false
	}
	actor, barred := d.rules.Policy.Admit(t.Actor)
	if barred == "" && actor.Via != ident.ViaAPI { // The API has no surface to ask.
		clearance := d.memo.clearances.Of(actor.ID, actor.Place.Channel)
		if t.Hold.Active() || !clearance.Covers(purpose, d.Now) {
			d.lookUpActor(t, purpose == access.ToRunApproved)
			return Actor{}, false
		}
		barred = clearance.Barred
		actor.Place.Shared = actor.Place.Shared || clearance.Shared
	}
	if barred != "" {
		d.fail(t, Failure{Code: failure.NotAdmitted, Detail: barred})
		return Actor{}, false
	}
	return actor, true
}

// presentActor returns an actor with the approvers that the config now gives it.
func (d *decider) presentActor(actor Actor) Actor {
	present, _ := d.rules.Policy.Admit(actor)
	return present
}

// Authorize asks the surface about a turn's person and channel.
type Authorize struct {
	Turn  int
	Actor Actor
	// Fresh forbids an answer from a cache.
	Fresh bool
}

// Key implements [Effect].
func (e Authorize) Key() Key { return machine.LookUpKey("turn", e.Turn) }

// Authorized is the outcome of [Authorize]. It has a clearance unless it has a failure.
type Authorized struct {
	Turn      int
	Clearance access.Clearance
	Failure   *access.LookUpFailure
}

// TurnHeld keeps a turn from its next step while its authority cannot be checked. With no hold, it lets the turn go on.
type TurnHeld struct {
	Turn int         `json:"turn"`
	Hold access.Hold `json:"hold,omitzero"`
}

func (ev *TurnHeld) apply(s *State, stamp machine.Stamp) error {
	return s.changeTurn(ev.Turn, func(t *Turn) {
		t.Hold = ev.Hold
		t.UpdatedAt = stamp.At
	})
}

// lookUpActor waits for a running tool to return first, since a refusal would cut it off with its outcome unknown.
func (d *decider) lookUpActor(t *Turn, fresh bool) {
	if !d.inStep(t) && d.Reached(t.Hold.RetryAt) && d.MayAct() {
		d.Perform(Authorize{Turn: t.ID, Actor: t.Actor, Fresh: fresh || t.Hold.Active()})
	}
}

func (d *decider) handleAuthorized(o Authorized) {
	t := d.s.Turn(o.Turn)
	if t == nil || t.Phase != PhaseRunning && t.Phase != PhaseQueued {
		return
	}
	if o.Failure != nil {
		d.holdTurn(t, *o.Failure)
		return
	}
	d.memo.clearances.Keep(o.Clearance)
	if t.Hold.Active() {
		d.Emit(&TurnHeld{Turn: t.ID})
	}
}

func (d *decider) holdTurn(t *Turn, f access.LookUpFailure) {
	hold := t.Hold.After(f, d.Pass)
	if f.Permanent || hold.Lasted(access.HoldLimit, d.Now) {
		d.block(t, Failure{Code: failure.Unchecked, Detail: f.Reason})
		return
	}
	if !hold.Told && hold.Lasted(2*access.QuietHold, d.Now) {
		hold.Told = true
		d.announce(t.ID, "I cannot check with "+d.rules.Surface.Name()+" just now whether I may go on with this. "+
			"I will keep trying, and go on when I can.")
	}
	d.Emit(&TurnHeld{Turn: t.ID, Hold: hold})
}

// retryHeldTurns also covers the turns that have given way, and wait in the queue.
func (d *decider) retryHeldTurns() {
	for _, t := range d.s.Turns {
		if t.Hold.Active() {
			d.lookUpActor(t, true)
		}
	}
}

// retryHeldNow brings a held turn's next look-up forward.
func (d *decider) retryHeldNow(t *Turn) {
	hold := t.Hold
	hold.RetryAt = d.Now
	d.Emit(&TurnHeld{Turn: t.ID, Hold: hold})
}
