package secrets

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRotationIsSeenWithinFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stored, down, fetches := `{"KEY": " first\n"}`, error(nil), 0
		vault := New(Cached([]string{"doc"}, func(context.Context, string) (string, error) {
			fetches++
			return stored, down
		}))
		want := func(ctx context.Context, value string, n int) {
			t.Helper()
			if got, err := vault.Get(ctx, "KEY"); got != value || fetches != n {
				t.Errorf("got %q (%v) after %d fetches, want %q after %d", got, err, fetches, value, n)
			}
		}
		want(t.Context(), "first", 1)
		stored = `{"KEY": "second"}`
		want(Fresh(t.Context()), "first", 1)
		time.Sleep(5 * time.Minute)
		want(t.Context(), "second", 2)

		stored = `{"KEY": "third"}`
		time.Sleep(minAge)
		want(Fresh(t.Context()), "third", 3)

		down = errors.New("down")
		time.Sleep(5 * time.Minute)
		want(t.Context(), "third", 4)
		want(t.Context(), "third", 4)
	})
}

func TestMissingIsNotUnavailable(t *testing.T) {
	for stored, missing := range map[string]bool{`{}`: true, `hunter2`: false} {
		_, err := New(Cached([]string{"doc"}, func(context.Context, string) (string, error) { return stored, nil })).Get(t.Context(), "KEY")
		if err == nil || errors.Is(err, ErrMissing) != missing || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", stored, err)
		}
	}
}

func TestRedact(t *testing.T) {
	vault := Fixed(nil)
	for _, secret := range []string{"hunter2", "hunter2 and more", "1"} {
		vault.Remember(secret)
	}
	const text = "1: hunter2 and more, sk-ant-abcdefgh, task-list"
	if got, want := vault.Redact(text), "1: [redacted], [redacted], task-list"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := vault.RedactKnown(text); !strings.Contains(got, "sk-ant") || strings.Contains(got, "hunter2") {
		t.Errorf("got %q", got)
	}
}
