package conversation

import (
	"maps"
	"slices"
)

// Policy answers questions about the present config. Its methods do no I/O.
type Policy interface {
	// Admit returns an actor with the approvers that the config now gives it, and says why if it is barred.
	Admit(a Actor) (present Actor, barred string)
	// Successor returns the agent that now does the work of a stored name.
	Successor(agent string) Successor
	// Address is a hash of where an agent's tool runs. It is empty for a tool that runs in the worker.
	Address(agent, tool string) string
}

// Clearance is what Slack has said about a person and a channel. It is never logged, so each slice asks again.
type Clearance struct {
	Person, Channel string
	// Barred, if set, says why the person may not use the agent.
	Barred string
	Shared bool
	// PlaceUnknown is set if only the message's own event has said whether the channel is shared.
	PlaceUnknown bool
	// Fresh is set if no cache was used.
	Fresh bool
	// Until is when it becomes too old.
	Until Time
}

// purpose is what a turn needs its authority for. Each asks more of a clearance than the one before.
type purpose int

const (
	toCallModel purpose = iota
	toUseTools
	toRunApproved
)

func (c Clearance) covers(p purpose, now Time) bool {
	switch {
	case c.Until <= now:
		return false
	case p >= toUseTools && c.PlaceUnknown:
		return false
	}
	return p < toRunApproved || c.Fresh
}

type clearanceKey struct{ person, channel string }

func (d *decision) clearance(a Actor) Clearance {
	return d.plan.Memo.clearances[clearanceKey{a.ID, a.Place.Channel}]
}

func (d *decision) keepClearance(c Clearance) {
	key := clearanceKey{c.Person, c.Channel}
	if c.Shared != d.plan.Memo.clearances[key].Shared {
		d.plan.Memo.Verdicts = nil // They were given for another audience.
	}
	kept := map[clearanceKey]Clearance{}
	maps.Copy(kept, d.plan.Memo.clearances)
	kept[key] = c
	d.plan.Memo.clearances = kept
}

// authorized is the one gate before a turn calls a model, starts a tool or opens a wait. It returns the actor as they
// stand now. If it reports false, it has begun a look-up, or has blocked or ended the turn.
func (d *decision) authorized(t *Turn, p purpose) (Actor, bool) {
	if !d.underOwnAgent(t) {
		return Actor{}, false
	}
	actor, barred := d.Rules.Policy.Admit(t.Actor)
	if barred == "" && actor.Via != ViaAPI {
		c := d.clearance(actor)
		if t.Hold.Active() || !c.covers(p, d.Now) {
			d.lookUpActor(t, p == toRunApproved)
			return Actor{}, false
		}
		barred = c.Barred
		actor.Place.Shared = actor.Place.Shared || c.Shared
	}
	if barred != "" {
		d.fail(t, Failure{Code: CodeNotAdmitted, Detail: barred})
		return Actor{}, false
	}
	return actor, true
}

// presentActor returns an actor with the approvers that the config now gives it.
func (d *decision) presentActor(a Actor) Actor {
	present, _ := d.Rules.Policy.Admit(a)
	return present
}

// Authorize asks Slack about a turn's person and channel.
type Authorize struct {
	Turn  int
	Actor Actor
	Fresh bool
}

// Key implements [Effect].
func (e Authorize) Key() Key { return lookUpKey("turn", e.Turn) }

// lookUpActor waits for a running tool to return, since a refusal would cut it off with its outcome unknown.
func (d *decision) lookUpActor(t *Turn, fresh bool) {
	if !d.stepping(t) && d.reached(t.Hold.RetryAt) && d.mayAct() {
		d.perform(Authorize{Turn: t.ID, Actor: t.Actor, Fresh: fresh || t.Hold.Active()})
	}
}

func (d *decision) stepping(t *Turn) bool {
	return d.running(t.Attempt.Start) || slices.ContainsFunc(t.Calls, func(c Call) bool { return d.running(c.Start) })
}

// Authorized is the outcome of [Authorize]. It has a clearance unless it has a failure.
type Authorized struct {
	Turn      int
	Clearance Clearance
	Failure   *LookUpFailure
}

// TurnHeld keeps a turn from its next step while its authority cannot be checked. With no hold, it lets the turn go on.
type TurnHeld struct {
	Turn int  `json:"turn"`
	Hold Hold `json:"hold,omitzero"`
}

func (ev *TurnHeld) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) { t.Hold, t.UpdatedAt = ev.Hold, e.At })
}

func (o Authorized) settle(d *decision) {
	t := d.s.Turn(o.Turn)
	switch {
	case t == nil || t.Phase != PhaseRunning && t.Phase != PhaseQueued:
	case o.Failure != nil:
		d.holdTurn(t, *o.Failure)
	default:
		d.keepClearance(o.Clearance)
		if t.Hold.Active() {
			d.emit(&TurnHeld{Turn: t.ID})
		}
	}
}

const heldWords = "I cannot check with Slack just now whether I may go on with this. I will keep trying, and go on when I can."

func (d *decision) holdTurn(t *Turn, f LookUpFailure) {
	hold := d.prolong(t.Hold, d.Now, f)
	if f.Permanent || d.lasted(hold, holdLimit) {
		d.block(t, Failure{Code: CodeUnchecked, Detail: f.Reason})
		return
	}
	if !hold.Told && d.lasted(hold, 2*quietHold) {
		hold.Told = true
		d.say(Post{Kind: PostNotice, Turn: t.ID, Text: heldWords})
	}
	d.emit(&TurnHeld{Turn: t.ID, Hold: hold})
}

// retryHeldTurns also covers the turns that have given way, and wait in the queue.
func (d *decision) retryHeldTurns() {
	for i := range d.s.Turns {
		if t := &d.s.Turns[i]; t.Hold.Active() {
			d.lookUpActor(t, true)
		}
	}
}

// hurry brings a held turn's next look-up forward.
func (d *decision) hurry(t *Turn) {
	hold := t.Hold
	hold.RetryAt = d.Now
	d.emit(&TurnHeld{Turn: t.ID, Hold: hold})
}

// stalled reports whether a turn waits for a look-up that has failed: its own, or that of its person's next message.
func (s *State) stalled(t *Turn) bool {
	return t.Hold.Active() || slices.ContainsFunc(s.Inbox, func(p Pending) bool { return p.From == t.Actor.ID && p.waitsForSender() })
}

// nextInQueue returns the oldest queued turn that can go on, or nil.
func (s *State) nextInQueue() *Turn {
	return find(s.Turns, func(t *Turn) bool { return t.Phase == PhaseQueued && !s.stalled(t) })
}

// giveWay puts a stalled turn back in the queue if another could run, so that one person's trouble stalls nobody else.
func (d *decision) giveWay() {
	t := d.s.current()
	if t == nil || t.Phase != PhaseRunning || !d.s.stalled(t) || d.stepping(t) || d.s.nextInQueue() == nil {
		return
	}
	d.discard(t)
	d.setCallsAside(t, "the requester could not be looked up just then. Call it again if it is still wanted")
	d.emit(&TurnWoke{Turn: t.ID})
}
