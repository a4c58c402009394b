package state

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// Unreadable reports whether an error is about what is stored, so that trying again soon will not help.
func Unreadable(err error) bool {
	return errors.Is(err, conversation.ErrCorrupt) || errors.Is(err, conversation.ErrNewer)
}

// Replica is a fold of a log, as far as it has been read.
type Replica struct {
	State conversation.State
	// Seq is the number of the last entry folded, and Checkpoint that of the last checkpoint among them.
	Seq, Checkpoint int64
	// Bytes is the size of the entries from that checkpoint on.
	Bytes int
	// At is when the last entry was written.
	At conversation.Time
}

// Fold applies the records that follow Seq, starting at the last checkpoint among them. After an error that is not
// [Unreadable], it can be called again.
func (r *Replica) Fold(ctx context.Context, b Blobs, records []Record) error {
	for i, rec := range slices.Backward(records) {
		if rec.Checkpoint {
			records = records[i:]
			break
		}
	}
	for _, rec := range records {
		if rec.Seq <= r.Seq {
			continue
		}
		if rec.Seq != r.Seq+1 && !rec.Checkpoint {
			return r.errMissing()
		}
		if err := r.foldRecord(ctx, b, rec, nil); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replica) errMissing() error {
	return fmt.Errorf("%w: entry %d is missing", conversation.ErrCorrupt, r.Seq+1)
}

// foldRecord applies one record. before may be nil.
func (r *Replica) foldRecord(ctx context.Context, b Blobs, rec Record, before Observer) error {
	entry, size, err := rec.Entry(ctx, b)
	if err != nil {
		return err
	}
	if entry.IsCheckpoint() != rec.Checkpoint {
		return fmt.Errorf("%w: entry %d and its item disagree on whether it is a checkpoint", conversation.ErrCorrupt, rec.Seq)
	}
	for i, ev := range entry.Events {
		if before != nil {
			before(&r.State, entry, ev)
		}
		one := conversation.Entry{Epoch: entry.Epoch, At: entry.At, Events: entry.Events[i : i+1]}
		if err := r.State.Fold(&one); err != nil {
			return fmt.Errorf("entry %d: %w", rec.Seq, err)
		}
	}
	if rec.Checkpoint {
		r.Checkpoint = rec.Seq
		r.Bytes = 0
	}
	r.Seq = rec.Seq
	r.Bytes += size
	r.At = entry.At
	return nil
}

// Load folds a conversation's log, for a reader that holds no lease.
func Load(ctx context.Context, s Store, id conversation.ID) (*Replica, error) {
	head, err := s.Head(ctx, id)
	if err != nil {
		return nil, err
	}
	records, err := s.Log(ctx, id, head.Checkpoint)
	if err != nil {
		return nil, err
	}
	r := &Replica{}
	return r, r.Fold(ctx, s, records)
}
