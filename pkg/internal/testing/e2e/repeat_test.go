package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// unsure returns a tool that needs no approval, and whose first runs have an unknown outcome.
func unsure(times int32) *probe {
	pay := newProbe("pay", tool.ReplayNever, 0)
	pay.Run = func(context.Context, tool.Call, map[string]any) (tool.Result, error) {
		if pay.runs.Add(1) <= times {
			return tool.Result{}, tool.ErrUnknownOutcome
		}
		return tool.Text("paid"), nil
	}
	return pay
}

// insisting makes a call until it has worked or is refused, and writes its arguments in two ways.
func insisting(c call) (*model.Response, error) {
	if latest := c.latest(); strings.Contains(latest, "paid") || strings.Contains(latest, "Not run") {
		return say("Done")
	}
	if c.n%2 == 0 {
		return use(`pay {"to":"acme","sum":5}`)
	}
	return use(`pay {"sum": 5, "to": "acme"}`)
}

const unknownOutcome, repeatCard = "The outcome of `pay` is unknown", "its outcome is unknown. Check that first."

func TestARepeatAfterAnUnknownOutcomeNeedsAClickEachTime(t *testing.T) {
	pay := unsure(2)
	run(t, setup{Options: withTools(pay), model: insisting}, func(r *rig) {
		th := r.ask("go")
		th.wantPosts(unknownOutcome, repeatCard)
		for runs := range int32(2) {
			equal(t, "runs", pay.runs.Load(), runs+1)
			th.click(asker, "Approve")
			r.Settle()
		}
		th.wantPosts(unknownOutcome, "*Approved*", unknownOutcome, "*Approved*", "Done")

		th.tell(asker, "once more")
		r.Settle()
		equal(t, "runs, once the outcome is known", pay.runs.Load(), 4)
	})
}

func TestAlwaysAllowDoesNotCoverARepeat(t *testing.T) {
	pay := unsure(1)
	s := setup{Options: withTools(pay), model: insisting, yaml: "agents: {default: {tools: {pay: {approval: always, always_allow: true}}}}"}
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.click(asker, "Always allow")
		r.Settle()
		th.wantPosts("*Approved*", unknownOutcome, repeatCard)
		equal(t, "buttons", labels(th.posts()[2]), "Approve,Deny")
	})
}

func TestARepeatIsRefusedWhereNobodyCanClick(t *testing.T) {
	pay := unsure(100)
	s := setup{Options: withTools(pay), model: insisting, yaml: "slack: {triggers: [{channel: C1, bot: B7, prompt: Pay.}]}"}
	run(t, s, func(r *rig) {
		th := r.post(batontest.SlackMessage{Channel: channel, BotID: "B7", Text: "A bill"})
		r.Settle()
		equal(t, "runs", pay.runs.Load(), 1)
		th.wantPosts(unknownOutcome, "Done")
		contains(t, r.lastAsked(), "nobody who may approve a repeat")
	})
}

func TestASubAgentIsNoWayRoundTheClick(t *testing.T) {
	inOrder := func(calls ...string) script {
		return func(c call) (*model.Response, error) {
			if c.task() != "" {
				return using("pay")(c)
			}
			return use(calls[c.rounds()])
		}
	}
	each(t, map[string]script{"the child repeats": inOrder("pay", spawn("a")), "the parent repeats": inOrder(spawn("a"), "pay")},
		func(t *testing.T, s script) {
			pay := unsure(1)
			run(t, setup{Options: withTools(pay), model: s}, func(r *rig) {
				r.ask("go").wantPosts(unknownOutcome, repeatCard)
				equal(t, "runs", pay.runs.Load(), 1)
			})
		})
}

func TestBackgroundWorkThatNeverCalledBackIsNotRepeatedUnasked(t *testing.T) {
	deploy := deploying(func(string) {})
	run(t, setup{Options: withTools(deploy), model: func(call) (*model.Response, error) { return use("deploy") }}, func(r *rig) {
		th := r.mention("go")
		time.Sleep(5 * time.Hour)
		equal(t, "runs", deploy.runs.Load(), 1)
		th.wantPosts(repeatCard)
	})
}

func TestALoopIsStoppedEarly(t *testing.T) {
	look := newProbe("look", tool.ReplaySafe, 0)
	run(t, setup{Options: withTools(look), model: looping(100, "look {}")}, func(r *rig) {
		r.ask("go").wantPosts("I made the same call 10 times in a row and got the same result each time")
		equal(t, "runs", look.runs.Load(), 10)
	})
}

func TestACallWhoseResultChangesIsNoLoop(t *testing.T) {
	poll := newProbe("poll", tool.ReplaySafe, 0)
	poll.Run = func(context.Context, tool.Call, map[string]any) (tool.Result, error) {
		return tool.Text(strings.Repeat(".", int(poll.runs.Add(1))/5)), nil
	}
	run(t, setup{Options: withTools(poll), model: looping(40, "poll {}")}, func(r *rig) { r.ask("go").wantPosts("Done") })
}
