// Package state keeps conversations: their heads, logs, mail and files. All the functions share it.
//
// A [Store] method is one request, or one paged read. Any write may apply and still return an error, or apply late,
// so each is safe to repeat.
package state

import (
	"context"
	"errors"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
)

var (
	// ErrConflict means that a write's condition was false. An earlier try of the same write may be why.
	ErrConflict = errors.New("condition failed")
	// ErrNotFound means that there is no such conversation or blob.
	ErrNotFound = errors.New("not found")
)

// Head is a conversation's one mutable item.
type Head struct {
	// Mail goes up with every delivery.
	Mail     int64
	Epoch    int64
	Holder   string
	LeaseEnd conversation.Time
	// Attempts counts the leases taken since the last progress.
	Attempts int
	// Due is when a worker should next run, or zero for never.
	Due conversation.Time
	// BackoffUntil is set if the last holder left on purpose, without a release.
	BackoffUntil conversation.Time
	// Fault is set with it if that was for a bug. [Head.ReadFault] decodes it.
	Fault string
	Hints
}

// Hints are copied from the log to the head. They may be stale.
type Hints struct {
	// Checkpoint is the number of an entry from which the state can be rebuilt, or zero.
	Checkpoint int64
	// Agent is empty for a conversation that is not to be listed.
	Agent    string
	Activity status.Activity
	Audience string
	ActiveAt conversation.Time
}

// Update changes a head, on condition that Holder holds it.
type Update struct {
	Holder string
	Due    conversation.Time
	// Progress clears the head's attempts.
	Progress bool
	// Hints are left alone if nil.
	Hints *Hints
	// Fault is only for BackOff.
	Fault string
}

// Payload is stored content: in the item or, if too large for that, in the blob that it names.
type Payload struct {
	Body []byte
	Blob string
}

// Record is a log entry as it is stored. One that was forgotten has no payload.
type Record struct {
	Seq        int64
	Epoch      int64
	WriteID    string
	Checkpoint bool
	// At repeats the entry's time, so that a repair knows it when the payload is damaged.
	At conversation.Time
	Payload

	// damage is set if one of the item's own numbers could not be read. The record then counts as unreadable.
	damage error
}

// MailItem is mail as it is stored.
type MailItem struct {
	ID string
	Payload
}

// Due is a row of the index on due.
type Due struct {
	ID conversation.ID
	At conversation.Time
}

// Blob describes a stored object.
type Blob struct {
	Key      string
	Modified time.Time
}

// Store is the table and the bucket.
type Store interface {
	Heads
	Items
	Blobs
	Settings
	Rows
}

// Heads holds the mail counter, the lease and the timer.
type Heads interface {
	// Head is a consistent read.
	Head(ctx context.Context, id conversation.ID) (Head, error)
	// Announce adds 1 to mail and sets due, and creates the head if need be.
	Announce(ctx context.Context, id conversation.ID, now conversation.Time) error
	// Acquire takes a lease that is free, lapsed or already this holder's, and returns the head as it was before.
	// It makes the head due at the lease's end. If mail has made it due already, that time stays, which saves two
	// write units in each turn.
	Acquire(ctx context.Context, id conversation.ID, holder string, now, until conversation.Time) (Head, error)
	// Renew moves the lease's end and due to u.Due.
	Renew(ctx context.Context, id conversation.ID, u Update) error
	// Release gives the lease up, on condition that the mail counter is still mail.
	Release(ctx context.Context, id conversation.ID, mail int64, u Update) error
	// BackOff ends the lease without releasing it, and moves due to u.Due.
	BackOff(ctx context.Context, id conversation.ID, u Update) error
	// Due lists up to limit conversations that are due by until, oldest first. It may lag behind the heads.
	Due(ctx context.Context, until conversation.Time, limit int) ([]Due, error)
	// Recent lists conversations by their last activity, newest first. It may lag too.
	Recent(ctx context.Context, q Search) ([]Listed, error)
}

// Items holds the log and the mailbox. Every read is consistent.
type Items interface {
	// PutMail stores mail, unless the mailbox has mail with its id.
	PutMail(ctx context.Context, id conversation.ID, m MailItem) error
	Mailbox(ctx context.Context, id conversation.ID) ([]MailItem, error)
	DeleteMail(ctx context.Context, id conversation.ID, mailIDs []string) error
	// Append writes a record, on condition that its slot is empty.
	Append(ctx context.Context, id conversation.ID, r Record) error
	// Log reads the records from number from onwards.
	Log(ctx context.Context, id conversation.ID, from int64) ([]Record, error)
	// LogAndMail is Log and then Mailbox, in one request.
	LogAndMail(ctx context.Context, id conversation.ID, from int64) ([]Record, []MailItem, error)
	// Blank overwrites the records before number before with empty ones, which may vanish after expires.
	Blank(ctx context.Context, id conversation.ID, before int64, expires time.Time) error
}

// Blobs holds what is too large for an item.
type Blobs interface {
	PutBlob(ctx context.Context, key string, data []byte) error
	GetBlob(ctx context.Context, key string) ([]byte, error)
	ListBlobs(ctx context.Context, prefix string) ([]Blob, error)
	DeleteBlobs(ctx context.Context, keys []string) error
}

// Settings holds the little that belongs to no conversation.
type Settings interface {
	Paused(ctx context.Context, agent string) (bool, error)
	SetPaused(ctx context.Context, agent string, paused bool) error
	// Tally returns a counter, which is zero if nothing was added.
	Tally(ctx context.Context, name string) (Tally, error)
	// AddTally adds to a counter, unless it has the [Receipt] for writeID. The counter may vanish after expires.
	AddTally(ctx context.Context, name, writeID string, add Tally, expires time.Time) error
}
