package main

import (
	"strings"
	"testing"
)

func itemOf(pairs ...string) item {
	it := item{}
	for i := 0; i < len(pairs); i += 2 {
		value := it[pairs[i]]
		value.S = &pairs[i+1]
		it[pairs[i]] = value
	}
	return it
}

func TestWriteUnits(t *testing.T) {
	indexes := []index{{keys: []string{"shard", "at"}, projected: []string{"stage"}}}
	sized := func(bytes int) item { return itemOf("pk", strings.Repeat("x", bytes-len("pk"))) }
	plain, listed := itemOf("pk", "a"), itemOf("pk", "a", "shard", "0", "at", "1")
	for name, c := range map[string]struct {
		before, after item
		want          int
	}{
		"a kilobyte":               {nil, sized(1024), 1},
		"a byte more":              {nil, sized(1025), 2},
		"the larger of two":        {sized(3000), plain, 3},
		"a delete of nothing":      {nil, nil, 1},
		"a failed condition":       {listed, listed, 1},
		"half of an index's key":   {plain, itemOf("pk", "a", "shard", "0"), 1},
		"into an index":            {plain, listed, 2},
		"out of an index":          {listed, plain, 2},
		"a new key in an index":    {listed, itemOf("pk", "a", "shard", "0", "at", "2"), 3},
		"a projected attribute":    {listed, itemOf("pk", "a", "shard", "0", "at", "1", "stage", "idle"), 2},
		"an attribute not indexed": {listed, itemOf("pk", "a", "shard", "0", "at", "1", "holder", "me"), 1},
	} {
		if got := writeUnits(c.before, c.after, indexes); got != c.want {
			t.Errorf("%s: got %d units, want %d", name, got, c.want)
		}
	}
}
