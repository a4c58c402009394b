package wait

import (
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/plan"
	"github.com/baton-agent/baton/pkg/internal/conversation/spend"
)

// Kind says what is waited for.
type Kind string

// The kinds of wait. Switches on them have no default, so the linter lists each place that a new kind must touch.
const (
	KindApproval   Kind = "approval"
	KindQuestion   Kind = "question"
	KindSignIn     Kind = "sign_in"
	KindBackground Kind = "background"
	KindChild      Kind = "child"
	KindPlan       Kind = "plan"
)

// Detail is the part of a wait that is particular to its kind. Once a wait has ended, its detail is empty.
type Detail interface {
	kind() Kind
	// pending tells the model what is happening meanwhile.
	pending() string
	// store fills in the detail's part of the stored form.
	store(*format1Wait)
}

// Approval waits for a person to allow a call, or a plan's stage.
type Approval struct {
	// Input is the call's arguments, or the stage's task.
	Input string
	// Address is a hash of where the tool runs.
	Address string
	// Repeat is set if the same call has had an unknown outcome.
	Repeat bool
	// OfferAlways is set if the policy permits "Always allow".
	OfferAlways bool
}

func (*Approval) kind() Kind { return KindApproval }

func (*Approval) pending() string {
	return "it has not run, and needs approval on its card. Nothing that anyone types approves it."
}

// Questions waits for a person's answers.
type Questions struct{ List []Question }

func (*Questions) kind() Kind      { return KindQuestion }
func (*Questions) pending() string { return "the questions have been put to the person." }

// SignIn waits for the requester to connect their account at an MCP server.
type SignIn struct{ Server string }

func (*SignIn) kind() Kind      { return KindSignIn }
func (*SignIn) pending() string { return "the person has been sent a private link to sign in." }

// Background waits for a tool to call back.
type Background struct {
	// CallDigest recognises the same call, should the model make it again.
	CallDigest string
	// Unsure is set if nobody knows whether the work began.
	Unsure bool
}

func (*Background) kind() Kind      { return KindBackground }
func (*Background) pending() string { return "the work goes on in the background." }

// Child waits for a sub-agent.
type Child struct {
	// ID is the child's conversation. It is empty until the child has been started.
	ID    ident.ID
	Task  string
	Share spend.Share
}

func (*Child) kind() Kind      { return KindChild }
func (*Child) pending() string { return "the sub-agent is working." }

// Plan waits for a graph of sub-agents.
type Plan struct{ Stages plan.Stages }

func (*Plan) kind() Kind      { return KindPlan }
func (*Plan) pending() string { return "the plan is running." }

// As returns a wait's detail if it is of kind D, and otherwise nil.
func As[D any](w *Wait) *D {
	detail, _ := any(w.Detail).(*D)
	return detail
}

// ChildID returns the conversation of the child that is waited for, or "".
func (w *Wait) ChildID() ident.ID {
	if child := As[Child](w); child != nil {
		return child.ID
	}
	return ""
}

// Stages returns the stages of the plan that is waited for, or nothing.
func (w *Wait) Stages() plan.Stages {
	if detail := As[Plan](w); detail != nil {
		return detail.Stages
	}
	return nil
}

// Questions returns the questions that are asked, or nothing.
func (w *Wait) Questions() []Question {
	if questions := As[Questions](w); questions != nil {
		return questions.List
	}
	return nil
}
