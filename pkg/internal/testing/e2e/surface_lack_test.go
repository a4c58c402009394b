// This file tests what the worker does where a surface, or one of its abilities, is missing.

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/testing/plainchat"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

func TestWithoutFindAReplyIsRepeatedAndNeverLost(t *testing.T) {
	type want struct {
		fault world.Fault
		posts []string
	}
	each(t, map[string]want{
		"a crash before posting": {killBefore, []string{"Answer 1"}},
		"a crash after posting":  {killAfter, []string{"Answer 1", "Answer 1"}},
		"a lost answer":          {loseAnswer, []string{"Answer 1", "Answer 1"}},
	}, func(t *testing.T, c want) {
		onChat(t, &chatDriver{Chat: &plainchat.Chat{NoFind: true}}, setup{}, func(v venue) {
			v.once(op("chat.send"), c.fault)
			v.Observe(func(call *world.Call) {
				if call.Op == "chat.find" || call.Op == "chat.removeDuplicates" {
					v.t.Errorf("the worker called %s", call.Op)
				}
			})
			thread := v.request("go")
			v.wantPublic(thread, c.posts...)
			equal(v.t, "model calls", len(v.asked()), 1)
			equal(v.t, "all is delivered", v.stateOf(thread.ID()).Outbox.Delivered(), true)
		})
	})
}

func TestWithoutFindARepeatedCardIsDecidedOnce(t *testing.T) {
	s, restart := guarded("")
	onChat(t, &chatDriver{Chat: &plainchat.Chat{NoFind: true}}, s, func(v venue) {
		v.once(op("chat.send"), killAfter)
		thread := v.request("go")
		v.wantPublic(thread, "/approve 1", "/approve 1")
		v.choose(thread, asker, "Approve")
		v.Settle()
		v.choose(thread, asker, "Approve")
		v.Settle()
		equal(v.t, "runs", restart.runs.Load(), 1)
		contains(v.t, fmt.Sprint(v.toldTo(thread, asker)), "This was already approved")
	})
}

func TestSlackCannotBeReadFromAnotherSurface(t *testing.T) {
	onChat(t, &chatDriver{Chat: &plainchat.Chat{}}, setup{}, func(v venue) {
		v.request("go")
		readsSlack := func(t model.Tool) bool { return t.Name == "read_channel" || t.Name == "read_thread" }
		equal(v.t, "a tool reads Slack", slices.ContainsFunc(v.asked()[0].Tools, readsSlack), false)
		equal(v.t, "calls to Slack", len(v.Slack.Calls()), 0)
	})
}

func TestSlacksSettingForSharedChannelsOpensNoOtherSurface(t *testing.T) {
	each(t, map[string]bool{"a shared channel": true, "an internal channel": false}, func(t *testing.T, shared bool) {
		s := setup{yaml: "slack: {shared_channel_tools: true}"}
		onChat(t, &chatDriver{Chat: &plainchat.Chat{Shared: shared}}, s, func(v venue) {
			v.request("go")
			equal(v.t, "tools are offered", len(v.asked()[0].Tools) > 0, !shared)
		})
	})
}

func TestAThreadOnAMissingSurfaceWaitsForAReleaseThatHasIt(t *testing.T) {
	d := &chatDriver{Chat: &plainchat.Chat{}}
	d.missing.Store(true)
	onChat(t, d, setup{}, func(v venue) {
		thread := v.start(asker, "hello")
		time.Sleep(3 * time.Hour)
		v.wantPublic(thread)
		contains(v.t, v.Output(), "written by a newer release")
		equal(v.t, "an operator is told", v.Metric(metrics.UnreadableConversations) > 0, true)
		equal(v.t, "calls to Slack", len(v.Slack.Calls()), 0)

		d.missing.Store(false)
		v.Deploy(parse(v.t, ""))
		time.Sleep(2 * time.Hour)
		v.wantPublic(thread, "Answer 1")
	})
}

func TestAScheduleOnAMissingSurfaceWaitsToo(t *testing.T) {
	d := &chatDriver{Chat: &plainchat.Chat{}}
	onChat(t, d, setup{model: reminding}, func(v venue) {
		thread := v.start(asker, "remind me daily")
		time.Sleep(time.Hour)
		d.missing.Store(true)
		v.Deploy(parse(v.t, ""))
		time.Sleep(24 * time.Hour)
		equal(v.t, "calls to Slack", len(v.Slack.Calls()), 0)

		d.missing.Store(false)
		v.Deploy(parse(v.t, ""))
		time.Sleep(25 * time.Hour)
		contains(v.t, fmt.Sprint(v.public(thread)), "Time for tea")
	})
}
