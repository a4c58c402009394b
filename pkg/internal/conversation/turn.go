package conversation

import (
	"cmp"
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
	PhaseWaiting    Phase = "waiting"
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
	ID    int   `json:"id"`
	Actor Actor `json:"actor"`
	// Agent is set if the turn was opened under another agent than the conversation has now.
	Agent string `json:"agent,omitempty"`
	// Mail is the id of the mail that opened it.
	Mail string `json:"mail,omitempty"`
	// Requests holds the message that opened the turn, those that steered it, and what came with them.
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
	Hold    Hold    `json:"hold,omitzero"`
	// Round is a digest of the last tool round, and Repeats counts how often in a row it has come.
	Round   string `json:"round,omitempty"`
	Repeats int    `json:"repeats,omitempty"`
	// Calls is the open tool round.
	Calls []Call `json:"calls,omitempty"`
	// Ready holds approved calls that have not started.
	Ready []Call `json:"ready,omitempty"`
	// Parked is set while the model has nothing new to hear from the turn's waits. Waited stays set once it, or a
	// child, has waited for a person or a background tool.
	Parked bool `json:"parked,omitempty"`
	Waited bool `json:"waited,omitempty"`
	// Owed is what is said in the model's place if it is silent about an outcome.
	Owed []string `json:"owed,omitempty"`
	// Loans are the shares of its budget that children hold.
	Loans []Loan `json:"loans,omitempty"`
	// Stuck is set while a plan can go no further.
	Stuck *Failure `json:"stuck,omitempty"`
	// Report is set if the turn only posts a schedule's result.
	Report *Report `json:"report,omitempty"`
	// Reply is the answer, in a conversation that has no thread to post it in.
	Reply string `json:"reply,omitempty"`
	// Streams logs text as it is written. LastModelStart is the id of the newest model call.
	Streams        bool `json:"streams,omitempty"`
	LastModelStart int  `json:"lastModelStart,omitempty"`
	// HadLine is set if the turn may have shown a progress line.
	HadLine bool `json:"hadLine,omitempty"`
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
func (s *State) openTurn(actor Actor, e *Entry) *Turn {
	excess := -keptTurns
	for _, t := range s.Turns {
		if t.Phase == PhaseEnded {
			excess++
		}
	}
	s.Turns = slices.DeleteFunc(s.Turns, func(t Turn) bool {
		if t.Phase != PhaseEnded || s.Repaint.At != 0 && t.UpdatedAt >= s.Repaint.Since && excess < keptTurns {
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
	m.Turn, t.Mail = t.ID, cmp.Or(t.Mail, m.Mail)
	t.AskedAt = max(t.AskedAt, m.SentAt)
	t.Round, t.Repeats = "", 0
	t.Requests = append(t.Requests, m)
	t.Unshown = append(t.Unshown, m)
}

func (t *Turn) stoppable() bool {
	return t.Phase != PhaseCompleting && t.Phase != PhaseEnded && t.Report == nil
}

// steerable returns the turn that a person's message would join, or nil. One that waits is not, so that a message
// meanwhile leaves its waits as they are. Nor is one that cannot go on for want of its agent.
func (d *decision) steerable(person string) *Turn {
	return find(d.s.Turns, func(t *Turn) bool {
		return t.Actor.ID == person && t.stoppable() && t.Phase != PhaseWaiting && d.missingAgent(t) == nil
	})
}

// steered reports whether the actor has said something that the model has not seen.
func (t *Turn) steered() bool {
	return slices.ContainsFunc(t.Unshown, func(m Message) bool { return m.Kind == Request || m.Steers })
}

func (t *Turn) working() bool {
	return t.Phase == PhaseQueued || t.Phase == PhaseRunning || t.Phase == PhaseCompleting
}

// RequestText is everything that the actor asked for in this turn.
func (t *Turn) RequestText() string {
	var texts []string
	for _, m := range t.Requests {
		if m.Kind == Request {
			texts = append(texts, model.Text(m.Parts))
		}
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
	// Spend is what a model call had used, if the ending cut it short.
	Spend Spend `json:"spend,omitzero"`
}

func (ev *TurnEnded) apply(s *State, e *Entry) error {
	s.Crashes, s.ActiveAt = 0, e.At
	return s.change(ev.Turn, func(t *Turn) {
		t.Spend, s.Spend = t.Spend.Add(ev.Spend), s.Spend.Add(ev.Spend)
		t.enter(PhaseEnded, e)
		t.Ending, t.AbortReason, t.Failure = ev.Ending, ev.AbortReason, ev.Failure
		t.Attempt, t.Progress, t.Ready, t.Parked, t.Stuck = Attempt{}, "", nil, false, nil
		t.Hold = Hold{}
		if !t.Resumable() {
			t.Unshown, t.Draft, t.Owed = nil, "", nil
		}
		if ev.Failure.poisons() {
			s.Transcript = slices.DeleteFunc(slices.Clone(s.Transcript), func(m Message) bool { return m.Turn == t.ID && m.Kind != Summary })
			s.Measured = Measure{}
			if before := s.Turn(t.ID - 1); before != nil && before.Failure.poisons() {
				s.dropUnanswered(Context)
			}
		} else if before := s.Turn(t.ID - 1); ev.Failure.unexplained() && before != nil && before.Failure.unexplained() {
			s.dropUnanswered(Context, Request) // A turn that is resumed is told its request again.
			s.Measured = Measure{}
		}
	})
}

// dropUnanswered removes messages that came after a model last responded, once two turns in a row have failed on them.
func (s *State) dropUnanswered(kinds ...MessageKind) {
	s.Transcript = slices.Clone(s.Transcript)
	for i := len(s.Transcript) - 1; i >= 0 && s.Transcript[i].Kind != Response; i-- {
		if slices.Contains(kinds, s.Transcript[i].Kind) {
			s.Transcript = slices.Delete(s.Transcript, i, i+1)
		}
	}
}

// end closes what the turn has open, and tells later turns if its request was left unanswered.
func (d *decision) end(t *Turn, ev *TurnEnded) {
	d.discard(t)
	if d.closeCalls(t); len(t.Ready) > 0 {
		d.emit(&CallsReadied{Turn: t.ID})
		d.closeCalls(t)
	}
	d.withdrawAll(t, "the turn ended")
	d.salvage(t, ev)
	ev.Turn, ev.Spend = t.ID, d.Spent[Key(t.Attempt.Start.ID)]
	d.emit(ev)
	switch {
	case d.ID.Kind() == KindChild:
		d.report(t)
	case d.ID.Kind() == KindSchedule:
		d.runEnded(t)
	case t.Report != nil && ev.Failure != nil:
		d.send(ID(t.Actor.ID), Mail{Kind: MailReceipt, Receipt: &Receipt{Run: t.Report.Run, Reason: ev.Failure.Detail}})
	}
	if ev.Failure.poisons() {
		d.emit(&Noted{Text: "The last request failed, and it and the work on it are not shown. Tools may have run for it."})
	} else if t.Steps > 0 && (ev.Ending == Stopped || ev.Ending == Failed) {
		d.emit(&Noted{Text: fmt.Sprintf("The work on the request %.80q ended as %s, and no answer was posted. "+
			"Nothing of it is pending any more. Do not go on with it unless you are asked to.", t.RequestText(), ev.Ending)})
	}
}

// runTurns moves turns on until one has to wait for something.
func (d *decision) runTurns() {
	d.resumeOnTime()
	d.retryHeldTurns()
	for {
		d.wakeTurns()
		d.giveWay()
		t := d.s.current()
		if t == nil {
			t = d.s.nextInQueue()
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
	case t.Report != nil:
		d.postReport(t)
	case len(t.Calls) > 0:
		d.runCalls(t)
	case d.running(t.Attempt.Start):
	case len(t.Ready) > 0:
		d.readyCalls(t)
	case d.listening(t):
	case t.Attempt.Answer != nil:
		d.answer(t)
	case d.s.resting(t):
		d.emit(&TurnRested{Turn: t.ID})
	default:
		d.callModel(t)
	}
}
