package conversation

import (
	"fmt"
	"slices"

	"github.com/baton-agent/baton/pkg/model"
)

// maxParallel is how many safe calls run side by side. Any other call runs alone, in the model's order.
const maxParallel = 8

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
}

// Verdict is what the present tool policy says about a call.
type Verdict struct {
	// Refusal, if set, is why the call cannot run, in words for the model.
	Refusal string
	Replay  Replay
}

// Vet asks for verdicts. It is needed when a slice inherits calls, as the policy may have changed since.
type Vet struct {
	Actor Person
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
	if d.plan.Verdicts == nil {
		d.plan.Verdicts = map[int]Verdict{}
	}
	d.plan.Verdicts[call] = v
}

// RunTool runs a call or, with Check, asks the tool whether the call was done.
type RunTool struct {
	Start Key
	Turn  int
	Actor Person
	Call  Call
	Check bool
	// IdempotencyKey is the same for every run of this call.
	IdempotencyKey string
}

// Key implements [Effect].
func (e RunTool) Key() Key { return e.Start }

// ToolStarted opens a run of a call, or a check on one.
type ToolStarted struct {
	Turn   int    `json:"turn"`
	Call   int    `json:"call"`
	Replay Replay `json:"replay"`
	Check  bool   `json:"check,omitempty"`
}

func (ev *ToolStarted) apply(s *State, e *Entry) error {
	return s.changeCall(ev.Turn, ev.Call, func(t *Turn, c *Call) {
		t.stepStarted(e)
		c.Start, c.Replay, t.UpdatedAt = s.start(e), ev.Replay, e.At
	})
}

// ToolEnded closes a call. The round's last one adds all its results to the transcript.
type ToolEnded struct {
	Turn   int    `json:"turn"`
	Call   int    `json:"call"`
	Result Result `json:"result"`
}

func (ev *ToolEnded) apply(s *State, e *Entry) error {
	return s.changeCall(ev.Turn, ev.Call, func(t *Turn, c *Call) {
		t.stepEnded(c.Start, e)
		c.Start, c.Result, t.UpdatedAt = Start{}, &ev.Result, e.At
		if !ev.Result.Unknown { // Giving up on a call is no sign that the turn can get past it.
			s.Crashes = 0
		}
		if ev.Result.Progress != "" {
			t.Progress = ev.Result.Progress
		}
		if find(t.Calls, func(c *Call) bool { return c.Result == nil }) == nil {
			s.Transcript, t.Calls = append(s.Transcript, t.results()), nil
		}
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
		for _, f := range c.Result.Files {
			files = append(files, model.Part{File: &f})
		}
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

// runCalls starts the calls that can start now.
func (d *decision) runCalls(t *Turn) {
	running, alone := 0, false
	for _, c := range t.Calls {
		if d.running(c.Start) {
			running++
			alone = alone || c.Replay != ReplaySafe
		}
	}
	for _, c := range slices.Clone(t.Calls) {
		if c.Result != nil || d.running(c.Start) {
			continue
		}
		if c.Replay == ReplayNever {
			d.endUnknown(t, c, "its worker was lost")
			continue
		}
		if !d.mayStep() {
			return
		}
		v, ok := d.plan.Verdicts[c.ID]
		if !ok {
			d.perform(Vet{Actor: t.Actor, Calls: slices.Clone(t.Calls)})
			return
		}
		switch {
		case c.Replay != "" && (v.Refusal != "" || v.Replay != c.Replay):
			d.endUnknown(t, c, "its worker was lost")
		case v.Refusal != "":
			d.endCall(t, c.ID, Result{Text: v.Refusal, IsError: true})
		case alone || running >= maxParallel || running > 0 && v.Replay != ReplaySafe:
			return
		case running > 0 && t.Steps >= d.Rules.Caps.Steps, running == 0 && !d.withinCaps(t):
			return
		default:
			d.startCall(t, c, v)
			running, alone = running+1, v.Replay != ReplaySafe
		}
	}
}

func (d *decision) startCall(t *Turn, c Call, v Verdict) {
	check := c.Replay == ReplayCheck
	d.emit(&ToolStarted{Turn: t.ID, Call: c.ID, Replay: v.Replay, Check: check})
	c.Replay = v.Replay
	d.perform(RunTool{
		Start: Key(d.s.Last.Start), Turn: t.ID, Actor: t.Actor, Call: c, Check: check,
		IdempotencyKey: fmt.Sprintf("%s-%d", Digest(d.ID), c.ID),
	})
}

func (d *decision) endCall(t *Turn, call int, r Result) {
	d.emit(&ToolEnded{Turn: t.ID, Call: call, Result: r})
	delete(d.plan.Verdicts, call)
}

// endUnknown closes a call that started and gave no result. If it may have had an effect, the thread is told too.
func (d *decision) endUnknown(t *Turn, c Call, why string) {
	if c.Replay == ReplaySafe {
		d.endCall(t, c.ID, Result{IsError: true, Text: "The call gave no result, because " + why + "."})
		return
	}
	d.endCall(t, c.ID, Result{IsError: true, Unknown: true, Text: "The outcome of this call is unknown, because " + why +
		". It may or may not have had its effect, and it was not run again. Do not repeat it unless you have " +
		"made sure that it did not happen, or the person asks you to."})
	d.say(Post{Kind: PostNotice, Turn: t.ID, Text: fmt.Sprintf("The outcome of `%s` is unknown, because %s. "+
		"It may or may not have taken effect, and I have not run it again.", c.Call.Name, why)})
}

// closeCalls gives every open call a result, so that the transcript stays well formed when a turn ends early.
func (d *decision) closeCalls(t *Turn) {
	for _, c := range slices.Clone(t.Calls) {
		switch {
		case c.Result != nil:
		case c.Replay != "":
			d.endUnknown(t, c, "the turn ended while it was running")
		default:
			d.endCall(t, c.ID, Result{IsError: true, Text: "Not run: the turn ended first."})
		}
	}
}

// ToolReturned is the outcome of [RunTool].
type ToolReturned struct {
	Start  Key
	Result Result
	// Lost, if set, says why there is no result: "it timed out after 30s".
	Lost string
}

func (o ToolReturned) settle(d *decision) {
	switch t, c := d.s.step(o.Start); {
	case c == nil:
	case o.Lost != "":
		d.endUnknown(t, *c, o.Lost)
	default:
		d.endCall(t, c.ID, o.Result)
	}
}
