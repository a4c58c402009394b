package conversation

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/model"
)

// Replay says what may be done about a call whose outcome was lost.
type Replay string

// The replay classes.
const (
	ReplayNever Replay = "never"
	ReplaySafe  Replay = "safe"
	// ReplayCheck is for a tool that can say whether a call was done.
	ReplayCheck Replay = "check"
)

// Call is a tool call in a turn's open round.
type Call struct {
	// ID is unique in the conversation, which a model's own id need not be.
	ID   int        `json:"id"`
	Call model.Call `json:"call"`
	// Replay is the class under which the call was first started. It is empty until then.
	Replay Replay  `json:"replay,omitempty"`
	Start  Start   `json:"start,omitzero"`
	Result *Result `json:"result,omitempty"`
	// These are set for a call that was approved. Address is its wait's.
	Address    string `json:"address,omitempty"`
	Wait       int    `json:"wait,omitempty"`
	ApprovedBy string `json:"approvedBy,omitempty"`
	ByOperator bool   `json:"byOperator,omitempty"`
	// BackgroundMs is how long a callback is waited for, and Early is one that came before the tool returned.
	BackgroundMs int64  `json:"backgroundMs,omitempty"`
	Early        string `json:"early,omitempty"`
}

// Result is how a call ended.
type Result struct {
	Text    string       `json:"text"`
	IsError bool         `json:"isError,omitempty"`
	Files   []model.File `json:"files,omitempty"`
	// Unknown means that the call may or may not have had its effect.
	Unknown bool `json:"unknown,omitempty"`
	// Progress replaces the turn's progress line.
	Progress string `json:"progress,omitempty"`
	// Wait is set if the call is pending.
	Wait int `json:"wait,omitempty"`
	// KeepOut keeps the bot out of the thread until it is mentioned.
	KeepOut bool `json:"keepOut,omitempty"`
}

func (r *Result) parts() []model.Part {
	parts := []model.Part{{Text: r.Text}}
	for _, f := range r.Files {
		parts = append(parts, model.Part{File: &f})
	}
	return parts
}

// Verdict is what the present tool policy says about a call.
type Verdict struct {
	// Refusal, if set, is why the call cannot run, in words for the model.
	Refusal string
	Replay  Replay
	// Approval, if set, is needed first. Wait, if set, is all that the call does.
	Approval, Wait *Wait
	// ApproverGroups lists the groups of Approval that the call's approver is in, if it has one.
	ApproverGroups []string
	// Background is how long to wait for a callback, if the tool may answer "started".
	Background time.Duration
	// Timeout is how long a run may take.
	Timeout time.Duration
}

// Vet asks for verdicts. It is needed when a slice inherits calls, as the policy may have changed since.
type Vet struct {
	Actor Actor
	Calls []Call
}

// Key implements [Effect].
func (Vet) Key() Key { return keyVet }

// Vetted is the outcome of [Vet].
type Vetted map[int]Verdict

func (o Vetted) settle(d *decision) {
	for id, v := range o {
		d.learn(id, v)
	}
}

func (d *decision) learn(call int, v Verdict) {
	if d.plan.Memo.Verdicts == nil {
		d.plan.Memo.Verdicts = map[int]Verdict{}
	}
	d.plan.Memo.Verdicts[call] = v
}

// RunTool runs a call or, with Check, asks the tool whether the call was done.
type RunTool struct {
	Start Key
	Turn  int
	Actor Actor
	Call  Call
	Check bool
	// Approved is set if the call needed approval, and has it.
	Approved bool
	// IdempotencyKey is the same for every run of this call.
	IdempotencyKey string
}

// Key implements [Effect].
func (e RunTool) Key() Key { return e.Start }

// ToolStarted opens a run of a call, or a check on one.
type ToolStarted struct {
	Turn         int    `json:"turn"`
	Call         int    `json:"call"`
	Replay       Replay `json:"replay"`
	Check        bool   `json:"check,omitempty"`
	BackgroundMs int64  `json:"backgroundMs,omitempty"`
}

func (ev *ToolStarted) apply(s *State, e *Entry) error {
	return s.changeCall(ev.Turn, ev.Call, func(t *Turn, c *Call) {
		t.stepStarted(e)
		c.Start, c.Replay, c.BackgroundMs, t.UpdatedAt = s.start(e), ev.Replay, ev.BackgroundMs, e.At
	})
}

// ToolEnded closes a call. The round's last one adds all its results to the transcript.
type ToolEnded struct {
	Turn   int    `json:"turn"`
	Call   int    `json:"call"`
	Result Result `json:"result"`
	// Unconfirmed is the call's digest, if its outcome is unknown. Round is the round's, if this is its last call.
	Unconfirmed string `json:"unconfirmed,omitempty"`
	Round       string `json:"round,omitempty"`
}

func (ev *ToolEnded) apply(s *State, e *Entry) error {
	return s.changeCall(ev.Turn, ev.Call, func(t *Turn, c *Call) {
		t.stepEnded(c.Start, e)
		c.Start, c.Result, t.UpdatedAt = Start{}, &ev.Result, e.At
		if !ev.Result.Unknown { // Giving up on a call is no sign that the turn can get past it.
			s.Crashes = 0
		}
		if ev.Result.Progress != "" {
			t.Progress, t.HadLine = ev.Result.Progress, true
		}
		if ev.Result.KeepOut {
			s.Muted, t.Owed = true, append(t.Owed, keepingOut)
		}
		s.confirm(c)
		s.distrust(ev.Unconfirmed)
		t.countRound(ev.Round)
		s.auditCall(t, c, e.At)
		switch {
		case slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Result == nil }):
			return
		case c.Wait != 0:
			s.heardResults(t)
		default:
			s.Transcript = append(s.Transcript, t.results())
		}
		t.Calls = nil
	})
}

// ToolName returns the tool of a call in the open round, or "".
func (s *State) ToolName(turn, call int) (name string) {
	_ = s.changeCall(turn, call, func(_ *Turn, c *Call) { name = c.Call.Name }) // A closed call has no name here.
	return name
}

func (t *Turn) results() Message {
	var results, files []model.Part
	for _, c := range t.Calls {
		results = append(results, model.Part{Result: &model.Result{CallID: c.Call.ID, Text: c.Result.Text, IsError: c.Result.IsError}})
		files = append(files, c.Result.parts()[1:]...)
	}
	return Message{Kind: Results, Turn: t.ID, Parts: append(results, files...)}
}

func (s *State) changeCall(turn, call int, f func(*Turn, *Call)) error {
	if t := s.Turn(turn); t != nil {
		if c := find(t.Calls, func(c *Call) bool { return c.ID == call && c.Result == nil }); c != nil {
			f(t, c)
			return nil
		}
	}
	return fmt.Errorf("turn %d has no open call %d", turn, call)
}
