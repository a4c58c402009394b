// Package tool lets a Go function be called by the agent.
//
// Describe the function with a [Func], and add it in the worker's main:
//
//	worker.Main(worker.Tool(restart))
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// Tool is something that the agent can call. [Func] is the usual one.
type Tool interface {
	// Define is called once, at start-up. An error keeps the worker from starting.
	Define() (Definition, error)
}

// Definition is a tool with its arguments as JSON, for one whose schema is not known until run time.
type Definition = Func[json.RawMessage]

// Func is a tool whose arguments are the struct A. The schema that the model sees is inferred from A: a field is
// required unless its json tag says omitempty or omitzero, and its jsonschema tag describes it.
//
// The functions are called only with arguments that fit the schema, and may be called concurrently.
type Func[A any] struct {
	// Name has 1 to 64 letters, digits, "_" and "-".
	Name string
	// Description tells the model what the tool does, and when to use it.
	Description string
	// Run does the work. The model reads an error's text, and takes it to mean that the call failed; wrap
	// [ErrUnknownOutcome] if it may have worked.
	Run func(ctx context.Context, call Call, args A) (Result, error)

	// Approval says whether a person must approve each call. Set either this or NeedsApproval.
	Approval Approval
	// NeedsApproval decides for each call. It must be quick, and do no I/O.
	NeedsApproval func(args A) bool

	// Replay says whether a call may run again after its worker was lost. The default is [ReplayNever].
	Replay Replay
	// Check, if set, is asked about such a call, in place of running it again. If it reports done, its result is the
	// call's. Otherwise the outcome is unknown, since the first call may still take effect.
	Check func(ctx context.Context, call Call, args A) (result Result, done bool, err error)

	// Background, if set, lets Run answer with [Started], and is how long the result is then waited for.
	Background time.Duration

	// Timeout limits one Run or Check. The default is a minute.
	Timeout time.Duration
	// Schema, if set, replaces the inferred JSON Schema, for rules such as enum that a struct cannot state.
	Schema json.RawMessage
}

// Approval says whether a person must approve a call.
type Approval string

// The approval policies.
const (
	ApprovalAlways Approval = "always"
	ApprovalNever  Approval = "never"
)

// Replay says what may be done about a call whose worker was lost.
type Replay string

// The replay classes.
const (
	// ReplayNever runs a call at most once. If its worker is lost, the model and the thread are told that the outcome
	// is unknown.
	ReplayNever Replay = "never"
	// ReplaySafe is for a tool that only reads, or that honours [Call.IdempotencyKey]. Such calls also run side by
	// side.
	ReplaySafe Replay = "safe"
)

// Call says which call this is, and for whom.
type Call struct {
	// IdempotencyKey is the same for every Run and Check of this call, and different for every other call.
	IdempotencyKey string
	// Conversation is the conversation's id, such as "slack:C024BE91L:1735689600.000100".
	Conversation string
	// Agent is the agent's name in the config.
	Agent string
	// Requester is the id of the person whose request this is. It comes from Baton, never from the model.
	Requester string
	// CallbackURL is set for a tool with Background. The body of one POST to it is the result. Keep it from people and
	// models.
	CallbackURL string
	// Secret fetches one of the worker's secrets by name. From then on its value is redacted from results and logs.
	Secret func(ctx context.Context, name string) (string, error)
}

// Result is what a call gives the model.
type Result struct {
	Text   string
	Images []Image
	// Files are attached in the thread. The model learns only their names.
	Files []File
	// Started means that the work goes on, and its result will come to [Call.CallbackURL].
	Started bool
	// Progress, if set, replaces the turn's progress line, which people see.
	Progress string
}

// Image is a PNG, JPEG, GIF or WebP file. Its format is read from its content.
type Image struct {
	Name string
	Data []byte
}

// Text returns a result that is only text.
func Text(text string) Result { return Result{Text: text} }

// JSON returns a result that is a value's JSON form.
func JSON(v any) (Result, error) {
	data, err := json.Marshal(v)
	if err != nil { // The work itself was done, so this must not read as its failure.
		return Result{}, errors.Join(ErrUnknownOutcome, err)
	}
	return Text(string(data)), nil
}

// ErrUnknownOutcome is for Run's error to wrap if the call may or may not have had its effect, as when a request was
// sent and no answer came. The model is then told not to repeat it.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

// File is a file for the people in the thread.
type File struct {
	Name string
	Data []byte
}

// Started returns the result of background work that has begun.
func Started(text string) Result { return Result{Text: text, Started: true} }
