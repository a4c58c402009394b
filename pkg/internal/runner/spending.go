package runner

import (
	"context"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// tallyWait is the longest that a slice's end waits for cancelled model calls to be added to the day's tallies.
const tallyWait = 3 * time.Second

// spending holds what the model calls of each effect have used so far. A new total does not wake the loop, since it
// matters only once the effect is given up.
type spending struct {
	mu       sync.Mutex
	byEffect map[conversation.Key]*spender
}

type spender struct {
	total conversation.Spend
	// returned is closed once the effect has returned, and so has written to the day's tallies.
	returned chan struct{}
}

func (s *spending) note(key conversation.Key, total conversation.Spend) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byEffect == nil {
		s.byEffect = map[conversation.Key]*spender{}
	}
	if s.byEffect[key] == nil {
		s.byEffect[key] = &spender{returned: make(chan struct{})}
	}
	s.byEffect[key].total = total
}

func (s *spending) returned(key conversation.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sp := s.byEffect[key]; sp != nil && !sp.hasReturned() {
		close(sp.returned)
	}
}

func (sp *spender) hasReturned() bool {
	select {
	case <-sp.returned:
		return true
	default:
		return false
	}
}

func (s *spending) totals() map[conversation.Key]conversation.Spend {
	s.mu.Lock()
	defer s.mu.Unlock()
	totals := make(map[conversation.Key]conversation.Spend, len(s.byEffect))
	for key, sp := range s.byEffect {
		totals[key] = sp.total
	}
	return totals
}

// prune forgets the effects that have returned and whose end is logged.
func (s *spending) prune(wanted func(conversation.Key) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, sp := range s.byEffect {
		if sp.hasReturned() && !wanted(key) {
			delete(s.byEffect, key)
		}
	}
}

// await waits until every effect that has spent something has returned. Lambda freezes a worker as soon as it answers,
// so a write that is still under way then may never be made.
func (s *spending) await(ctx context.Context) {
	var pending []chan struct{}
	s.mu.Lock()
	for _, sp := range s.byEffect {
		pending = append(pending, sp.returned)
	}
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, tallyWait)
	defer cancel()
	for _, returned := range pending {
		select {
		case <-returned:
		case <-ctx.Done():
		}
	}
}
