package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// journal reads and appends to the log for one slice, and holds the state that follows from it.
type journal struct {
	state.Replica
	p     *env.Platform
	id    conversation.ID
	epoch int64
	log   *slog.Logger
}

func (j *journal) read(ctx context.Context, from int64) error {
	return persist(ctx, func(ctx context.Context) error {
		records, err := j.p.Store.Log(ctx, j.id, from)
		if err != nil {
			return err
		}
		return j.fold(ctx, records)
	})
}

// fold applies records. A higher epoch in any of them means that another worker has taken over, which ends the
// slice (the protocol's rule 4).
func (j *journal) fold(ctx context.Context, records []state.Record) error {
	for _, r := range records {
		if r.Epoch > j.epoch {
			return errReplaced
		}
	}
	return j.Fold(ctx, j.p.Store, records)
}

// append writes an entry into the next slot, if that is empty (the protocol's rule 2). It reports false if another
// entry took the slot; that one is folded, and the caller decides again.
//
// After an error the outcome may be unknown, so the slice must end without a release.
func (j *journal) append(ctx context.Context, events ...conversation.Event) (won bool, err error) {
	entry := &conversation.Entry{Epoch: j.epoch, At: conversation.At(j.p.Now()), Events: events}
	data, err := entry.Encode()
	if err != nil {
		return false, err
	}
	record := state.Record{Seq: j.Seq + 1, Epoch: j.epoch, WriteID: j.p.NewID(), Checkpoint: entry.IsCheckpoint(), At: entry.At}
	err = persist(ctx, func(ctx context.Context) (err error) {
		record.Payload, err = state.Pack(ctx, j.p.Store, state.BlobKey(j.id, record.Seq, record.WriteID), data)
		return err
	})
	if err != nil {
		return false, err
	}
	// The state comes from the stored bytes, so that it is what any later worker will fold.
	own := record
	own.Payload = state.Payload{Body: data}
	err = persist(ctx, func(ctx context.Context) error {
		tail := []state.Record{own}
		if err := j.p.Store.Append(ctx, j.id, record); err != nil {
			var readErr error
			// The write may have applied all the same, so read what the slot holds.
			tail, readErr = j.p.Store.Log(ctx, j.id, record.Seq)
			if readErr != nil || len(tail) == 0 {
				return errors.Join(err, readErr) // The same append is tried again.
			}
		}
		won = tail[0].WriteID == record.WriteID
		if won {
			tail[0] = own
		}
		return j.fold(ctx, tail)
	})
	if err != nil {
		return false, fmt.Errorf("entry %d: %w", record.Seq, err)
	}
	if won {
		j.observe(record.Seq, events)
	}
	return won, nil
}

// hints returns what the head should say about the log. App Home is left out of listings.
func (j *journal) hints() state.Hints {
	s := &j.State
	if s.Agent == "" || j.id.Kind() == ident.KindHome {
		return state.Hints{Checkpoint: j.Checkpoint}
	}
	h := state.Hints{Checkpoint: j.Checkpoint, Agent: s.Agent, Activity: s.ListedActivity(), ActiveAt: s.ActiveAt}
	if s.Joined {
		thread, _ := j.id.Thread()
		h.Audience = thread.Channel
	}
	return h
}
