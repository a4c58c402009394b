// Package memstore is the store and the queue without AWS, for the simulator and for tests on virtual time.
// It passes the same conformance suite as the real ones.
package memstore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// Store implements [state.Store].
type Store struct {
	mu    sync.Mutex
	heads map[conversation.ID]state.Head
	// mailed holds the heads whose due time was last set by mail.
	mailed  map[conversation.ID]bool
	logs    map[conversation.ID]map[int64]state.Record
	mail    map[conversation.ID]map[string]state.MailItem
	blobs   map[string]blob
	paused  map[string]bool
	tallies map[string]tally
	rows    map[rowKey]state.Row
}

type blob struct {
	data     []byte
	modified time.Time
}

type tally struct {
	state.Tally
	receipts map[string]string
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{
		heads:   map[conversation.ID]state.Head{},
		mailed:  map[conversation.ID]bool{},
		logs:    map[conversation.ID]map[int64]state.Record{},
		mail:    map[conversation.ID]map[string]state.MailItem{},
		blobs:   map[string]blob{},
		paused:  map[string]bool{},
		tallies: map[string]tally{},
		rows:    map[rowKey]state.Row{},
	}
}

func (s *Store) lock() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

// Head implements [state.Heads].
func (s *Store) Head(_ context.Context, id conversation.ID) (state.Head, error) {
	defer s.lock()()
	head, ok := s.heads[id]
	if !ok {
		return head, state.ErrNotFound
	}
	return head, nil
}

// Announce implements [state.Heads].
func (s *Store) Announce(_ context.Context, id conversation.ID, now conversation.Time) error {
	defer s.lock()()
	head := s.heads[id]
	head.Mail++
	head.Due = now
	s.heads[id] = head
	s.mailed[id] = true
	return nil
}

// Acquire implements [state.Heads].
func (s *Store) Acquire(_ context.Context, id conversation.ID, holder string, now, until conversation.Time) (state.Head, error) {
	defer s.lock()()
	old, ok := s.heads[id]
	heldByAnother := old.Holder != "" && old.Holder != holder && old.LeaseEnd > now
	if !ok || heldByAnother {
		return state.Head{}, state.ErrConflict
	}
	head := old
	head.Epoch++
	head.Attempts++
	head.Fault = ""
	head.BackoffUntil = 0
	head.Holder = holder
	head.LeaseEnd = until
	if !s.mailed[id] {
		head.Due = until
	}
	s.heads[id] = head
	return old, nil
}

// update writes the head if u's holder holds it and change agrees.
func (s *Store) update(id conversation.ID, u state.Update, change func(*state.Head) bool) error {
	defer s.lock()()
	head := s.heads[id]
	if head.Holder != u.Holder || !change(&head) {
		return state.ErrConflict
	}
	head.Due = u.Due
	s.mailed[id] = false
	if u.Progress {
		head.Attempts = 0
	}
	if u.Hints != nil {
		head.Hints = *u.Hints
		if head.Agent == "" {
			head.Hints = state.Hints{Checkpoint: head.Checkpoint}
		}
	}
	s.heads[id] = head
	return nil
}

// Renew implements [state.Heads].
func (s *Store) Renew(_ context.Context, id conversation.ID, u state.Update) error {
	return s.update(id, u, func(h *state.Head) bool {
		h.LeaseEnd = u.Due
		return true
	})
}

// Release implements [state.Heads].
func (s *Store) Release(_ context.Context, id conversation.ID, mail int64, u state.Update) error {
	return s.update(id, u, func(h *state.Head) bool {
		h.Holder, h.LeaseEnd = "", 0
		return h.Mail == mail
	})
}

// BackOff implements [state.Heads].
func (s *Store) BackOff(_ context.Context, id conversation.ID, u state.Update) error {
	return s.update(id, u, func(h *state.Head) bool {
		h.LeaseEnd = 0
		h.BackoffUntil = u.Due
		h.Fault = u.Fault
		return true
	})
}

// Due implements [state.Heads].
func (s *Store) Due(_ context.Context, until conversation.Time, limit int) ([]state.Due, error) {
	defer s.lock()()
	var rows []state.Due
	for id, head := range s.heads {
		if head.Due != 0 && head.Due <= until {
			rows = append(rows, state.Due{ID: id, At: head.Due})
		}
	}
	slices.SortFunc(rows, func(a, b state.Due) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID)) })
	return rows[:min(len(rows), limit)], nil
}

// Recent implements [state.Heads].
func (s *Store) Recent(_ context.Context, q state.Search) (rows []state.Listed, _ error) {
	defer s.lock()()
	for id, head := range s.heads {
		row := state.Listed{ID: id, Hints: head.Hints}
		row.Checkpoint = 0
		if row.Agent != "" && q.Finds(row) {
			rows = append(rows, row)
		}
	}
	return q.Newest(rows), nil
}

// putIfAbsent reports whether it stored the value.
func putIfAbsent[K comparable, V any](all map[conversation.ID]map[K]V, id conversation.ID, key K, value V) bool {
	if all[id] == nil {
		all[id] = map[K]V{}
	}
	_, exists := all[id][key]
	if !exists {
		all[id][key] = value
	}
	return !exists
}

// PutMail implements [state.Items].
func (s *Store) PutMail(_ context.Context, id conversation.ID, m state.MailItem) error {
	defer s.lock()()
	putIfAbsent(s.mail, id, m.ID, m)
	return nil
}

// Mailbox implements [state.Items].
func (s *Store) Mailbox(_ context.Context, id conversation.ID) ([]state.MailItem, error) {
	defer s.lock()()
	return slices.SortedFunc(maps.Values(s.mail[id]), func(a, b state.MailItem) int { return cmp.Compare(a.ID, b.ID) }), nil
}

// DeleteMail implements [state.Items].
func (s *Store) DeleteMail(_ context.Context, id conversation.ID, mailIDs []string) error {
	defer s.lock()()
	for _, mailID := range mailIDs {
		delete(s.mail[id], mailID)
	}
	return nil
}

// Append implements [state.Items].
func (s *Store) Append(_ context.Context, id conversation.ID, r state.Record) error {
	defer s.lock()()
	if !putIfAbsent(s.logs, id, r.Seq, r) {
		return state.ErrConflict
	}
	return nil
}

// Overwrite replaces a record, as damage or a hand edit would.
func (s *Store) Overwrite(id conversation.ID, r state.Record) {
	defer s.lock()()
	s.logs[id][r.Seq] = r
}

// Log implements [state.Items].
func (s *Store) Log(_ context.Context, id conversation.ID, from int64) ([]state.Record, error) {
	defer s.lock()()
	var log []state.Record
	for seq, r := range s.logs[id] {
		if seq >= from {
			log = append(log, r)
		}
	}
	slices.SortFunc(log, func(a, b state.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return log, nil
}

// LogAndMail implements [state.Items].
func (s *Store) LogAndMail(ctx context.Context, id conversation.ID, from int64) ([]state.Record, []state.MailItem, error) {
	log, err := s.Log(ctx, id, from)
	if err != nil {
		return nil, nil, err
	}
	mail, err := s.Mailbox(ctx, id)
	return log, mail, err
}

// Blank implements [state.Items].
func (s *Store) Blank(_ context.Context, id conversation.ID, before int64, _ time.Time) error {
	defer s.lock()()
	for seq := range s.logs[id] {
		if seq < before {
			s.logs[id][seq] = state.Record{Seq: seq}
		}
	}
	return nil
}

// PutBlob implements [state.Blobs].
func (s *Store) PutBlob(_ context.Context, key string, data []byte) error {
	defer s.lock()()
	s.blobs[key] = blob{data: slices.Clone(data), modified: time.Now()}
	return nil
}

// GetBlob implements [state.Blobs].
func (s *Store) GetBlob(_ context.Context, key string) ([]byte, error) {
	defer s.lock()()
	b, ok := s.blobs[key]
	if !ok {
		return nil, state.ErrNotFound
	}
	return b.data, nil
}

// ListBlobs implements [state.Blobs].
func (s *Store) ListBlobs(_ context.Context, prefix string) ([]state.Blob, error) {
	defer s.lock()()
	var found []state.Blob
	for _, key := range slices.Sorted(maps.Keys(s.blobs)) {
		if strings.HasPrefix(key, prefix) {
			found = append(found, state.Blob{Key: key, Modified: s.blobs[key].modified})
		}
	}
	return found, nil
}

// DeleteBlobs implements [state.Blobs].
func (s *Store) DeleteBlobs(_ context.Context, keys []string) error {
	defer s.lock()()
	for _, key := range keys {
		delete(s.blobs, key)
	}
	return nil
}

// Paused implements [state.Settings].
func (s *Store) Paused(_ context.Context, agent string) (bool, error) {
	defer s.lock()()
	return s.paused[agent], nil
}

// SetPaused implements [state.Settings].
func (s *Store) SetPaused(_ context.Context, agent string, paused bool) error {
	defer s.lock()()
	s.paused[agent] = paused
	return nil
}

// Tally implements [state.Settings].
func (s *Store) Tally(_ context.Context, name string) (state.Tally, error) {
	defer s.lock()()
	return s.tallies[name].Tally, nil
}

// AddTally implements [state.Settings].
func (s *Store) AddTally(_ context.Context, name, writeID string, add state.Tally, _ time.Time) error {
	defer s.lock()()
	t := s.tallies[name]
	slot, receipt := state.Receipt(writeID)
	if t.receipts[slot] == receipt {
		return nil
	}
	if t.receipts == nil {
		t.receipts = map[string]string{}
	}
	t.receipts[slot] = receipt
	t.MicroDollars += add.MicroDollars
	t.Tokens += add.Tokens
	s.tallies[name] = t
	return nil
}
