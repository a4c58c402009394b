package runner

import (
	"context"
	"errors"
	"time"

	"github.com/baton-agent/baton/pkg/internal/state"
)

const (
	// tryLimit ends one try that hangs.
	tryLimit = 10 * time.Second
	// outageLimit is how long a worker holds on to what it has done while the store is down.
	outageLimit = time.Minute
)

// persist repeats f until it succeeds, or fails in a way that repeating cannot fix.
func persist(ctx context.Context, f func(context.Context) error) error {
	giveUp := time.Now().Add(outageLimit)
	for wait := 25 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		err := within(ctx, tryLimit, f)
		permanent := errors.Is(err, errReplaced) || state.Unreadable(err)
		if err == nil || permanent || passed(giveUp) {
			return err
		}
		if ended := sleep(ctx, wait); ended != nil {
			return errors.Join(ended, err)
		}
	}
}

func within(ctx context.Context, limit time.Duration, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return f(ctx)
}
