package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

func TestAGroupOfApproversCanSayGoOn(t *testing.T) {
	s := setup{
		Options: withTools(newProbe("step", tool.ReplaySafe, 0)), model: costing(model.Usage{Input: 600}, looping(50, "step")),
		yaml: "agents: {default: {limits: {tokens: 1000}}}\nslack: {triggers: [{channel: C1, bot: B7, prompt: Look., approvers: [S1]}]}",
	}
	run(t, s, func(r *rig) {
		r.Slack.SetUser(batontest.SlackUser{ID: other, Groups: []string{"S1"}})
		th := r.post(batontest.SlackMessage{Channel: channel, BotID: "B7", Text: "Disk full"})
		r.Settle()
		th.click("U3", "Go on")
		r.Settle()
		equal(t, "tokens after a bystander's click", th.turn(1).Spend.Input, 1200)
		th.click(other, "Go on")
		r.Settle()
		equal(t, "tokens", th.turn(1).Spend.Input, 2400)
	})
}

func TestATypedAnswerMustSatisfyThePresentApprovers(t *testing.T) {
	const trigger = "slack: {triggers: [{channel: C1, bot: B7, prompt: Look., approvers: %s}]}"
	run(t, setup{yaml: fmt.Sprintf(trigger, "[U2, U3]"), model: using(oneQuestion)}, func(r *rig) {
		th := r.post(batontest.SlackMessage{Channel: channel, BotID: "B7", Text: "Disk full"})
		r.Settle()
		r.Deploy(parse(t, fmt.Sprintf(trigger, "[U3]")))
		th.click(other, "Red")
		r.Settle()
		th.wantNotices(other, "The approvers have changed")
		th.say(other, "red")
		r.Settle()
		equal(t, "the question is open", th.state().Wait(1).End == nil, true)
	})
}

func TestAGateGoesByThePresentApprovers(t *testing.T) {
	const yaml = "agents: {default: {tools: {run_plan: {approvers: %s}}}}"
	stages := family(map[string]script{"a": slowly(time.Minute, saying("ok"))}, plan("a", "b<a!"))
	run(t, setup{yaml: fmt.Sprintf(yaml, "[U2]"), model: stages}, func(r *rig) {
		th := r.mention("go")
		time.Sleep(5 * time.Second)
		th.click(other, "Approve") // The plan itself.
		time.Sleep(20 * time.Second)
		r.Deploy(parse(t, fmt.Sprintf(yaml, "[U3]")))
		r.Settle()
		th.click(other, "Approve")
		r.Settle()
		th.wantNotices(other, "The approvers have changed")
		th.click("U3", "Approve")
		r.Settle()
		equal(t, "ending", th.turn(1).Ending, conversation.Answered)
	})
}

func TestAConfigScheduleOutsideAllowChannelsIsSkipped(t *testing.T) {
	const yaml = "schedules: {news: {every: 1h, channel: C2, prompt: p}}\nslack: {allow_channels: [C1]}"
	run(t, setup{yaml: yaml}, func(r *rig) {
		var posts journal[string]
		r.Observe(func(c *world.Call) {
			if c.Op == "slack.chat.postMessage" {
				posts.add(c.Op)
			}
		})
		time.Sleep(4 * time.Hour)
		runs := r.stateOf(schedule.ConfiguredID("news")).Schedule.Runs
		equal(t, "any runs", len(runs) > 0, true)
		for _, run := range runs {
			equal(t, "result", run.Result, schedule.RunSkipped)
		}
		equal(t, "posts in the barred channel", len(posts.all()), 0)
	})
}
