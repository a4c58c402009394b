package runner

import (
	"context"
	"time"
)

// defaultTimeout applies outside Lambda, where a context may have no deadline.
const defaultTimeout = 5 * time.Minute

// clock divides an invocation's time.
type clock struct {
	began   time.Time
	timeout time.Duration
	// From closing on, no step starts.
	closing time.Time
	// At cut, whatever still runs is ended. That leaves the time until exit to log it and release the lease.
	cut, exit time.Time
}

func newClock(ctx context.Context) clock {
	began := time.Now()
	end, ok := ctx.Deadline()
	if !ok {
		end = began.Add(defaultTimeout)
	}
	timeout := end.Sub(began)
	return clock{
		began:   began,
		timeout: timeout,
		closing: end.Add(-min(timeout/4, time.Minute)),
		cut:     end.Add(-min(timeout/10, 5*time.Second)),
		exit:    end.Add(-min(timeout/100, 500*time.Millisecond)),
	}
}

func passed(t time.Time) bool { return !time.Now().Before(t) }

// sleep waits for d, unless ctx ends first.
func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-timer.C:
		return nil
	}
}
