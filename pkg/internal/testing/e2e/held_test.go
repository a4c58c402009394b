package e2e

import (
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/tool"
)

func TestAHeldSubAgentTellsItsThread(t *testing.T) {
	look := newProbe("look", tool.ReplaySafe, 0)
	child := slowly(2*time.Minute, using("look"))
	run(t, setup{Options: withTools(look), model: family(map[string]script{"a": child}, spawn("a"))}, func(r *rig) {
		th := r.mention("go")
		time.Sleep(30 * time.Second)
		r.failing(op("slack.conversations.info"))
		time.Sleep(50 * time.Minute)
		equal(t, "the child is held", r.stateOf(th.child(1)).Turn(1).Hold.Active(), true)
		contains(t, th.allPosts(), "I will keep trying")
	})
}

func TestAHeldScheduleTellsItsThread(t *testing.T) {
	look := newProbe("look", tool.ReplaySafe, 0)
	run(t, withoutHeartbeats(setup{Options: withTools(look), model: clerk(using("look"))}), func(r *rig) {
		th, _ := r.schedule(`"cron": "30 * * * *"`)
		r.failing(op("slack.conversations.info"))
		r.pass(time.Hour)
		contains(t, th.allPosts(), "I will keep trying")
	})
}

func TestAShortRetryAfterIsNotFollowedForEver(t *testing.T) {
	for _, method := range []string{"users.info", "conversations.info", "chat.postMessage"} {
		t.Run(method, func(t *testing.T) {
			look := newProbe("look", tool.ReplaySafe, 0)
			run(t, setup{Options: withTools(look), model: using("look")}, func(r *rig) {
				r.Slack.SetFault(func(c batontest.SlackCall) batontest.SlackFault {
					if c.Method == method {
						return batontest.SlackFault{Status: 429, RetryAfter: 30 * time.Second}
					}
					return batontest.SlackFault{}
				})
				th := r.mention("hello")
				time.Sleep(3 * time.Hour)
				records := th.records()
				if n := records[len(records)-1].Seq; n > 150 {
					t.Errorf("three hours of failure made %d entries", n)
				}
			})
		})
	}
}

func TestOneSlowLookUpAfterAnOutageDropsNoMention(t *testing.T) {
	run(t, withoutHeartbeats(setup{model: echo}), func(r *rig) {
		th, mention := r.unsent("hello")
		time.Sleep(25 * time.Hour) // Stands for a day in which no worker could run.
		r.Intercept(func(c *world.Call) (f world.Fault) {
			if c.Op == "slack.users.info" {
				f.Slow = 4 * time.Second // Slow, and never failing.
			}
			return f
		})
		r.Deliver(mention...)
		time.Sleep(10 * time.Minute)
		th.wantPosts("Re: hello")
	})
}

func TestAnEditOfAnOldMentionLeavesTriageAlone(t *testing.T) {
	each(t, map[string]bool{"control": false, "edit": true}, func(t *testing.T, edit bool) {
		run(t, setup{model: judging(slowly(5*time.Second, saying("YES")))}, func(r *rig) {
			th := r.busyThread()
			th.say(asker, "and the logs?")
			time.Sleep(time.Second)
			if edit {
				th.edit(th.TS, "<@"+batontest.SlackBotUser+"> first, with a typo mended")
			}
			r.Settle()
			th.wantPosts("Re: first", "Re: second", "Re: and the logs?")
		})
	})
}
