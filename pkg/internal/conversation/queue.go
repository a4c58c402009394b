package conversation

import (
	"fmt"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/access"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/model"
)

// TurnBegan gives the transcript to a queued turn.
type TurnBegan struct {
	Turn int `json:"turn"`
	// Servers is set the first time, if the agent has any.
	Servers map[string]string `json:"servers,omitempty"`
}

func (ev *TurnBegan) apply(s *State, stamp machine.Stamp) error {
	return s.changeTurn(ev.Turn, func(t *Turn) {
		t.enter(PhaseRunning, stamp)
		if ev.Servers != nil {
			t.Servers = ev.Servers
		}
	})
}

// TurnRested sets a turn aside until one of its waits has ended.
type TurnRested struct {
	Turn int `json:"turn"`
}

func (ev *TurnRested) apply(s *State, stamp machine.Stamp) error {
	return s.changeTurn(ev.Turn, func(t *Turn) { t.enter(PhaseWaiting, stamp) })
}

// TurnWoke queues a turn that was waiting, or that gives way to another.
type TurnWoke struct {
	Turn int `json:"turn"`
}

func (ev *TurnWoke) apply(s *State, stamp machine.Stamp) error {
	return s.changeTurn(ev.Turn, func(t *Turn) { t.enter(PhaseQueued, stamp) })
}

// runTurns moves turns on, one at a time, until the current one has to wait for an effect or for mail.
func (d *decider) runTurns() {
	d.resumeOnTime()
	d.retryHeldTurns()
	for {
		d.wakeTurns()
		d.giveWay()
		t := d.s.current()
		if t == nil {
			t = d.s.nextInQueue()
			if t == nil || !d.MayStep() {
				return
			}
			d.Emit(&TurnBegan{Turn: t.ID, Servers: d.serversToLog(t)})
		}
		if moved := d.Changes(func() { d.advance(t) }); !moved {
			return
		}
	}
}

// advance does the one thing that the current turn needs next.
func (d *decider) advance(t *Turn) {
	switch {
	case t.Phase == PhaseCompleting:
		d.complete(t)
	case t.Report != nil:
		d.postReport(t)
	case len(t.Calls) > 0:
		d.runRound(t)
	case d.Running(t.Attempt.Start): // The model is still writing.
	case len(t.Ready) > 0:
		d.readyCalls(t)
	case d.listening(t):
	case t.Attempt.Answer != nil:
		d.answer(t)
	case d.s.resting(t):
		d.Emit(&TurnRested{Turn: t.ID})
	default:
		d.callModel(t)
	}
}

// listening reports whether a turn has to wait for mail in the inbox that may stop or steer it.
func (d *decider) listening(t *Turn) bool {
	return d.s.Intake.Stopping() || d.s.Intake.MoreFrom(t.Actor.ID)
}

// resting reports whether a turn has nothing to do but wait.
func (s *State) resting(t *Turn) bool {
	return t.NothingNew && len(t.Ready) == 0 && !t.steered() && s.Waits.Awaits(t.ID)
}

func (d *decider) wakeTurns() {
	for _, t := range d.s.Turns {
		if t.Phase == PhaseWaiting && !d.s.resting(t) {
			d.Emit(&TurnWoke{Turn: t.ID})
		}
	}
}

// stalled reports whether a turn waits for a look-up that has failed: its own, or that of its person's next message.
func (s *State) stalled(t *Turn) bool { return t.Hold.Active() || s.Intake.HeldFor(t.Actor.ID) }

// nextInQueue returns the oldest queued turn that can go on, or nil.
func (s *State) nextInQueue() *Turn {
	return machine.First(s.Turns, func(t *Turn) bool { return t.Phase == PhaseQueued && !s.stalled(t) })
}

// giveWay puts a stalled turn back in the queue if another could run, so that one person's trouble stalls nobody else.
func (d *decider) giveWay() {
	t := d.s.current()
	if t == nil || t.Phase != PhaseRunning || !d.s.stalled(t) {
		return
	}
	if d.inStep(t) || d.s.nextInQueue() == nil {
		return
	}
	d.discardText(t)
	d.setRoundAside(t, "the requester could not be looked up just then. Call it again if it is still wanted")
	d.Emit(&TurnWoke{Turn: t.ID})
}

// inStep reports whether this slice is running a model call or a tool for a turn.
func (d *decider) inStep(t *Turn) bool {
	return d.Running(t.Attempt.Start) || slices.ContainsFunc(t.Calls, func(c Call) bool { return d.Running(c.Start) })
}

// TurnEnded ends a turn, whose calls are all closed by then.
type TurnEnded struct {
	Turn        int      `json:"turn"`
	Ending      Ending   `json:"ending"`
	AbortReason string   `json:"abortReason,omitempty"`
	Failure     *Failure `json:"failure,omitempty"`
	// Spend is what a model call had used, if the ending cut it short.
	Spend Spend `json:"spend,omitzero"`
}

func (ev *TurnEnded) apply(s *State, stamp machine.Stamp) error {
	s.Crashes = 0
	s.ActiveAt = stamp.At
	return s.changeTurn(ev.Turn, func(t *Turn) {
		s.charge(t, ev.Spend)
		t.enter(PhaseEnded, stamp)
		t.Ending = ev.Ending
		t.AbortReason = ev.AbortReason
		t.Failure = ev.Failure
		t.dropWork()
		s.dropBlamedMessages(t)
	})
}

// dropWork clears what an ended turn no longer needs. One that can be resumed keeps what its model has yet to hear.
func (t *Turn) dropWork() {
	t.Attempt = Attempt{}
	t.Hold = access.Hold{}
	t.Progress = ""
	t.Ready = nil
	t.NothingNew = false
	t.Stuck = nil
	if !t.Resumable() {
		t.Servers = nil
		t.Unseen = nil
		t.Draft = ""
		t.MustReport = nil
	}
}

// dropBlamedMessages removes what probably made a turn fail, so that later turns do not fail on it too. When two turns
// in a row have failed alike, the cause is likely in what both were shown and no model has answered.
func (s *State) dropBlamedMessages(t *Turn) {
	var before *Failure
	if previous := s.Turn(t.ID - 1); previous != nil {
		before = previous.Failure
	}
	switch {
	case t.Failure.BlamesMessages():
		s.Transcript.DropTurn(t.ID)
		if before.BlamesMessages() {
			s.Transcript.DropUnanswered(transcript.Context)
		}
	case t.Failure.Is(model.Unknown) && before.Is(model.Unknown): // A turn that is resumed is told its request again.
		s.Transcript.DropUnanswered(transcript.Context, transcript.Request)
	}
}

// end closes all that a turn has open, logs its ending, and tells those who need to know.
func (d *decider) end(t *Turn, ev *TurnEnded) {
	d.discardText(t)
	d.closeRound(t)
	if len(t.Ready) > 0 {
		d.Emit(&CallsReadied{Turn: t.ID})
		d.closeRound(t)
	}
	d.withdrawWaits(t, "the turn ended")
	cutShort := ev.Ending == Stopped || ev.Ending == Failed
	if cutShort && d.ID.Kind() == ident.KindSchedule {
		d.tellHowFarRunGot(t)
	}

	ev.Turn = t.ID
	ev.Spend = d.in.Spent[t.Attempt.Start.Key()]
	d.Emit(ev)

	switch {
	case d.ID.Kind() == ident.KindChild:
		d.reportToParent(t)
	case d.ID.Kind() == ident.KindSchedule:
		d.endRun(t)
	case t.Report != nil && ev.Failure != nil:
		receipt := &mail.Receipt{Run: t.Report.Run, Reason: ev.Failure.Detail}
		d.jobs.Send(ID(t.Actor.ID), Mail{Kind: mail.KindReceipt, Receipt: receipt})
	}
	switch {
	case ev.Failure.BlamesMessages():
		d.note("The last request failed, and it and the work on it are not shown. Tools may have run for it.")
	case cutShort && t.Steps > 0:
		d.note(fmt.Sprintf("The work on the request %.80q ended as %s, and no answer was posted. "+
			"Nothing of it is pending any more. Do not go on with it unless you are asked to.", t.RequestText(), ev.Ending))
	}
}
