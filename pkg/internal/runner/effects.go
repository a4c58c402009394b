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
	// hasWholeSlice is set if the effect began so early that a new slice would give it little more time.
	hasWholeSlice bool
}

func newEffects() *effects {
	return &effects{running: map[conversation.Key]*running{}, arrived: make(chan struct{}, 1)}
}

// task performs one effect. number counts the slice's effects, and report passes on an outcome that does not end it.
type task func(ctx context.Context, number int, report func(conversation.Outcome)) conversation.Outcome

// start runs a task, unless one with the key is running.
func (e *effects) start(ctx context.Context, key conversation.Key, hasWholeSlice bool, run task) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running[key] != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	e.running[key] = &running{cancel: cancel, hasWholeSlice: hasWholeSlice}
	e.started++
	number := e.started
	go func() {
		outcome := run(ctx, number, func(o conversation.Outcome) { e.add(ctx, cancel, o) })
		e.add(ctx, cancel, finished{key, outcome})
	}()
}

// add keeps an outcome for the loop, unless its effect has been cancelled or has finished.
func (e *effects) add(ctx context.Context, cancel context.CancelFunc, o conversation.Outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	e.outcomes = append(e.outcomes, o)
	if _, last := o.(finished); last {
		cancel()
	}
	select {
	case e.arrived <- struct{}{}:
	default:
	}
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
	case <-e.arrived: // A signal that stayed would wake the loop for outcomes that it already has.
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
			r := e.running[key]
			r.cancel()
			outcomes = append(outcomes, conversation.Cut{Start: key, HadWholeSlice: r.hasWholeSlice, Timeout: timeout})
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
