package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// effects holds what is running, and the outcomes that the loop has yet to take.
type effects struct {
	mu       sync.Mutex
	running  map[conversation.Key]*running
	outcomes []conversation.Outcome
	arrived  chan struct{}
	// started counts the effects so far.
	started int
}

type running struct {
	cancel context.CancelFunc
	// whole is set if a new slice would give the effect no more time to speak of.
	whole bool
}

func newEffects() *effects {
	return &effects{running: map[conversation.Key]*running{}, arrived: make(chan struct{}, 1)}
}

// start runs f, unless an effect with the key is running. What f reports or returns after it was cancelled is dropped.
func (e *effects) start(ctx context.Context, key conversation.Key, whole bool,
	f func(ctx context.Context, number int, report func(conversation.Outcome)) conversation.Outcome,
) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running[key] != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	e.running[key] = &running{cancel: cancel, whole: whole}
	deliver := func(o conversation.Outcome, last bool) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if ctx.Err() != nil {
			return
		}
		e.outcomes = append(e.outcomes, o)
		if last {
			cancel()
		}
		select {
		case e.arrived <- struct{}{}:
		default:
		}
	}
	e.started++
	number := e.started
	go func() {
		outcome := f(ctx, number, func(o conversation.Outcome) { deliver(o, false) })
		deliver(finished{key, outcome}, true)
	}()
}

// finished is an effect's last outcome. The key stays taken until the loop has it, so the effect is not begun anew.
type finished struct {
	key conversation.Key
	conversation.Outcome
}

// take returns the outcomes so far. With a timeout, it also cuts everything that is still running.
func (e *effects) take(timeout time.Duration) []conversation.Outcome {
	e.mu.Lock()
	defer e.mu.Unlock()
	outcomes := e.outcomes
	e.outcomes = nil
	select {
	case <-e.arrived: // Or it would wake the loop for what it has taken already.
	default:
	}
	for i, o := range outcomes {
		if f, ok := o.(finished); ok {
			outcomes[i] = f.Outcome
			delete(e.running, f.key)
		}
	}
	if timeout > 0 {
		for _, key := range slices.Sorted(maps.Keys(e.running)) {
			e.running[key].cancel()
			outcomes = append(outcomes, conversation.Cut{Start: key, HadWholeSlice: e.running[key].whole, Timeout: timeout})
		}
		clear(e.running)
	}
	return outcomes
}

func (e *effects) cancel(unwanted func(conversation.Key) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for key, r := range e.running {
		if unwanted(key) {
			r.cancel()
			delete(e.running, key)
		}
	}
}

func (e *effects) busy() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.running)+len(e.outcomes) > 0
}
