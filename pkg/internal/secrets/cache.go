package secrets

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

const (
	// maxAge is how long a fetched secret is used, and so how soon a rotation is seen.
	maxAge = 4 * time.Minute
	// minAge keeps forged requests and outages from turning into a fetch each.
	minAge = 10 * time.Second
)

type freshKey struct{}

// Fresh asks for secrets that were fetched in the last few seconds. It suits a second try after a signature failed.
func Fresh(ctx context.Context) context.Context { return context.WithValue(ctx, freshKey{}, true) }

// document is one stored secret: a JSON object of names and values.
type document struct {
	id string
	// lock is a channel, so that a waiter can give up when its context ends.
	lock      chan struct{}
	values    map[string]string
	fetchedAt time.Time
}

// Cached returns a source over stored JSON objects, of which the first that has a name gives its value. It fetches
// each when first needed. If a later fetch fails, it goes on with the values that it has.
func Cached(ids []string, fetch func(ctx context.Context, id string) (string, error)) Source {
	docs := make([]*document, len(ids))
	for i, id := range ids {
		docs[i] = &document{id: id, lock: make(chan struct{}, 1)}
	}
	return func(ctx context.Context, name string) (string, error) {
		var firstErr error
		for _, doc := range docs {
			values, err := doc.read(ctx, fetch)
			if values[name] != "" {
				return values[name], nil
			}
			if firstErr == nil {
				firstErr = err
			}
		}
		return "", firstErr
	}
}

func (d *document) read(ctx context.Context, fetch func(context.Context, string) (string, error)) (map[string]string, error) {
	select {
	case d.lock <- struct{}{}:
		defer func() { <-d.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	limit := maxAge
	if ctx.Value(freshKey{}) != nil {
		limit = minAge
	}
	if d.values != nil && time.Since(d.fetchedAt) < limit {
		return d.values, nil
	}
	text, err := fetch(ctx, d.id)
	values := map[string]string{}
	if err == nil && json.Unmarshal([]byte(text), &values) != nil { // The decoder's error could quote a value.
		err = fmt.Errorf("%s must be a JSON object whose values are strings", d.id)
	}
	switch {
	case err == nil:
		d.values = values
		d.fetchedAt = time.Now()
	case d.values == nil:
		return nil, err
	default: // Keep the old values, and try again after minAge.
		d.fetchedAt = time.Now().Add(minAge - limit)
	}
	return d.values, nil
}
