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

// journal is the slice's end of the log.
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

// fold is rule 4: a higher epoch anywhere in what was read ends the slice.
func (j *journal) fold(ctx context.Context, records []state.Record) error {
	for _, r := range records {
		if r.Epoch > j.epoch {
			return errReplaced
		}
	}
	return j.Fold(ctx, j.p.Store, records)
}

// append is rule 2. It reports false if another entry took the slot; that one is folded, and the caller decides
// again. After an error the outcome may be unknown, so the slice must end without a release.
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
			if tail, readErr = j.p.Store.Log(ctx, j.id, record.Seq); readErr != nil || len(tail) == 0 {
				return errors.Join(err, readErr) // The same append is tried again.
			}
		}
		if won = tail[0].WriteID == record.WriteID; won {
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

func (j *journal) hints() state.Hints {
	h := state.Hints{Checkpoint: j.Checkpoint}
	if s := &j.State; s.Agent != "" && j.id.Kind() != ident.KindHome {
		h.Agent, h.Stage, h.ActiveAt = s.Agent, s.ListedActivity(), s.ActiveAt
		if thread, _ := j.id.Thread(); s.Joined {
			h.Audience = thread.Channel
		}
	}
	return h
}
