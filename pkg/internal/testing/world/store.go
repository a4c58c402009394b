package world

import (
	"context"
	"strconv"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

type (
	ctx = context.Context
	id  = conversation.ID
)

// store puts a gate before each method.
type store struct {
	p    *Process
	real state.Store
}

func (s store) Head(c ctx, id id) (state.Head, error) {
	return gate(c, s.p, Call{Op: "store.Head", ID: id}, func(c ctx) (state.Head, error) { return s.real.Head(c, id) })
}

func (s store) Announce(c ctx, id id, now conversation.Time) error {
	return write(c, s.p, Call{Op: "store.Announce", ID: id}, func(c ctx) error { return s.real.Announce(c, id, now) })
}

func (s store) Acquire(c ctx, id id, holder string, now, until conversation.Time) (state.Head, error) {
	return gate(c, s.p, Call{Op: "store.Acquire", ID: id}, func(c ctx) (state.Head, error) {
		return s.real.Acquire(c, id, holder, now, until)
	})
}

func (s store) Renew(c ctx, id id, u state.Update) error {
	return write(c, s.p, Call{Op: "store.Renew", ID: id}, func(c ctx) error { return s.real.Renew(c, id, u) })
}

func (s store) Release(c ctx, id id, mail int64, u state.Update) error {
	return write(c, s.p, Call{Op: "store.Release", ID: id}, func(c ctx) error { return s.real.Release(c, id, mail, u) })
}

func (s store) BackOff(c ctx, id id, u state.Update) error {
	return write(c, s.p, Call{Op: "store.BackOff", ID: id}, func(c ctx) error { return s.real.BackOff(c, id, u) })
}

func (s store) Due(c ctx, until conversation.Time, limit int) ([]state.Due, error) {
	return gate(c, s.p, Call{Op: "store.Due"}, func(c ctx) ([]state.Due, error) { return s.real.Due(c, until, limit) })
}

func (s store) PutMail(c ctx, id id, m state.MailItem) error {
	return write(c, s.p, Call{Op: "store.PutMail", ID: id, Key: m.ID}, func(c ctx) error { return s.real.PutMail(c, id, m) })
}

func (s store) Mailbox(c ctx, id id) ([]state.MailItem, error) {
	return gate(c, s.p, Call{Op: "store.Mailbox", ID: id}, func(c ctx) ([]state.MailItem, error) { return s.real.Mailbox(c, id) })
}

func (s store) DeleteMail(c ctx, id id, mailIDs []string) error {
	return write(c, s.p, Call{Op: "store.DeleteMail", ID: id}, func(c ctx) error { return s.real.DeleteMail(c, id, mailIDs) })
}

func (s store) Append(c ctx, id id, r state.Record) error {
	call := Call{Op: "store.Append", ID: id, Key: strconv.FormatInt(r.Seq, 10), Record: r}
	return write(c, s.p, call, func(c ctx) error { return s.real.Append(c, id, r) })
}

func (s store) Log(c ctx, id id, from int64) ([]state.Record, error) {
	return gate(c, s.p, Call{Op: "store.Log", ID: id}, func(c ctx) ([]state.Record, error) { return s.real.Log(c, id, from) })
}

// LogAndMail is two calls, since a query is no snapshot.
func (s store) LogAndMail(c ctx, id id, from int64) ([]state.Record, []state.MailItem, error) {
	log, err := s.Log(c, id, from)
	if err != nil {
		return nil, nil, err
	}
	mail, err := s.Mailbox(c, id)
	return log, mail, err
}

func (s store) Blank(c ctx, id id, before int64, expires time.Time) error {
	return write(c, s.p, Call{Op: "store.Blank", ID: id}, func(c ctx) error { return s.real.Blank(c, id, before, expires) })
}

func (s store) PutBlob(c ctx, key string, data []byte) error {
	return write(c, s.p, Call{Op: "store.PutBlob"}, func(c ctx) error { return s.real.PutBlob(c, key, data) })
}

func (s store) GetBlob(c ctx, key string) ([]byte, error) {
	return gate(c, s.p, Call{Op: "store.GetBlob"}, func(c ctx) ([]byte, error) { return s.real.GetBlob(c, key) })
}

func (s store) ListBlobs(c ctx, prefix string) ([]state.Blob, error) {
	return gate(c, s.p, Call{Op: "store.ListBlobs"}, func(c ctx) ([]state.Blob, error) { return s.real.ListBlobs(c, prefix) })
}

func (s store) DeleteBlobs(c ctx, keys []string) error {
	return write(c, s.p, Call{Op: "store.DeleteBlobs"}, func(c ctx) error { return s.real.DeleteBlobs(c, keys) })
}

func (s store) Paused(c ctx, agent string) (bool, error) {
	return gate(c, s.p, Call{Op: "store.Paused"}, func(c ctx) (bool, error) { return s.real.Paused(c, agent) })
}

func (s store) SetPaused(c ctx, agent string, paused bool) error {
	return write(c, s.p, Call{Op: "store.SetPaused"}, func(c ctx) error { return s.real.SetPaused(c, agent, paused) })
}

func (s store) Tally(c ctx, name string) (state.Tally, error) {
	return gate(c, s.p, Call{Op: "store.Tally", Key: name}, func(c ctx) (state.Tally, error) { return s.real.Tally(c, name) })
}

func (s store) AddTally(c ctx, name, writeID string, add state.Tally, expires time.Time) error {
	return write(c, s.p, Call{Op: "store.AddTally", Key: name}, func(c ctx) error {
		return s.real.AddTally(c, name, writeID, add, expires)
	})
}

func (s store) Recent(c ctx, q state.Search) ([]state.Listed, error) {
	return gate(c, s.p, Call{Op: "store.Recent"}, func(c ctx) ([]state.Listed, error) { return s.real.Recent(c, q) })
}

func (s store) Row(c ctx, space, name string) (state.Row, error) {
	return gate(c, s.p, Call{Op: "store.Row", Key: space + name}, func(c ctx) (state.Row, error) { return s.real.Row(c, space, name) })
}

func (s store) PutRow(c ctx, r state.Row) error {
	return write(c, s.p, Call{Op: "store.PutRow", Key: r.Space + r.Name}, func(c ctx) error { return s.real.PutRow(c, r) })
}

func (s store) SwapRow(c ctx, r state.Row, was string) error {
	return write(c, s.p, Call{Op: "store.SwapRow", Key: r.Space + r.Name}, func(c ctx) error { return s.real.SwapRow(c, r, was) })
}

func (s store) DeleteRow(c ctx, space, name string) error {
	return write(c, s.p, Call{Op: "store.DeleteRow", Key: space + name}, func(c ctx) error { return s.real.DeleteRow(c, space, name) })
}

func (s store) ListRows(c ctx, space, first, last string) ([]state.Row, error) {
	return gate(c, s.p, Call{Op: "store.ListRows", Key: space}, func(c ctx) ([]state.Row, error) {
		return s.real.ListRows(c, space, first, last)
	})
}

// queue does the same for the queue.
type queue struct{ p *Process }

func (q queue) Send(c ctx, messages ...wake.Message) error {
	call := Call{Op: "queue.Send", Key: messages[0].Body}
	return write(c, q.p, call, func(c ctx) error { return q.p.world.Queue.Send(c, messages...) })
}

func (q queue) Hide(c ctx, receipt string, d time.Duration) error {
	return write(c, q.p, Call{Op: "queue.Hide"}, func(c ctx) error { return q.p.world.Queue.Hide(c, receipt, d) })
}

func (q queue) Depth(c ctx) (int, error) {
	return gate(c, q.p, Call{Op: "queue.Depth"}, q.p.world.Queue.Depth)
}
