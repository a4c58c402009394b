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
	v := &Salvage{}
	good := records
	for {
		r := &Replica{}
		err := r.Fold(ctx, s, good)
		if err == nil {
			v.State = r.State
			v.After = r.Seq
			v.Last = r.Seq
			break
		}
		if !Unreadable(err) {
			return nil, err
		}
		v.Cause = cmp.Or(v.Cause, err)
		// An entry that fails halfway spoils the state, so the fold begins again without it.
		good = good[:failedAt(good, r.Seq)]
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
		}
		if rec.Checkpoint {
			return i
		}
	}
	return 0
}

// survey collects the lost entries that can still be decoded, and works out until when entries are lost.
func (v *Salvage) survey(ctx context.Context, b Blobs, lost []Record, now conversation.Time) error {
	undated := false
	for _, rec := range lost {
		entry, _, err := rec.Entry(ctx, b)
		if err != nil && !Unreadable(err) {
			return err
		}
		if err == nil {
			v.Readable = append(v.Readable, entry)
		}
		if err != nil || rec.Seq != v.Last+1 {
			undated = true
		}
		// An entry that is missing or unreadable was written no later than the next record that has a time.
		if undated && rec.At != 0 {
			v.Until = max(v.Until, rec.At)
			undated = false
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
	// A release that does not know the field leaves it in place when it takes the lease.
	if h.BackoffUntil == 0 {
		return nil
	}
	var fault conversation.Fault
	if json.Unmarshal([]byte(h.Fault), &fault) != nil {
		return nil //nolint:nilerr // A back-off need not have a fault.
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
		r.Log = true
		r.After = v.After
	}
	items, err := s.Mailbox(ctx, id)
	for _, item := range items {
		if v.State.HasTaken(item.ID) {
			continue
		}
		if _, err := item.Mail(ctx, s); Unreadable(err) {
			r.Mail = append(r.Mail, item.ID)
			v.Cause = errors.Join(v.Cause, err)
		} else if err != nil {
			return r, nil, err
		}
	}
	if fault := head.ReadFault(); fault != nil && v.Cause == nil {
		r.Fault = true
		r.Mail = fault.Mail
		v.Cause = fault
	}
	return r, v, err
}
