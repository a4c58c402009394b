package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/render"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

// longAnswer has n paragraphs, of which each fills a post.
func longAnswer(n int) string {
	var paragraphs []string
	for i := range n {
		paragraphs = append(paragraphs, fmt.Sprint("Part ", i+1, strings.Repeat(" wörd", render.MaxText/8)))
	}
	return strings.Join(paragraphs, "\n\n")
}

func TestOnlyWhatIsMissingIsSent(t *testing.T) {
	post := op("slack.chat.postMessage")
	type mishap struct {
		at    func(*world.Call) bool
		fault world.Fault
	}
	each(t, map[string]mishap{
		"killed after the first part":   {post, killAfter},
		"killed between parts":          {nth(2, post), killBefore},
		"killed after the last part":    {nth(3, post), killAfter},
		"the response is lost":          {nth(2, post), loseAnswer},
		"the response to a log is lost": {logs("post_ended"), loseAnswer},
	}, func(t *testing.T, c mishap) {
		run(t, setup{model: saying(longAnswer(3))}, func(r *rig) {
			r.once(c.at, c.fault)
			r.ask("go").wantPosts("Part 1", "Part 2", "Part 3")
			equal(t, "posts sent", len(r.Slack.Calls("chat.postMessage")), 3)
			equal(t, "model calls", len(r.asked()), 1)
		})
	})
}

func TestKilledAfterAFailureNotice(t *testing.T) {
	run(t, setup{model: func(call) (*model.Response, error) { return fail(model.InvalidAPIKey) }}, func(r *rig) {
		r.once(op("slack.chat.postMessage"), killAfter)
		r.ask("go").wantPosts("rejected my API key")
		equal(t, "posts sent", len(r.Slack.Calls("chat.postMessage")), 1)
		equal(t, "model calls", len(r.asked()), 1)
	})
}

func TestPostThatLandsAfterTheLook(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		r.once(op("slack.chat.postMessage"), world.Fault{Err: world.ErrInjected, Late: 40 * time.Second})
		r.ask("go").wantPosts("Answer 1")
		r.wantMetric(metrics.DuplicatesRemoved, 1)
	})
}

func TestUnreadableThreadStillGetsItsAnswer(t *testing.T) {
	cases := map[string]batontest.SlackFault{"for good": {Error: "missing_scope"}, "for now": {Status: 503}}
	each(t, cases, func(t *testing.T, f batontest.SlackFault) {
		run(t, setup{}, func(r *rig) {
			r.Slack.SetFault(func(c batontest.SlackCall) batontest.SlackFault {
				if c.Method == "conversations.replies" {
					return f
				}
				return batontest.SlackFault{}
			})
			r.once(op("slack.chat.postMessage"), killBefore)
			r.ask("go").wantPosts("Answer 1")
			r.wantMetric(metrics.BlindPosts, 1)
		})
	})
}

func TestSlackIsAwayForTenMinutes(t *testing.T) {
	cases := map[string]batontest.SlackFault{"429": {Status: 429, RetryAfter: 30 * time.Second}, "503": {Status: 503}}
	each(t, cases, func(t *testing.T, f batontest.SlackFault) {
		run(t, setup{}, func(r *rig) {
			until := time.Now().Add(10 * time.Minute)
			r.Slack.SetFault(func(c batontest.SlackCall) batontest.SlackFault {
				if c.At.Before(until) {
					return f
				}
				return batontest.SlackFault{}
			})
			r.Observe(func(c *world.Call) {
				if c.Op == "store.Renew" {
					t.Error("a worker waited long enough to renew its lease")
				}
			})
			th := r.mention("go")
			th.awaitPosts(1)
			if late := time.Since(until); late > 80*time.Second {
				t.Errorf("the reply came %s after Slack was back", late)
			}
			r.Settle()
			th.wantPosts("Answer 1")
		})
	})
}

func TestArchivedChannel(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		th, e := r.unsent("go")
		r.Slack.Archive(channel)
		r.Deliver(e...)
		r.Settle()
		equal(t, "ending", th.turn(1).Ending, conversation.Undeliverable)
		r.wantMetric(metrics.TurnsUndeliverable, 1)

		r.Slack.SetChannel(batontest.SlackChannel{ID: channel})
		th.say(asker, "well?")
		r.Settle()
		th.wantPosts("Answer 2")
		contains(t, r.lastAsked(), "could not be delivered", "do not treat it as said")
	})
}
