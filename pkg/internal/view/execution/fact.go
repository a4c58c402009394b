package execution

import "github.com/baton-agent/baton/pkg/internal/conversation"

// Fact is one thing that happened in an execution. Its JSON form is an event of the conversation's stream.
type Fact interface {
	// Type is that event's name.
	Type() string
}

// Asked is an execution's first fact.
type Asked struct {
	At   conversation.Time `json:"at"`
	Text string            `json:"text"`
}

// Stepped is the start of a model call.
type Stepped struct {
	Step  int    `json:"step"`
	Model string `json:"model"`
}

// Wrote is the next piece of a part of the text. Piece counts from zero in each part.
type Wrote struct {
	Part  int    `json:"part"`
	Piece int    `json:"piece"`
	Text  string `json:"text"`
}

// Finished closes a part.
type Finished struct {
	Part int `json:"part"`
}

// Retracted takes parts back.
type Retracted struct {
	Parts []int `json:"parts"`
	// Final is set if the execution has failed for good, so that nothing will take their place.
	Final bool `json:"-"`
}

// Called is a model's call of a tool.
type Called struct {
	Call
}

// Gated says that a call needs a decision.
type Gated struct {
	CallID string `json:"toolCallId"`
}

// Decided is the end of a call's wait for a decision.
type Decided struct {
	CallID   string `json:"toolCallId"`
	Approved bool   `json:"approved"`
	// Outcome is approved, denied, expired or withdrawn.
	Outcome string `json:"outcome"`
}

// Returned is a call's result.
type Returned struct {
	CallID  string `json:"toolCallId"`
	Output  string `json:"output"`
	IsError bool   `json:"isError"`
}

// Moved is a change of status or lifecycle.
type Moved struct {
	Progress
	// Truncated is set if the model's length limit cut the last response off.
	Truncated bool `json:"-"`
}

// Type implements [Fact].
func (Asked) Type() string { return "request" }

// Type implements [Fact].
func (Stepped) Type() string { return "step" }

// Type implements [Fact].
func (Wrote) Type() string { return "text" }

// Type implements [Fact].
func (Finished) Type() string { return "text-end" }

// Type implements [Fact].
func (Retracted) Type() string { return "retract" }

// Type implements [Fact].
func (Called) Type() string { return "tool-call" }

// Type implements [Fact].
func (Gated) Type() string { return "approval-request" }

// Type implements [Fact].
func (Decided) Type() string { return "approval-decision" }

// Type implements [Fact].
func (Returned) Type() string { return "tool-result" }

// Type implements [Fact].
func (Moved) Type() string { return "status" }
