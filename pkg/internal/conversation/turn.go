package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation/access"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/spend"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/model"
)

// Phase is where a turn stands in the queue for the transcript. People see a [Lifecycle] instead.
type Phase string

// The phases. Only one turn at a time is running or completing.
const (
	PhaseQueued  Phase = "queued"
	PhaseRunning Phase = "running"
	// PhaseWaiting stands still for a wait, and PhaseBlocked for a failure. Other turns run meanwhile.
	PhaseWaiting Phase = "waiting"
	PhaseBlocked Phase = "blocked"
	// PhaseCompleting has its answer, and is delivering it.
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

// Turn is the work from one request to its ending.
type Turn struct {
	ID    int   `json:"id"`
	Actor Actor `json:"actor"`
	// Agent is set if the turn was opened under another agent than the conversation has now.
	Agent string `json:"agent,omitempty"`
	// Servers says where the agent's MCP servers were when the turn began. It is kept while the turn can go on.
	Servers map[string]string `json:"servers,omitempty"`
	// Mail is the id of the mail that opened it.
	Mail string `json:"mail,omitempty"`
	// Requests holds the message that opened the turn, those that steered it, and what came with them.
	Requests []transcript.Message `json:"requests,omitempty"`
	// Unseen holds messages that the model will see at the turn's next step.
	Unseen []transcript.Message `json:"unshown,omitempty"`

	Phase  Phase  `json:"phase"`
	Ending Ending `json:"ending,omitempty"`
	// AbortReason says why a stopped turn was stopped.
	AbortReason string   `json:"abortReason,omitempty"`
	Failure     *Failure `json:"failure,omitempty"`
	// FirstBlockedAt is when the turn was first blocked since it last made progress.
	FirstBlockedAt Time `json:"firstBlockedAt,omitempty"`
	// Rerun is set once a stopped turn has been run again.
	Rerun   bool    `json:"rerun,omitempty"`
	Attempt Attempt `json:"attempt,omitzero"`
	// Hold is set while the turn's authority cannot be checked.
	Hold access.Hold `json:"hold,omitzero"`

	// Round is a digest of the last tool round, and Repeats counts how often in a row it has come.
	Round   string `json:"round,omitempty"`
	Repeats int    `json:"repeats,omitempty"`
	// Calls is the open tool round.
	Calls []Call `json:"calls,omitempty"`
	// Ready holds approved calls that have not started.
	Ready []Call `json:"ready,omitempty"`

	// NothingNew is set while the turn's waits have given the model nothing to respond to.
	NothingNew bool `json:"parked,omitempty"`
	// Newsworthy is set once the turn, or a child of it, has had a wait whose result people should hear.
	Newsworthy bool `json:"waited,omitempty"`
	// MustReport is what is said in the model's place, if it is silent about what came of its waits.
	MustReport []string `json:"owed,omitempty"`
	// Reserved holds the shares of the turn's budget that children have.
	Reserved spend.Reservations `json:"loans,omitempty"`
	// Stuck is set while the turn's plan can go no further.
	Stuck *Failure `json:"stuck,omitempty"`

	// Report is set if the turn only posts a schedule's result.
	Report *mail.Report `json:"report,omitempty"`
	// Reply is the answer, in a conversation that has no thread to post it in.
	Reply string `json:"reply,omitempty"`
	// Streams is set if text is logged as it is written.
	Streams bool `json:"streams,omitempty"`
	// LastModelStart is the id of the newest model call.
	LastModelStart int `json:"lastModelStart,omitempty"`
	// HadLine is set if the turn may have shown a progress line.
	HadLine bool `json:"hadLine,omitempty"`
	// Draft is an answer that was set aside, because more was said before it was posted.
	Draft string `json:"draft,omitempty"`
	// Progress is the text for the progress line.
	Progress  string `json:"progress,omitempty"`
	HadOutput bool   `json:"hadOutput,omitempty"`
	spend.Meter

	// AskedAt is the sender's time for the newest request. A stop that was sent earlier spares the turn.
	AskedAt   Time `json:"askedAt"`
	OpenedAt  Time `json:"openedAt"`
	UpdatedAt Time `json:"updatedAt"`
}

// Turn returns a turn by id, or nil.
func (s *State) Turn(id int) *Turn {
	return machine.First(s.Turns, func(t *Turn) bool { return t.ID == id })
}

// newestTurn returns the last turn that was opened, or nil. A child has no other.
func (s *State) newestTurn() *Turn { return s.Turn(s.Last.Turn) }

// current returns the one turn that may take steps or post its answer, or nil.
func (s *State) current() *Turn {
	return machine.First(s.Turns, func(t *Turn) bool { return t.Phase == PhaseRunning || t.Phase == PhaseCompleting })
}

// changeTurn applies a change to the turn that an event names.
func (s *State) changeTurn(id int, change func(*Turn)) error {
	t := s.Turn(id)
	if t == nil {
		return fmt.Errorf("no turn %d", id)
	}
	change(t)
	return nil
}

func (s *State) openTurn(actor Actor, stamp machine.Stamp) *Turn {
	s.dropOldTurns()
	s.Last.Turn++
	t := &Turn{ID: s.Last.Turn, Actor: actor, Phase: PhaseQueued, OpenedAt: stamp.At, UpdatedAt: stamp.At}
	s.Turns = append(s.Turns, t)
	return t
}

// dropOldTurns keeps the newest ended turns. It keeps up to twice as many if their marks may still need putting right.
func (s *State) dropOldTurns() {
	excess := machine.Count(s.Turns, (*Turn).ended) - keptTurns
	s.Turns = machine.Without(s.Turns, func(t *Turn) bool {
		marksStale := s.Status.Stale() && t.UpdatedAt >= s.Status.Since
		if !t.ended() || marksStale && excess < keptTurns {
			return false
		}
		excess--
		return excess >= 0
	})
}

// ask adds to what the turn has been asked.
func (t *Turn) ask(messages ...transcript.Message) {
	for _, m := range messages {
		m.Turn = t.ID
		t.Mail = cmp.Or(t.Mail, m.Mail)
		t.AskedAt = max(t.AskedAt, m.SentAt)
		t.Round, t.Repeats = "", 0 // A person may well ask for the same call again.
		t.Requests = append(t.Requests, m)
		t.Unseen = append(t.Unseen, m)
	}
}

// askText gives a turn a request that no person typed, after a note that says where it comes from.
func (t *Turn) askText(note, text, mailID string, sentAt Time) {
	t.Unseen = append(t.Unseen, transcript.NewNote(t.ID, note))
	t.ask(transcript.Message{
		Kind: transcript.Request, Mail: mailID, From: t.Actor.Person, Place: t.Actor.Place, SentAt: sentAt,
		Parts: []model.Part{{Text: text}},
	})
}

func (t *Turn) enter(phase Phase, stamp machine.Stamp) {
	t.Phase = phase
	t.UpdatedAt = stamp.At
}

func (t *Turn) ended() bool   { return t.Phase == PhaseEnded }
func (t *Turn) blocked() bool { return t.Phase == PhaseBlocked }

// working reports whether the turn will go on without anything having to happen first.
func (t *Turn) working() bool {
	return t.Phase == PhaseQueued || t.Phase == PhaseRunning || t.Phase == PhaseCompleting
}

// stoppable reports whether the turn has no answer yet.
func (t *Turn) stoppable() bool { return t.Phase != PhaseCompleting && !t.ended() && t.Report == nil }

// steered reports whether the actor has said something that the model has not seen.
func (t *Turn) steered() bool {
	return slices.ContainsFunc(t.Unseen, func(m transcript.Message) bool { return m.Kind == transcript.Request || m.Steers })
}

// RequestText is everything that the actor asked for in this turn.
func (t *Turn) RequestText() string {
	var texts []string
	for _, m := range t.Requests {
		if m.Kind == transcript.Request {
			texts = append(texts, model.Text(m.Parts))
		}
	}
	return strings.Join(texts, "\n")
}
