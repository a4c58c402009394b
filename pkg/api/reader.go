package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/view/execution"
)

const (
	// pollEvery, with the worker's batches of 100 ms, gets text to a reader within 300 ms.
	pollEvery = 100 * time.Millisecond
	// outageLimit is how long reads may fail before a connection is given up.
	outageLimit = 10 * time.Second
	// readLimit keeps one read that hangs from using up the function's time.
	readLimit = 20 * time.Second
)

// reader follows one conversation.
type reader struct {
	address
	execution.View
	store state.Store
	// seq is the number of the last entry folded. fromStart is set if none before it was left out.
	seq       int64
	fromStart bool
	// mailbox is as it was before the log was first read. In the other order, mail that a worker took in between
	// would be in neither.
	mailbox []state.MailItem
}

// open reads a conversation from its last checkpoint.
func (e *exchange) open(at address) (*reader, error) {
	ctx, cancel := context.WithTimeout(e.ctx, readLimit)
	defer cancel()
	r := &reader{address: at, store: e.p.Store}
	head, err := r.store.Head(ctx, at.id)
	if err == nil || errors.Is(err, state.ErrNotFound) { // A delivery may have died before it reached the head.
		r.mailbox, err = r.store.Mailbox(ctx, at.id)
	}
	if err != nil {
		return nil, err
	}
	r.fromStart = head.Checkpoint == 0
	return r, r.read(ctx, head.Checkpoint)
}

// rewind reads the log from its start, unless that has been done.
func (r *reader) rewind(ctx context.Context) error {
	if r.fromStart {
		return nil
	}
	r.View = execution.View{}
	r.seq = 0
	r.fromStart = true
	return r.read(ctx, 0)
}

func (r *reader) read(ctx context.Context, from int64) error {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	records, err := r.store.Log(ctx, r.id, from)
	if err != nil {
		return err
	}
	// What was forgotten or given up in a repair is blank, gone or damaged, and a checkpoint follows it.
	var lost error
	for _, rec := range records {
		if lost == nil && rec.Seq != r.seq+1 {
			lost = fmt.Errorf("%w: entry %d is missing", conversation.ErrCorrupt, r.seq+1)
		}
		if lost != nil && !rec.Checkpoint {
			continue
		}
		entry, _, err := rec.Entry(ctx, r.store)
		if err == nil {
			err = r.Fold(rec.Seq, entry)
		}
		lost = err
		if err == nil {
			r.seq = rec.Seq
		} else if !state.Unreadable(err) {
			break
		}
	}
	if lost != nil {
		return fmt.Errorf("%s: %w", r.id, lost)
	}
	return nil
}

// follow reads on until done reports true, which it asks first and then after each read.
func (r *reader) follow(ctx context.Context, done func() bool) error {
	lastRead := time.Now()
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
		err := r.read(ctx, r.seq+1)
		switch {
		case err == nil:
			lastRead = time.Now()
		case state.Unreadable(err), time.Since(lastRead) > outageLimit:
			return err
		}
	}
	return nil
}

// waiting lists the requests that no worker has taken.
func (r *reader) waiting() []state.MailItem {
	return slices.DeleteFunc(slices.Clone(r.mailbox), func(m state.MailItem) bool {
		return !isRequest(m.ID) || r.State.HasTaken(m.ID)
	})
}

// exists reports whether anything was asked here that has not been forgotten.
func (r *reader) exists() bool { return r.State.Agent != "" || len(r.waiting()) > 0 }

// find returns an execution, or nil. Only one that began before the last checkpoint costs a read of the whole log.
func (r *reader) find(ctx context.Context, mail string) (*execution.Execution, error) {
	for _, item := range r.waiting() {
		if item.ID != mail {
			continue
		}
		m, err := item.Mail(ctx, r.store)
		if err == nil {
			return execution.Requested(m), nil
		}
		// A worker that has taken it since deletes its blob.
		if r.read(ctx, r.seq+1) != nil || r.Execution(mail) == nil {
			return nil, err
		}
	}
	if r.Execution(mail) == nil {
		if err := r.rewind(ctx); err != nil {
			return nil, err
		}
	}
	return r.Execution(mail), nil
}

// tracker is an execution, and the reader that keeps it up to date.
type tracker struct {
	*reader
	x *execution.Execution
}

var errForgotten = refuse(http.StatusNotFound, "forgotten", "The execution has been forgotten.")

// until follows the execution, also from the mailbox into the log.
func (c *tracker) until(ctx context.Context, done func() bool) error {
	var gone error
	err := c.follow(ctx, func() bool {
		x := c.Execution(c.x.Mail)
		if x != nil {
			c.x = x
		}
		if done() {
			return true
		}
		// Its last entries can be erased between two reads, and then nothing would ever end it.
		if x == nil && (c.x.Turn.Phase != "" || c.State.HasTaken(c.x.Mail)) {
			gone = errForgotten
		}
		return gone != nil
	})
	return cmp.Or(err, gone)
}

func (c *tracker) publicID() string { return c.executionID(c.x.Mail) }

// locate finds the execution that an id names.
func (e *exchange) locate(id string) (*tracker, error) {
	at, mail, err := e.execution(id)
	if err != nil {
		return nil, err
	}
	r, err := e.open(at)
	if err != nil {
		return nil, err
	}
	x, err := r.find(e.ctx, mail)
	switch {
	case err != nil:
		return nil, err
	case x == nil:
		return nil, notFound("execution")
	}
	return e.identify(r, x), nil
}

// identify names the execution in the answer's headers.
func (e *exchange) identify(r *reader, x *execution.Execution) *tracker {
	c := &tracker{reader: r, x: x}
	e.w.Header().Set(executionHeader, c.publicID())
	e.w.Header().Set(conversationHeader, r.name)
	return c
}
