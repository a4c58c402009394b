// Package job is the machine for what a conversation has to write elsewhere: mail to other conversations, the list of
// schedules, home pages and the audit. A job is logged first, and may be repeated without harm.
//
// Jobs for one destination are done in order, and hold up no others. One that keeps failing is given up in the end,
// and that is said.
package job

import (
	"cmp"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
)

// Job is one thing to write elsewhere. One of Send, Listing and Home is set.
type Job struct {
	ID      int               `json:"id"`
	Send    *Envelope         `json:"letter,omitempty"`
	Listing *schedule.Listing `json:"listing,omitempty"`
	Home    *mail.HomeRequest `json:"visit,omitempty"`

	QueuedAt clock.Time `json:"queuedAt,omitempty"`
	// Backoff is set on the first job for a destination that is failing.
	Backoff Backoff `json:"trouble,omitzero"`
}

// Envelope is mail with its address. To is empty while a schedule's run has no thread yet.
type Envelope struct {
	To   ident.ID  `json:"to,omitempty"`
	Mail mail.Mail `json:"mail"`
}

// Destination is where a job goes: a conversation's id, [ToListings] or [ToHome].
func (j Job) Destination() string {
	switch {
	case j.Send != nil:
		return string(j.Send.To)
	case j.Listing != nil:
		return ToListings
	}
	return ToHome
}

// What names the kind of job, for an operator.
func (j Job) What() string {
	switch {
	case j.Send != nil:
		return mailWords(j.Send.Mail.Kind)
	case j.Listing != nil:
		return "an update"
	}
	return "a visit"
}

func mailWords(kind mail.Kind) string { return string(kind) + " mail" }

func (j Job) lacksAddress() bool { return j.Send != nil && j.Send.To == "" }

// Backoff is why something failed, and when it is tried again. The zero value means that all is well.
type Backoff struct {
	clock.Retry
	// Since is when the first try failed.
	Since clock.Time `json:"since,omitempty"`
	// Reason is for operators, with secrets redacted.
	Reason string `json:"reason,omitempty"`
}

// Failing reports whether the last try failed.
func (b Backoff) Failing() bool { return b.Tries > 0 }

// after returns the backoff after one more failure.
func (b Backoff) after(reason string, now clock.Time) Backoff {
	tries := b.Tries + 1
	return Backoff{
		Retry:  clock.Retry{At: now.Add(clock.LongBackoff(tries)), Tries: tries},
		Since:  cmp.Or(b.Since, now),
		Reason: reason,
	}
}

// GivenUp records jobs or audit records that will never be done. It holds nothing that anyone said.
type GivenUp struct {
	// To is the destination, and What is the kind of job.
	To     string     `json:"to"`
	What   string     `json:"what"`
	Count  int        `json:"count"`
	At     clock.Time `json:"at"`
	Reason string     `json:"reason"`
}

// Forgets reports whether it was a request to forget, so that a child is still stored.
func (g GivenUp) Forgets() bool { return g.What == mailWords(mail.KindForget) }

// Record is the audit record of a tool call or a decision. It is kept apart from the conversation, and outlives it.
type Record struct {
	// N numbers a conversation's records.
	N     int        `json:"n"`
	At    clock.Time `json:"at"`
	Agent string     `json:"agent"`
	Turn  int        `json:"turn,omitempty"`
	// Kind is "call", or the kind of a wait that has ended.
	Kind      string `json:"kind"`
	Requester string `json:"requester"`
	Channel   string `json:"channel,omitempty"`
	Tool      string `json:"tool"`
	Input     string `json:"input,omitempty"`
	// By is who approved or decided.
	By string `json:"by,omitempty"`
	// Outcome is a wait's ending, or for a call "ok", "error", "unknown", "started" or "not run".
	Outcome string `json:"outcome"`
	Detail  string `json:"detail,omitempty"`
}
