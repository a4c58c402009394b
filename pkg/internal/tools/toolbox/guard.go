package toolbox

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"
)

// grace is how long a function has to return by itself once its context has ended. Its own answer is better than our
// guess, since it may have finished, or may know that it never began.
const grace = 100 * time.Millisecond

// panicked is the error of a function that panicked.
type panicked struct {
	value any
	stack []byte
}

func (*panicked) Error() string { return "it crashed" }

// guard runs code that is not ours. It returns when ctx ends even if f does not, and survives f's panic.
func guard[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var value, zero T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		returned := false // runtime.Goexit leaves nothing to recover.
		defer func() {
			if !returned {
				err = &panicked{recover(), debug.Stack()}
			}
		}()
		value, err = f()
		returned = true
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
	}
	select {
	case <-done:
		return value, err
	case <-time.After(grace):
		return zero, ctx.Err()
	}
}

func (s *Session) logPanic(t *knownTool, p *panicked) {
	s.log.Error("tool panicked", "tool", t.name,
		"error", s.errorText(fmt.Errorf("%v", p.value)), "stack", string(p.stack))
}
