package e2e

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

func TestUnsafeToolWaitsForASliceWithTimeForIt(t *testing.T) {
	cases := map[string]time.Duration{"its timeout fits in a slice": 3 * time.Minute, "it does not": time.Hour}
	each(t, cases, func(t *testing.T, timeout time.Duration) {
		deploy := newProbe("deploy", tool.ReplayNever, 2*time.Minute)
		deploy.Timeout = timeout
		slow := func(c call) (*model.Response, error) {
			if c.n == 1 {
				c.think(200 * time.Second)
			}
			return using("deploy")(c)
		}
		run(t, setup{Options: world.Options{Tools: []tool.Tool{deploy}, NoHeartbeat: true}, model: slow}, func(r *rig) {
			r.ask("go").wantPosts("Done")
			contains(t, r.lastAsked(), "[result deploy ran]")
			equal(t, "runs", deploy.runs.Load(), 1)
		})
	})
}

// With few workers, spare wakes come one after the other, so none of them meets a live lease.
func TestSpareWakesDoNotPileUp(t *testing.T) {
	run(t, setup{Options: world.Options{Workers: 1}}, func(r *rig) {
		var back atomic.Bool
		r.Slack.SetFault(func(c batontest.SlackCall) batontest.SlackFault {
			if c.Method == "chat.postMessage" && !back.Load() {
				return batontest.SlackFault{Status: 503}
			}
			return batontest.SlackFault{}
		})
		th := r.mention("go")
		time.Sleep(30 * time.Minute)
		if n := r.Queue.Len(); n > 5 {
			t.Errorf("%d wakes wait for one conversation", n)
		}
		back.Store(true)
		r.Settle()
		th.wantPosts("Answer 1")
	})
}
