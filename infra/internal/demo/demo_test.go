package demo

import (
	"io"
	"slices"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
)

func TestOnlyOneReplyAfterATakeoverPasses(t *testing.T) {
	for _, c := range []struct {
		replies  int
		recovery time.Duration
		passes   bool
	}{{1, time.Second, true}, {0, time.Second, false}, {2, time.Second, false}, {1, 0, false}} {
		err := conclude(io.Discard, c.recovery, slices.Repeat([]batontest.SlackMessage{{Text: "Noon."}}, c.replies))
		if (err == nil) != c.passes {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
