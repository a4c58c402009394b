package wake

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

var now = time.UnixMilli(1_800_000_000_000)

const id = "slack:C1:1.1"

func TestBodyNamesOnlyTheConversation(t *testing.T) {
	var fields map[string]any
	if err := json.Unmarshal([]byte(Sign("key", id, now)), &fields); err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(fields)); !slices.Equal(got, []string{"conversationId", "signature", "signedAt"}) {
		t.Errorf("a wake has the fields %v", got)
	}
}

func TestVerify(t *testing.T) {
	for name, c := range map[string]struct {
		body string
		want error
	}{
		"present key":     {Sign("new", id, now), nil},
		"previous key":    {Sign("old", id, now), nil},
		"an hour old":     {Sign("new", id, now.Add(-time.Hour)), nil},
		"older":           {Sign("new", id, now.Add(-time.Hour-time.Millisecond)), ErrStale},
		"from the future": {Sign("new", id, now.Add(time.Hour)), ErrStale},
		"no key":          {Sign("", id, now), ErrForged},
		"made younger":    {strings.Replace(Sign("new", id, now.Add(-time.Second)), "1799999999000", "1800000000000", 1), ErrForged},
		"odd id":          {Sign("new", "slack:C1\n", now), ErrMalformed},
		"trailing text":   {Sign("new", id, now) + "{}", ErrMalformed},
	} {
		if _, err := Verify(c.body, now, "new", "old", ""); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func FuzzVerify(f *testing.F) {
	for _, seed := range []string{Sign("key", id, now), Sign("other", id, now), "{}", "null", `{"signedAt":1e99}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		got, err := Verify(body, now, "key")
		if err != nil && !errors.Is(err, ErrRejected) || err == nil && got != id {
			t.Errorf("got %q, %v; only a wake for %q was ever signed", got, err, id)
		}
	})
}
