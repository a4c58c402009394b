package ops

import (
	"context"
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// walk folds a log one event at a time. Unlike a worker it starts as early as it can, and goes past what it cannot
// read to the next checkpoint.
type walk struct {
	blobs state.Blobs
	// before sees each event with the state that it applies to. broken, if set, hears of each stretch that is skipped.
	before func(s *conversation.State, e *conversation.Entry, ev conversation.Event)
	broken func(err error)

	state conversation.State
	// seq is the last entry folded, and trouble is why those after it were not.
	seq     int64
	trouble error
}

func (w *walk) run(ctx context.Context, records []state.Record) error {
	for i, rec := range records {
		if !rec.Checkpoint && (w.trouble != nil || rec.Seq != w.seq+1 || len(rec.Body) == 0 && rec.Blob == "") {
			// Before the first entry folded, a gap is only the past that was forgotten or not asked for.
			if w.trouble == nil && (w.seq > 0 || i == len(records)-1) {
				w.fail(fmt.Errorf("%w: entry %d is missing", conversation.ErrCorrupt, w.seq+1))
			}
			continue
		}
		switch err := w.fold(ctx, rec); {
		case state.Unreadable(err):
			w.fail(err)
		case err != nil:
			return err
		default:
			w.seq, w.trouble = rec.Seq, nil
		}
	}
	return nil
}

func (w *walk) fail(err error) {
	if w.trouble = err; w.broken != nil {
		w.broken(err)
	}
}

func (w *walk) fold(ctx context.Context, rec state.Record) error {
	entry, _, err := rec.Entry(ctx, w.blobs)
	if err != nil {
		return err
	}
	if entry.IsCheckpoint() != rec.Checkpoint {
		return fmt.Errorf("%w: entry %d and its item disagree on whether it is a checkpoint", conversation.ErrCorrupt, rec.Seq)
	}
	for _, ev := range entry.Events {
		w.before(&w.state, entry, ev)
		if err := w.state.Fold(&conversation.Entry{Epoch: entry.Epoch, At: entry.At, Events: []conversation.Event{ev}}); err != nil {
			return fmt.Errorf("entry %d: %w", rec.Seq, err)
		}
	}
	return nil
}
