package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
)

func TestAlwaysAllowEndsWhenItsPersonMayNoLongerApprove(t *testing.T) {
	s, restart := guarded("always_allow: true")
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.click(asker, "Always allow")
		r.Settle()
		later, _ := guarded("always_allow: true, approvers: [U2]")
		r.Deploy(parse(t, later.yaml))
		th.tell(asker, "again")
		r.Settle()
		equal(t, "runs", restart.runs.Load(), 1)
		th.wantPosts("Approved", "Done", "For <@U2> to decide")
	})
}

func TestGateThatNobodyMayPassIsRefused(t *testing.T) {
	run(t, setup{yaml: "agents: {default: {tools: {'*': {not_self: true}}}}", model: family(nil, plan("a", "b<a!"))}, func(r *rig) {
		r.ask("go").wantPosts("Done")
		contains(t, r.lastAsked(), "names nobody who may give it")
	})
}

func TestGateIsForThePlansApprovers(t *testing.T) {
	run(t, setup{yaml: "agents: {default: {tools: {run_plan: {approvers: [U2]}}}}", model: family(nil, plan("a", "b<a!"))}, func(r *rig) {
		th := r.ask("go")
		for _, c := range [][2]string{{other, "a"}, {asker, "a"}, {other, "ab"}} { // The first click is for the plan itself.
			th.click(c[0], "Approve")
			r.Settle()
			equal(t, "stages run", r.tasks(), c[1])
		}
	})
}

func TestRepeatedKeyCannotSlipPastTheSchema(t *testing.T) {
	for _, state := range []string{"cleared", "failed"} {
		twice := strings.Replace(plan("a!"), "{", `{"stages": [{"state": "`+state+`"}], `, 1)
		run(t, setup{model: family(nil, twice)}, func(r *rig) {
			r.ask("go").wantPosts("Done")
			contains(t, r.lastAsked(), `have the key "stages" twice`)
		})
	}
}

func TestChildKeepsToItsParentsFanOut(t *testing.T) {
	s := setup{
		yaml:  "agents: {default: {children: [wide], limits: {fan_out: 1}}, wide: {limits: {fan_out: 20}}}",
		model: family(map[string]script{"a": using(spawn("b"), spawn("c"))}, `spawn_agent {"task": "a", "agent": "wide"}`),
	}
	run(t, s, func(r *rig) {
		r.ask("go").wantPosts("Done")
		equal(t, "tasks", r.tasks(), "aba")
	})
}

func TestLastIsNeverAThreadThatAScheduleOpened(t *testing.T) {
	const yaml = "schedules: {news: {every: 50m, channel: C2, prompt: p}, s: {every: 1h, channel: last, prompt: p}}"
	run(t, setup{yaml: yaml, model: clerk(saying("The result"))}, func(r *rig) {
		r.Slack.SetChannel(batontest.SlackChannel{ID: "C2"})
		th := r.mention("hello")
		time.Sleep(65 * time.Minute)
		equal(t, "threads that news opened", len(r.Slack.BotPosts("C2", "")), 1)
		th.wantPosts("hello", "The result")
	})
}
