package main

import (
	"slices"
	"sync"
	"time"

	"github.com/baton-agent/baton/infra/internal/stack"
)

// watch measures recovery: the time from a signal to a conversation's holder until another worker's slice begins.
type watch struct {
	mu      sync.Mutex
	holders map[string]int    // By conversation, the process whose slice is open.
	hits    map[int]time.Time // By process, since when it has been dead or frozen.
	times   []time.Duration
}

func newWatch() *watch { return &watch{holders: map[string]int{}, hits: map[int]time.Time{}} }

func (w *watch) hit(pid int, at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hits[pid] = at
}

func (w *watch) thawed(pid int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.hits, pid)
}

func (w *watch) saw(pid int, r stack.Record, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch r.Msg {
	case stack.SliceBegan:
		if at, hit := w.hits[w.holders[r.Conversation]]; hit && r.Takeover {
			w.times = append(w.times, now.Sub(at))
		}
		w.holders[r.Conversation] = pid
	case stack.SliceEnded:
		if w.holders[r.Conversation] == pid {
			delete(w.holders, r.Conversation)
		}
	}
}

func (w *watch) recoveries() []time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.times)
}
