package state

import (
	"context"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// Observer is shown an event, the entry that it is in, and the state before it.
type Observer func(s *conversation.State, e *conversation.Entry, ev conversation.Event)

// Replay folds a log for a reader who wants its history. A worker starts at the last checkpoint and stops at damage.
// A replay starts as early as it can, and skips from damage to the next checkpoint.
type Replay struct {
	Replica
	Blobs Blobs
	// OnEvent sees each event before it is folded.
	OnEvent Observer
	// OnDamage, if set, is told of each stretch of entries that is skipped.
	OnDamage func(err error)
	// Damage is why the entries after Seq were not folded, or nil.
	Damage error
}

// Run folds the next records. It returns only errors that may pass; the others become Damage.
func (r *Replay) Run(ctx context.Context, records []Record) error {
	for i, rec := range records {
		erased := len(rec.Body) == 0 && rec.Blob == ""
		follows := rec.Seq == r.Seq+1 && !erased
		switch {
		case rec.Checkpoint:
		case r.Damage != nil:
			continue
		case !follows:
			// A gap at the start is only the past that was forgotten or not asked for, if a checkpoint comes after it.
			if r.Seq > 0 || i == len(records)-1 {
				r.noteDamage(r.errMissing())
			}
			continue
		}
		err := r.foldRecord(ctx, r.Blobs, rec, r.OnEvent)
		switch {
		case Unreadable(err):
			r.noteDamage(err)
		case err != nil:
			return err
		default:
			r.Damage = nil
		}
	}
	return nil
}

func (r *Replay) noteDamage(err error) {
	r.Damage = err
	if r.OnDamage != nil {
		r.OnDamage(err)
	}
}
