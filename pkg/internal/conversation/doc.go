// Package conversation is Baton's pure core. It has no I/O, clock or randomness, and knows no vendor.
//
// [State.Fold] builds a state from log entries. [Next] takes that state, the mail, the outcomes of effects and the
// time, and returns [Actions]: events to log, effects to perform once they are logged, and when to decide again.
//
// This package owns the log and the turn. Each other part of the state belongs to a machine, in a package below:
//
//	intake      people's mail, until it is known who sent it and what it asks for
//	transcript  what a model is shown
//	wait        approvals, questions, sign-ins, callbacks, children and plans that a turn stands still for
//	plan        the stages of a plan
//	spend       a turn's caps and budget
//	schedule    a schedule's times and runs
//	outbox      posts, until they stand in the thread once
//	status      the signs of work in a thread
//	job         what has to be written elsewhere
//
// This package reads a machine's state freely, and changes it only by folding events. Where one event concerns several
// machines, a function here passes it to each.
//
// Files named format1*.go hold all that the fold reads besides events. They are part of the stored format.
package conversation

import (
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/codec"
	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/spend"
)

// These words are used everywhere, so they need no further import.
type (
	// ID names a conversation.
	ID = ident.ID
	// Thread is a place on a surface.
	Thread = ident.Thread
	// Person is someone who speaks or acts.
	Person = ident.Person
	// Place is where a request was made.
	Place = ident.Place
	// Actor is the authority that a turn works with.
	Actor = ident.Actor
	// Time is an instant in Unix milliseconds.
	Time = clock.Time
	// Mail is anything that arrives for a conversation.
	Mail = mail.Mail
	// Spend is what model calls used.
	Spend = spend.Spend
	// Failure is why a step or a turn did not succeed.
	Failure = failure.Failure
	// Event is one fact in the log.
	Event = machine.Event
	// Effect is something for the worker to do.
	Effect = machine.Effect
	// Outcome is what came of an effect.
	Outcome = machine.Outcome
	// Key identifies an effect.
	Key = machine.Key
)

// The two reasons why something stored cannot be read.
var (
	ErrCorrupt = codec.ErrCorrupt
	ErrNewer   = codec.ErrNewer
)

// At converts a reading of a real clock.
func At(t time.Time) Time { return clock.At(t) }
