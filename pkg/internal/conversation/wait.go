package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// WaitKind says what is waited for.
type WaitKind string

// The kinds of wait.
const (
	WaitApproval   WaitKind = "approval"
	WaitQuestion   WaitKind = "question"
	WaitSignIn     WaitKind = "sign_in"
	WaitBackground WaitKind = "background"
	WaitChild      WaitKind = "child"
	WaitPlan       WaitKind = "plan"
)

// WaitEnding is how a wait ended.
type WaitEnding string

// The endings.
const (
	Approved WaitEnding = "approved"
	Denied   WaitEnding = "denied"
	// Done is an answered question, a sign-in, a callback, or a child or plan that finished.
	Done    WaitEnding = "done"
	Expired WaitEnding = "expired"
	// Withdrawn means that the turn no longer wanted it.
	Withdrawn WaitEnding = "withdrawn"
	// Unshown means that it could not be put to anyone.
	Unshown WaitEnding = "unshown"
	// Broken is a child or a plan that failed, is blocked or was stopped.
	Broken WaitEnding = "broken"
)

const (
	// keptWaits is how many ended waits stay in the state, so that a late click can be told who came first.
	keptWaits = 20
	// maxOpenWaits bounds a conversation's open waits.
	maxOpenWaits = 50
	// relayGrace lets a decision that was made just in time reach the conversation that asked.
	relayGrace = 30 * time.Minute
)

// Ref names a wait in another conversation.
type Ref struct {
	ID   ID  `json:"id"`
	Wait int `json:"wait,omitempty"`
}

// Wait is something that a turn waits for, with no worker running.
type Wait struct {
	ID   int      `json:"id,omitempty"`
	Kind WaitKind `json:"kind"`
	// Turn is zero for what a schedule asks in this thread.
	Turn int `json:"turn,omitempty"`
	// Call is the id of the tool call that opened it, and Tool and Input are that call's.
	Call  int    `json:"call,omitempty"`
	Tool  string `json:"tool,omitempty"`
	Input string `json:"input,omitempty"`
	Actor Actor  `json:"actor,omitzero"`
	// Address is a hash of where an approval's tool runs. Repeat is set if the same call has had an unknown outcome.
	Address string `json:"address,omitempty"`
	Repeat  bool   `json:"repeat,omitempty"`
	// CallDigest recognises a background call. Unsure is set if nobody knows whether its work began.
	CallDigest string `json:"callDigest,omitempty"`
	Unsure     bool   `json:"unsure,omitempty"`
	// Agent is the one that asks or, for a child, the one that is to run it.
	Agent string `json:"agent,omitempty"`
	// Timeout sets the deadline when the wait opens.
	Timeout  time.Duration `json:"-"`
	OpenedAt Time          `json:"openedAt,omitempty"`
	Deadline Time          `json:"deadline,omitempty"`

	// Choices is all that people may decide.
	Choices []Choice `json:"choices,omitempty"`
	// Approvers are users and groups. NotSelf bars the requester, and Always offers "Always allow".
	Approvers []string   `json:"approvers,omitempty"`
	NotSelf   bool       `json:"notSelf,omitempty"`
	Always    bool       `json:"always,omitempty"`
	Questions []Question `json:"questions,omitempty"`
	// Server is the MCP server to sign in to.
	Server string `json:"server,omitempty"`
	// Task and Share are what Child was given.
	Task   string      `json:"task,omitempty"`
	Share  Share       `json:"share,omitzero"`
	Child  ID          `json:"child,omitempty"`
	Stages []PlanStage `json:"stages,omitempty"`
	// Plan and Stage are set for a stage's gate or child.
	Plan  int    `json:"plan,omitempty"`
	Stage string `json:"stage,omitempty"`
	// For is the wait of a child or a schedule that this one puts to people on its behalf.
	For Ref `json:"for,omitzero"`

	Cards []Card      `json:"cards,omitempty"`
	End   *Settlement `json:"end,omitempty"`
}

// Settlement is what came of a wait.
type Settlement struct {
	Ending WaitEnding `json:"ending"`
	By     string     `json:"by,omitempty"`
	// Operator is set if By is an operator, who may decide whatever the policy says.
	Operator bool `json:"operator,omitempty"`
	// Mail is the id of the mail that decided it.
	Mail string `json:"mail,omitempty"`
	// Text is a result, an answer or a reason.
	Text string `json:"text,omitempty"`
	// Always approves the tool for this requester from now on.
	Always  bool     `json:"always,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	Spend   Spend    `json:"spend,omitzero"`
	// Owed is what came of a child's approvals and background tools, which no model above it may keep quiet about.
	Owed []string `json:"owed,omitempty"`
	// Unconfirmed has the digests of the calls behind the wait whose outcome is unknown.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
	At          Time     `json:"at,omitempty"`
}

// Wait returns a wait by id, or nil.
func (s *State) Wait(id int) *Wait { return find(s.Waits, func(w *Wait) bool { return w.ID == id }) }

func (s *State) openWait(match func(*Wait) bool) *Wait {
	return find(s.Waits, func(w *Wait) bool { return w.End == nil && match(w) })
}

// own reports whether a turn's own call opened the wait, so that its model hears the outcome.
func (w *Wait) own() bool { return w.Turn != 0 && w.Plan == 0 && w.For.ID == "" }

// ForPeople reports whether a person has to act.
func (w *Wait) ForPeople() bool {
	return w.Kind == WaitApproval || w.Kind == WaitQuestion || w.Kind == WaitSignIn
}

func (s *State) awaited(t *Turn) *Wait {
	return s.openWait(func(w *Wait) bool { return w.Turn == t.ID && w.own() })
}

// WaitOpened starts a wait. It moves the waits in memory, so pointers to them do not survive it.
type WaitOpened struct {
	Wait
}

func (ev *WaitOpened) apply(s *State, e *Entry) error {
	ended := 0
	for i := range slices.Backward(s.Waits) {
		if s.Waits[i].End == nil {
			continue
		}
		if ended++; ended > keptWaits {
			s.Waits = slices.Delete(s.Waits, i, i+1)
		}
	}
	w := ev.clone()
	w.OpenedAt, s.Last.Wait = e.At, w.ID
	s.Waits = append(s.Waits, w)
	if t := s.Turn(w.Turn); t != nil && w.Kind == WaitChild {
		t.Loans = append(t.Loans, Loan{Child: w.Child, Share: w.Share})
	}
	if !w.own() {
		return nil
	}
	return s.change(w.Turn, func(t *Turn) {
		t.Parked, t.Waited = true, t.Waited || w.Kind != WaitChild
		t.HadLine = t.HadLine || w.Kind == WaitBackground || w.Kind == WaitChild
	})
}

func (w Wait) clone() Wait {
	w.Questions, w.Stages, w.Cards = slices.Clone(w.Questions), slices.Clone(w.Stages), slices.Clone(w.Cards)
	return w
}

// open logs a wait, and then shows it or sends what starts it.
func (d *decision) open(w Wait) int {
	w.ID, w.Agent = d.s.Last.Wait+1, cmp.Or(w.Agent, d.Rules.Agent)
	w.Deadline = cmp.Or(w.Deadline, d.Now.Add(w.Timeout))
	w.Choices = w.choices()
	fresh := w.Kind == WaitChild && w.Child == ""
	if fresh {
		w.Child = ID(fmt.Sprintf("%s:%s.%d", KindChild, Digest(d.ID), w.ID))
	}
	d.emit(&WaitOpened{Wait: w})
	switch {
	case fresh:
		d.spawn(&w)
	case w.Kind == WaitChild:
		d.send(w.Child, Mail{Kind: MailResume, From: w.Actor.ID, Share: &w.Share})
	case !w.ForPeople():
	case d.relays():
		w.For = Ref{ID: d.ID, Wait: w.ID}
		d.sendHome(Mail{Kind: MailAsk, Ask: &w})
	default:
		d.showCards(&w)
	}
	return w.ID
}

// await closes a call with a result that says that it is pending, and opens its wait.
func (d *decision) await(t *Turn, c Call, w Wait, detail string) {
	w.Turn, w.Call, w.Tool, w.Actor = t.ID, c.ID, c.Call.Name, t.Actor
	if w.Kind == WaitApproval {
		w.Input, w.Address = cmp.Or(c.Call.Input, "{}"), d.address(c)
	}
	if w.Approvers == nil && w.Kind != WaitSignIn {
		w.Approvers = d.presentActor(t.Actor).deciders()
	}
	if w.Kind == WaitChild {
		w.Share, _ = d.share(t)
	}
	if refusal := d.cannotWait(t, &w); refusal != "" {
		d.endCall(t, c.ID, Result{IsError: true, Text: "Not run: " + refusal + "."})
		return
	}
	id := d.open(w)
	text := fmt.Sprintf("Pending, as wait %d: %s The outcome will come in a later message.", id, pendingWords[w.Kind])
	if detail != "" {
		text += "\n\n" + detail
	}
	d.endCall(t, c.ID, Result{Text: text, Wait: id})
}

var pendingWords = map[WaitKind]string{
	WaitApproval:   "it has not run, and needs approval on its card. Nothing that anyone types approves it.",
	WaitQuestion:   "the questions have been put to the person.",
	WaitSignIn:     "the person has been sent a private link to sign in.",
	WaitBackground: "the work goes on in the background.",
	WaitChild:      "the sub-agent is working.",
	WaitPlan:       "the plan is running.",
}

func (d *decision) cannotWait(t *Turn, w *Wait) string {
	open := 0
	for _, other := range d.s.Waits {
		if other.End == nil {
			open++
		}
	}
	nobodyMay := !slices.ContainsFunc(w.Approvers, func(id string) bool { return !w.NotSelf || id != t.Actor.ID })
	switch {
	case w.Kind == WaitBackground: // It has started already.
	case open >= maxOpenWaits:
		return fmt.Sprintf("this conversation already waits for %d things", maxOpenWaits)
	case w.Kind == WaitChild && d.s.children(t) >= d.caps().FanOut:
		return fmt.Sprintf("at most %d sub-agents may run at once", d.caps().FanOut)
	case w.Kind == WaitChild && w.Share.empty():
		return "this turn's budget has no share left for another sub-agent"
	case w.Repeat && nobodyMay:
		return "the same call has been made before with an unknown outcome, and the config names nobody who may approve a repeat"
	case (w.Kind == WaitApproval || w.gated()) && nobodyMay:
		return "it needs approval, and the config names nobody who may give it"
	}
	return ""
}

// TurnRested sets a turn aside until one of its waits has ended. Other turns run meanwhile.
type TurnRested struct {
	Turn int `json:"turn"`
}

func (ev *TurnRested) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) { t.enter(PhaseWaiting, e) })
}

// TurnWoke queues a turn that was waiting, or that gives way to another.
type TurnWoke struct {
	Turn int `json:"turn"`
}

func (ev *TurnWoke) apply(s *State, e *Entry) error {
	return s.change(ev.Turn, func(t *Turn) { t.enter(PhaseQueued, e) })
}

// resting reports whether a turn has nothing to do but wait.
func (s *State) resting(t *Turn) bool {
	return t.Parked && len(t.Ready) == 0 && !t.steered() && s.awaited(t) != nil
}

func (d *decision) wakeTurns() {
	for i := range d.s.Turns {
		if t := &d.s.Turns[i]; t.Phase == PhaseWaiting && !d.s.resting(t) {
			d.emit(&TurnWoke{Turn: t.ID})
		}
	}
}
