package memstore

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/wake"
)

// Queue implements [wake.Queue], and the receiving side that Lambda's event source uses.
type Queue struct {
	mu       sync.Mutex
	messages []*queued
	serial   int
	changed  chan struct{}
}

type queued struct {
	Received
	visibleAt time.Time
}

// Received is one delivery of a message.
type Received struct {
	ID, Receipt, Body string
	Count             int
}

// NewQueue returns an empty queue.
func NewQueue() *Queue { return &Queue{changed: make(chan struct{}, 1)} }

// change locks the queue, and returns a function that unlocks it and wakes the receiver.
func (q *Queue) change() func() {
	q.mu.Lock()
	return func() {
		q.mu.Unlock()
		select {
		case q.changed <- struct{}{}:
		default:
		}
	}
}

// Send implements [wake.Queue].
func (q *Queue) Send(_ context.Context, messages ...wake.Message) error {
	defer q.change()()
	for _, m := range messages {
		q.serial++
		q.messages = append(q.messages, &queued{
			Received: Received{ID: strconv.Itoa(q.serial), Body: m.Body}, visibleAt: time.Now().Add(wake.Round(m.Delay)),
		})
	}
	return nil
}

// Hide implements [wake.Queue].
func (q *Queue) Hide(_ context.Context, receipt string, d time.Duration) error {
	defer q.change()()
	for _, m := range q.messages {
		if m.Receipt == receipt {
			m.visibleAt = time.Now().Add(wake.Round(d))
			return nil
		}
	}
	return errors.New("the receipt is not valid")
}

// Depth implements [wake.Queue].
func (q *Queue) Depth(context.Context) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := 0
	for _, m := range q.messages {
		if !m.visibleAt.After(time.Now()) {
			n++
		}
	}
	return n, nil
}

// Len counts every message, visible or not.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.messages)
}

// Receive waits for a visible message, and hides it for visibility. One goroutine may call it at a time.
func (q *Queue) Receive(ctx context.Context, visibility time.Duration) (Received, error) {
	for {
		got, wait := q.take(visibility)
		if wait <= 0 {
			return got, nil
		}
		select {
		case <-ctx.Done():
			return Received{}, ctx.Err()
		case <-q.changed:
		case <-time.After(wait):
		}
	}
}

// take returns the message that has been visible longest, or how long it is until there is one.
func (q *Queue) take(visibility time.Duration) (Received, time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.messages) == 0 {
		return Received{}, 24 * time.Hour
	}
	m := slices.MinFunc(q.messages, func(a, b *queued) int { return a.visibleAt.Compare(b.visibleAt) })
	if wait := time.Until(m.visibleAt); wait > 0 {
		return Received{}, wait
	}
	m.Count++
	m.Receipt = m.ID + "/" + strconv.Itoa(m.Count)
	m.visibleAt = time.Now().Add(visibility)
	return m.Received, 0
}

// Delete removes a message, unless it has been received again since.
func (q *Queue) Delete(receipt string) {
	defer q.change()()
	q.messages = slices.DeleteFunc(q.messages, func(m *queued) bool { return m.Receipt == receipt })
}
