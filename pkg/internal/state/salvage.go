package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
)

// Salvage is what can be made of a log that may be damaged.
type Salvage struct {
	// State is the fold up to the last good entry.
	State conversation.State
	conversation.Loss
	// Cause is why the rest cannot be folded, or nil if nothing is lost.
	Cause error
	// Epoch is the highest in the log.
	Epoch int64
}

// ReadSalvage reads a log from the checkpoint that its head names or, if that is damaged too, from its start.
func ReadSalvage(ctx context.Context, s Store, id conversation.ID, from int64, now conversation.Time) (*Salvage, error) {
	records, err := s.Log(ctx, id, from)
	if err != nil {
		return nil, err
	}
	v, good := &Salvage{}, records
	for {
		r := &Replica{}
		if err = r.Fold(ctx, s, good); err == nil {
			v.State, v.After, v.Last = r.State, r.Seq, r.Seq
			break
		} else if !Unreadable(err) {
			return nil, err
		}
		// An entry that fails halfway spoils the state, so the fold begins again without it.
		v.Cause, good = cmp.Or(v.Cause, err), good[:failedAt(good, r.Seq)]
	}
	if v.Cause != nil && v.After == 0 && from > 1 {
		return ReadSalvage(ctx, s, id, 0, now)
	}
	for _, rec := range records {
		v.Epoch = max(v.Epoch, rec.Epoch)
	}
	return v, v.survey(ctx, s, records[len(good):], now)
}

// failedAt is the index of the record on which a fold failed, after it had got as far as seq.
func failedAt(records []Record, seq int64) int {
	for i, rec := range slices.Backward(records) {
		if rec.Seq == seq {
			return i + 1
		} else if rec.Checkpoint {
			return i
		}
	}
	return 0
}

// survey finds out what the lost records still tell.
func (v *Salvage) survey(ctx context.Context, b Blobs, lost []Record, now conversation.Time) error {
	undated := false
	for _, rec := range lost {
		entry, _, err := rec.Entry(ctx, b)
		if err != nil && !Unreadable(err) {
			return err
		} else if err == nil {
			v.Readable = append(v.Readable, entry)
		}
		// An entry with no time of its own is no later than the next one that has.
		if undated = undated || err != nil || rec.Seq != v.Last+1; undated && rec.At != 0 {
			v.Until, undated = max(v.Until, rec.At), false
		}
		v.Last = rec.Seq
	}
	if undated {
		v.Until = now
	}
	return nil
}

// ReadFault returns the bug from which the last worker backed off, or nil.
func (h Head) ReadFault() *conversation.Fault {
	var fault conversation.Fault
	// A release that does not know the field leaves it in place when it takes the lease.
	if h.BackoffUntil == 0 || json.Unmarshal([]byte(h.Fault), &fault) != nil {
		return nil
	}
	return &fault
}

// Diagnose returns the repair that a conversation needs, which is empty if all of it can be read and it has no fault.
func Diagnose(ctx context.Context, s Store, id conversation.ID, now conversation.Time) (mail.Repair, *Salvage, error) {
	var r mail.Repair
	head, err := s.Head(ctx, id)
	if err != nil {
		return r, nil, err
	}
	v, err := ReadSalvage(ctx, s, id, head.Checkpoint, now)
	if err != nil {
		return r, nil, err
	}
	if v.Cause != nil {
		r.Log, r.After = true, v.After
	}
	items, err := s.Mailbox(ctx, id)
	for _, item := range items {
		if v.State.HasTaken(item.ID) {
			continue
		}
		if _, err := item.Mail(ctx, s); Unreadable(err) {
			r.Mail, v.Cause = append(r.Mail, item.ID), errors.Join(v.Cause, err)
		} else if err != nil {
			return r, nil, err
		}
	}
	if fault := head.ReadFault(); fault != nil && v.Cause == nil {
		r.Fault, r.Mail, v.Cause = true, fault.Mail, fault
	}
	return r, v, err
}
