package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

func (th thread) checkpoints() (n int) {
	for _, record := range th.records() {
		if record.Checkpoint {
			n++
		}
	}
	return n
}

// A short message is stored with several times its size in names, ids and times, which a guess at the size misses.
func TestShortTurnsSeldomWriteACheckpoint(t *testing.T) {
	t.Parallel()
	run(t, setup{Options: world.Options{Quiet: true}}, func(r *rig) {
		r.Slack.SetUser(batontest.SlackUser{ID: asker, Name: strings.Repeat("Name", 20), TimeZone: "America/Argentina/Buenos_Aires"})
		th := r.ask("hi")
		for range 250 {
			th.say(asker, "and?")
			r.Settle()
		}
		if n := th.checkpoints(); n < 1 || n > 4 {
			t.Errorf("250 turns wrote %d checkpoints", n)
		}
	})
}

func TestAPostThatLingersDoesNotPreventCheckpoints(t *testing.T) {
	run(t, setup{yaml: "slack: {follow_ups: mention}"}, func(r *rig) {
		th := r.ask("hi")
		r.failing(op("slack.chat.postMessage"))
		th.tell(asker, "again")
		for i := range 200 {
			th.say(other, fmt.Sprint("remark ", i, strings.Repeat(" and so on", 50)))
			r.Await("the remark to be read", func() bool { return r.Idle() && len(th.mailbox()) == 0 })
		}
		equal(t, "posts waiting", len(th.state().Outbox.Posts), 1)
		if th.checkpoints() == 0 {
			t.Errorf("%d entries have no checkpoint", len(th.records()))
		}
		r.Intercept(nil)
		th.awaitPosts(2)
	})
}
