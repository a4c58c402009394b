package webapi

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/surface"
)

// maxCached bounds each cache's entries.
const maxCached = 2000

// cache keeps values for a while. Its zero value is empty. No lock is held during a call to Slack.
type cache[T any] struct {
	mu      sync.Mutex
	entries map[string]cached[T]
}

type cached[T any] struct {
	value T
	until time.Time
}

// get returns a value and the time that it has left, which is not positive if there is none.
func (c *cache[T]) get(key string) (T, time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	return entry.value, time.Until(entry.until)
}

func (c *cache[T]) put(key string, value T, life time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if len(c.entries) >= maxCached {
		maps.DeleteFunc(c.entries, func(_ string, entry cached[T]) bool { return !entry.until.After(now) })
	}
	if c.entries == nil || len(c.entries) >= maxCached {
		c.entries = map[string]cached[T]{}
	}
	c.entries[key] = cached[T]{value, now.Add(life)}
}

// lookUp is load for what can change, which a context from [surface.Fresh] fetches again.
func (c *cache[T]) lookUp(ctx context.Context, key string, life time.Duration, fetch func() (T, error)) (T, error) {
	if surface.IsFresh(ctx) {
		return c.reload(key, life, fetch)
	}
	return c.load(key, life, fetch)
}

// load returns a value from the cache, or fetches it.
func (c *cache[T]) load(key string, life time.Duration, fetch func() (T, error)) (T, error) {
	if value, left := c.get(key); left > 0 {
		return value, nil
	}
	return c.reload(key, life, fetch)
}

// reload fetches a value, and keeps it. Its life counts from the asking, since a slow answer is an old one. A failure is
// not kept.
func (c *cache[T]) reload(key string, life time.Duration, fetch func() (T, error)) (T, error) {
	asked := time.Now()
	value, err := fetch()
	if err == nil {
		c.put(key, value, life-time.Since(asked))
	}
	return value, err
}
