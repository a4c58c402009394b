package conversation

import (
	"errors"
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/conversation/job"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/model"
)

// Replay says what may be done about a call whose outcome was lost.
type Replay string

// The replay classes.
const (
	// ReplayNever is for a tool that must not run twice.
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
	Replay Replay        `json:"replay,omitempty"`
	Start  machine.Start `json:"start,omitzero"`
	Result *Result       `json:"result,omitempty"`

	// These are set for a call that was approved. Address is where its tool ran at the time.
	Address    string `json:"address,omitempty"`
	Wait       int    `json:"wait,omitempty"`
	ApprovedBy string `json:"approvedBy,omitempty"`
	ByOperator bool   `json:"byOperator,omitempty"`
	// ApprovalStale is set if the same call has had an unknown outcome since, which the approver could not know.
	ApprovalStale bool `json:"approvalStale,omitempty"`

	// BackgroundMs is how long a callback is waited for. EarlyCallback is one that came before the tool returned.
	BackgroundMs  int64  `json:"backgroundMs,omitempty"`
	EarlyCallback string `json:"early,omitempty"`
}

// started reports whether the call has ever been started, and so may have had its effect.
func (c *Call) started() bool { return c.Replay != "" }

func (c *Call) approved() bool { return c.ApprovedBy != "" }

// Result is how a call ended.
type Result struct {
	Text    string       `json:"text"`
	IsError bool         `json:"isError,omitempty"`
	Files   []model.File `json:"files,omitempty"`
	// FilesDigest stands for the files' content, so that a result which repeats can be recognised.
	FilesDigest string `json:"filesDigest,omitempty"`
	// Unknown means that the call may or may not have had its effect.
	Unknown bool `json:"unknown,omitempty"`
	// Progress replaces the turn's progress line.
	Progress string `json:"progress,omitempty"`
	// Wait is set if the call is pending.
	Wait int `json:"wait,omitempty"`
	// KeepOut keeps the bot out of the thread until it is mentioned.
	KeepOut bool `json:"keepOut,omitempty"`
}

func (r *Result) fileParts() []model.Part {
	var parts []model.Part
	for _, file := range r.Files {
		parts = append(parts, model.Part{File: &file})
	}
	return parts
}

// openCalls returns copies of the round's calls that have no result yet.
func (t *Turn) openCalls() []Call {
	return machine.Without(t.Calls, func(c Call) bool { return c.Result != nil })
}

// step finds the open step with this key: a turn's model call, or one of its tool calls, which is returned as a copy.
func (s *State) step(k Key) (*Turn, *Call) {
	t := s.current()
	if t == nil {
		return nil, nil
	}
	if t.Attempt.Start.Is(k) {
		return t, nil
	}
	for _, c := range t.Calls {
		if c.Start.Is(k) {
			return t, &c
		}
	}
	return nil, nil
}

// changeCall applies a change to the open call that an event names.
func (s *State) changeCall(turn, call int, change func(*Turn, *Call)) error {
	if t := s.Turn(turn); t != nil {
		for i, c := range t.Calls {
			if c.ID == call && c.Result == nil {
				change(t, &t.Calls[i])
				return nil
			}
		}
	}
	return fmt.Errorf("turn %d has no open call %d", turn, call)
}

// ToolName returns the tool of an open call, or "".
func (s *State) ToolName(turn, call int) (name string) {
	_ = s.changeCall(turn, call, func(_ *Turn, c *Call) { name = c.Call.Name }) // A closed call has no name here.
	return name
}

// CallsReadied opens a round of the calls that were approved.
type CallsReadied struct {
	Turn int `json:"turn"`
}

func (ev *CallsReadied) apply(s *State, _ machine.Stamp) error {
	return s.changeTurn(ev.Turn, func(t *Turn) {
		t.Calls = t.Ready
		t.Ready = nil
	})
}

// ToolStarted opens a run of a call, or a check on one.
type ToolStarted struct {
	Turn         int    `json:"turn"`
	Call         int    `json:"call"`
	Replay       Replay `json:"replay"`
	Check        bool   `json:"check,omitempty"`
	BackgroundMs int64  `json:"backgroundMs,omitempty"`
}

func (ev *ToolStarted) apply(s *State, stamp machine.Stamp) error {
	return s.changeCall(ev.Turn, ev.Call, func(t *Turn, c *Call) {
		t.StepStarted(stamp)
		t.UpdatedAt = stamp.At
		c.Start = stamp.NewStart()
		c.Replay = ev.Replay
		c.BackgroundMs = ev.BackgroundMs
	})
}

// CalledBack keeps a callback that came before its tool had returned.
type CalledBack struct {
	Turn int    `json:"turn"`
	Call int    `json:"call"`
	Text string `json:"text"`
}

func (ev *CalledBack) apply(s *State, _ machine.Stamp) error {
	if ev.Text == "" {
		return errors.New("a callback has text")
	}
	return s.changeCall(ev.Turn, ev.Call, func(t *Turn, c *Call) {
		c.EarlyCallback = ev.Text
		if c.Wait == 0 { // An approved call's result is added when its round closes.
			s.mustReport(t, reportLine(c.Call.Name, string(wait.Done), ev.Text))
		}
	})
}

// ToolEnded closes a call. The round's last one passes all its results to the model.
type ToolEnded struct {
	Turn   int    `json:"turn"`
	Call   int    `json:"call"`
	Result Result `json:"result"`
	// Unconfirmed is the call's digest, if its outcome is unknown. Round is the round's, if this is its last call.
	Unconfirmed string `json:"unconfirmed,omitempty"`
	Round       string `json:"round,omitempty"`
}

func (ev *ToolEnded) apply(s *State, stamp machine.Stamp) error {
	return s.changeCall(ev.Turn, ev.Call, func(t *Turn, c *Call) {
		t.StepEnded(c.Start, stamp)
		t.UpdatedAt = stamp.At
		c.Start = machine.Start{}
		c.Result = &ev.Result
		if !ev.Result.Unknown { // Giving up on a call is no sign that the turn can get past it.
			s.Crashes = 0
		}
		if ev.Result.Progress != "" {
			t.Progress = ev.Result.Progress
			t.HadLine = true
		}
		if ev.Result.KeepOut {
			s.Intake.Mute()
			t.MustReport = append(t.MustReport, keepingOut)
		}
		s.confirm(c)
		s.addUnconfirmed(ev.Unconfirmed)
		t.countRound(ev.Round)
		s.auditCall(t, c, stamp)
		if len(t.openCalls()) == 0 {
			s.passOnResults(t, c.Wait != 0)
			t.Calls = nil
		}
	})
}

// passOnResults gives the model a finished round. The round in which an approved call was first made was closed long
// ago, with "pending", so its result comes as that of a wait.
func (s *State) passOnResults(t *Turn, wereApproved bool) {
	if !wereApproved {
		var results, files []model.Part
		for _, c := range t.Calls {
			result := &model.Result{CallID: c.Call.ID, Text: c.Result.Text, IsError: c.Result.IsError}
			results = append(results, model.Part{Result: result})
			files = append(files, c.Result.fileParts()...)
		}
		s.Transcript.AddResults(t.ID, append(results, files...))
		return
	}
	for _, c := range t.Calls {
		if c.Result.Wait != 0 { // It has opened another wait, which will have the result.
			continue
		}
		state := approvedStatus(c)
		s.mustReport(t, reportLine(c.Call.Name, state, c.Result.Text))
		s.tellModel(t, wait.KindApproval, transcript.Message{
			Kind: transcript.WaitResult, Turn: t.ID, Wait: c.Wait, Tool: c.Call.Name, Status: state,
			Parts: append([]model.Part{{Text: c.Result.Text}}, c.Result.fileParts()...),
		})
	}
}

func (s *State) auditCall(t *Turn, c *Call, stamp machine.Stamp) {
	record := job.Record{
		Turn: t.ID, Kind: "call", Tool: c.Call.Name, Input: c.Call.Input, By: c.ApprovedBy,
		Outcome: c.Outcome(c.Result), Detail: c.Result.Text,
	}
	if !c.approved() && c.started() && len(s.Waits.GrantsOf(c.Call.Name, t.Actor.ID)) > 0 {
		record.By = t.Actor.ID // Only the requester can choose "Always allow".
	}
	if w := s.Wait(c.Result.Wait); w != nil {
		switch w.Kind() {
		case wait.KindApproval: // Its decision is recorded, and then the call itself.
			return
		case wait.KindSignIn:
			record.Outcome = outcomeNotRun
		case wait.KindQuestion, wait.KindBackground, wait.KindChild, wait.KindPlan:
			record.Outcome = outcomeStarted
		}
	}
	s.audit(record, t.Actor, stamp)
}

func (s *State) audit(record job.Record, actor Actor, stamp machine.Stamp) {
	record.Agent = s.agentOf(s.Turn(record.Turn))
	record.Requester = actor.ID
	record.Channel = actor.Place.Channel
	s.Jobs.AddRecord(record, stamp)
}
