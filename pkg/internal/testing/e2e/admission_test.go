package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// bars has the ways in which the asker can lose her access. yaml is the present config.
var bars = map[string]func(r *rig, yaml string){
	"taken out of allow_users": func(r *rig, yaml string) { r.Deploy(parse(r.t, yaml+"\nslack: {allow_users: [U2]}")) },
	"her channel is taken out": func(r *rig, yaml string) { r.Deploy(parse(r.t, yaml+"\nslack: {allow_channels: [C9]}")) },
	"made a guest":             func(r *rig, _ string) { r.Slack.SetUser(batontest.SlackUser{ID: asker, Guest: true}) },
	"deactivated":              func(r *rig, _ string) { r.Slack.SetUser(batontest.SlackUser{ID: asker, Deactivated: true}) },
}

const (
	refusedClick = "I may not take requests from you here"
	notAdmitted  = "I may no longer work for whoever made it"
)

func (th thread) wantNotices(user string, texts ...string) {
	th.t.Helper()
	got := th.privateNotices(user)
	equal(th.t, "private posts", len(got), len(texts))
	contains(th.t, strings.Join(got, "\n"), texts...)
}

func TestAClickPassesTheSameAdmissionAsAMessage(t *testing.T) {
	type button struct {
		label string
		// offer brings the button about, and model is what would answer the click.
		offer func(th thread)
		model script
	}
	quota, _ := broken(model.QuotaLimited, nil)
	buttons := []button{
		{label: "Approve", model: using(restartCall)},
		{label: "Retry", model: quota},
		{label: "Run again", model: slowly(time.Minute, saying("Done")), offer: func(th thread) { th.say(asker, "stop") }},
	}
	each(t, bars, func(t *testing.T, bar func(*rig, string)) {
		for _, b := range buttons {
			s, restart := guarded("")
			s.model = b.model
			run(t, s, func(r *rig) {
				th := r.mention("go")
				if time.Sleep(time.Second); b.offer != nil {
					b.offer(th)
				}
				time.Sleep(3 * time.Second) // Her admission is still in the worker's cache.
				asked := len(r.asked())
				bar(r, s.yaml)
				th.click(asker, b.label)
				r.Settle()
				equal(t, b.label+": runs", restart.runs.Load(), 0)
				equal(t, b.label+": model calls", len(r.asked()), asked)
				th.wantNotices(asker, refusedClick)
			})
		}
	})
}

func TestAnotherPersonsApprovalRunsNothingForABarredRequester(t *testing.T) {
	for _, name := range []string{"taken out of allow_users", "made a guest"} {
		s, restart := guarded("approvers: [U2]")
		run(t, s, func(r *rig) {
			th := r.mention("go")
			time.Sleep(5 * time.Second)
			bars[name](r, s.yaml)
			th.click(other, "Approve")
			r.Settle()
			equal(t, name+": runs", restart.runs.Load(), 0)
			th.wantPosts("*Approved* by <@U2>", notAdmitted)
		})
	}
}

func TestALookUpFromBeforeTheCardDoesNotClearItsApproval(t *testing.T) {
	s, restart := guarded("approvers: [U2]")
	s.Tools = append(s.Tools, newProbe("look", tool.ReplaySafe, 0))
	s.model = func(c call) (*model.Response, error) {
		c.think(10 * time.Second)
		switch c.n {
		case 1:
			return use("look")
		case 2:
			return use(restartCall)
		}
		return say("Done")
	}
	run(t, s, func(r *rig) {
		r.failing(op("slack.conversations.info")) // A failed look-up is tried again without the cache.
		th := r.mention("go")
		r.Await("the hold", func() bool { return len(logged[*conversation.TurnHeld](th)) > 0 })
		r.Intercept(nil)
		r.Await("the second model call", func() bool { return len(logged[*conversation.ModelStarted](th)) == 2 })
		th.tell(other, "go too") // This turn keeps the slice alive while the card waits.
		r.Await("the card", func() bool { return len(logged[*wait.Opened](th)) > 0 })
		time.Sleep(time.Second)
		bars["made a guest"](r, s.yaml)
		th.click(other, "Approve")
		r.Settle()
		equal(t, "runs", restart.runs.Load(), 0)
		th.wantPosts("*Approved* by <@U2>", "Done", notAdmitted)
	})
}

func TestWorkThatWaitsEndsOnceItsPersonOrPlaceIsBarred(t *testing.T) {
	each(t, bars, func(t *testing.T, bar func(*rig, string)) {
		var url string
		run(t, setup{Options: withTools(deploying(func(u string) { url = u })), model: using("deploy")}, func(r *rig) {
			th := r.ask("go")
			time.Sleep(10 * time.Minute)
			bar(r, "")
			r.callBack(url, "deployed", http.StatusOK)
			r.Settle()
			equal(t, "model calls", len(r.asked()), 1)
			th.wantPosts(notAdmitted)
		})
	})
}

func TestALongTurnNoticesWithinFiveMinutesThatItsPersonIsAGuest(t *testing.T) {
	step := newProbe("step", tool.ReplayNever, time.Minute)
	run(t, setup{Options: withTools(step), model: looping(12, "step")}, func(r *rig) {
		th := r.mention("go")
		r.Await("the first step", step.started)
		bars["made a guest"](r, "")
		r.Settle()
		equal(t, "runs", step.runs.Load(), 5)
		th.wantPosts(notAdmitted)
	})
}

func TestAScheduleRunsOnlyWhileItsPersonAndPlaceAreAdmitted(t *testing.T) {
	each(t, bars, func(t *testing.T, bar func(*rig, string)) {
		run(t, setup{model: clerk(clock)}, func(r *rig) {
			th, _ := r.schedule(`"cron": "30 * * * *"`)
			bar(r, "")
			r.Intercept(func(c *world.Call) (f world.Fault) {
				if c.Op == "slack.users.info" { // Slow is no way round it.
					f.Slow = 2500 * time.Millisecond
				}
				return f
			})
			time.Sleep(time.Hour)
			th.wantPosts("Next:")
		})
	})
}

func TestATriggersWorkEndsWithItsTrigger(t *testing.T) {
	s, restart := guarded("approvers: [U2]")
	yaml := s.yaml
	s.yaml += "\nslack: {triggers: [{channel: C1, bot: B7, prompt: Look.}]}"
	run(t, s, func(r *rig) {
		th := r.post(batontest.SlackMessage{Channel: channel, BotID: "B7", Text: "Disk full"})
		r.Settle()
		r.Deploy(parse(t, yaml))
		th.click(other, "Approve")
		r.Settle()
		equal(t, "runs", restart.runs.Load(), 0)
		th.wantPosts("*Approved*", notAdmitted)
	})
}

func TestAClickMustSatisfyThePresentApproversToo(t *testing.T) {
	type change struct{ before, after, refused, accepted string }
	each(t, map[string]change{
		"fewer people":   {"approvers: [U2, U3]", "approvers: [U3]", "U2", "U3"},
		"a group now":    {"approvers: [U2, U3]", "approvers: [S1]", "U2", "U3"},
		"not_self now":   {"approvers: [U1, U3]", "approvers: [U1, U3], not_self: true", "U1", "U3"},
		"named at last":  {"", "approvers: [U3]", "U1", ""},
		"left the group": {"approvers: [S1, U4]", "approvers: [S2, U4]", "U3", "U4"},
	}, func(t *testing.T, c change) {
		s, restart := guarded(c.before)
		run(t, s, func(r *rig) {
			r.Slack.SetUser(batontest.SlackUser{ID: "U3", Groups: []string{"S1"}})
			r.Slack.SetUser(batontest.SlackUser{ID: "U5", Groups: []string{"S2"}})
			th := r.ask("go")
			after, _ := guarded(c.after)
			r.Deploy(parse(t, after.yaml))
			th.click(c.refused, "Approve")
			r.Settle()
			equal(t, "runs", restart.runs.Load(), 0)
			th.wantNotices(c.refused, "The approvers have changed")
			if c.accepted == "" {
				th.click(asker, "Deny")
				r.Settle()
				th.wantPosts("*Denied*", "Done")
				return
			}
			th.click(c.accepted, "Approve")
			r.Settle()
			equal(t, "runs", restart.runs.Load(), 1)
		})
	})
}

func TestPresentApproversHoldForAGateAChildAndATrigger(t *testing.T) {
	const trigger = "\nslack: {triggers: [{channel: C1, bot: B7, prompt: Look., approvers: %s}]}"
	type card struct {
		yaml  string
		model script
	}
	each(t, map[string]card{
		"gate": {
			"agents: {default: {tools: {run_plan: {approvers: %s}}}}",
			family(nil, `run_plan {"stages": [{"id": "a", "task": "a", "gate": true}]}`),
		},
		"child": {
			"agents: {default: {tools: {restart: {approvers: %s}}}}", family(map[string]script{"a": using(restartCall)}, spawn("a")),
		},
		"trigger": {trigger, using(restartCall)},
	}, func(t *testing.T, c card) {
		s, _ := guarded("")
		s.yaml, s.model = fmt.Sprintf(c.yaml, "[U2, U3]"), c.model
		run(t, s, func(r *rig) {
			var th thread
			if c.yaml == trigger {
				th = r.post(batontest.SlackMessage{Channel: channel, BotID: "B7", Text: "Disk full"})
			} else {
				th = r.mention("go")
			}
			r.Settle()
			if strings.Contains(th.posts()[0].Text, "run_plan") { // The plan itself needs approval first.
				th.click(other, "Approve")
				r.Settle()
			}
			r.Deploy(parse(t, fmt.Sprintf(c.yaml, "[U3]")))
			th.click(other, "Approve")
			r.Settle()
			th.wantNotices(other, "The approvers have changed")
			th.click("U3", "Approve")
			r.Settle()
			equal(t, "ending", th.turn(1).Ending, conversation.Answered)
		})
	})
}

func TestACallIsAskedForAgainIfItsApproversChangeBeforeItRuns(t *testing.T) {
	s, restart := guarded("approvers: [U2]")
	run(t, s, func(r *rig) {
		th := r.ask("go")
		must(t, r.Store.SetPaused(r.t.Context(), "default", true))
		time.Sleep(time.Minute)
		th.click(other, "Approve")
		time.Sleep(time.Minute)
		after, _ := guarded("approvers: [U3]")
		r.Deploy(parse(t, after.yaml))
		must(t, r.Store.SetPaused(r.t.Context(), "default", false))
		r.Settle()
		equal(t, "runs", restart.runs.Load(), 0)
		th.click("U3", "Approve")
		r.Settle()
		th.wantPosts("*Approved* by <@U2>", "*Approved* by <@U3>", "Done")
		equal(t, "runs", restart.runs.Load(), 1)
	})
}

func TestAKeysApprovalMustSatisfyThePresentApprovers(t *testing.T) {
	s, restart := guarded("")
	withAPI(t, s, func(p program) {
		id := p.finish("go")
		after, _ := guarded("approvers: [U2]")
		p.Deploy(parse(t, after.yaml+apiKeys))
		contains(t, p.order(id, "approvals/"+p.pendingCall(id), `{"approved": true}`).json(http.StatusForbidden), "not_an_approver")
		p.Settle()
		equal(t, "runs", restart.runs.Load(), 0)
	})
}

func TestAnExecutionEndsWithItsKey(t *testing.T) {
	var url string
	withAPI(t, setup{Options: withTools(deploying(func(u string) { url = u })), model: using("deploy")}, func(p program) {
		must(t, p.start("go").Body.Close())
		p.Settle()
		p.Deploy(parse(t, ""))
		p.callBack(url, "deployed", http.StatusOK)
		p.Settle()
		equal(t, "model calls", len(p.asked()), 1)
		equal(t, "failure", p.stateOf(apiConversation).Turn(1).Failure.Code, "not_admitted")
	})
}

func TestABarredPersonStopsOnlyHerOwnWork(t *testing.T) {
	s, _ := guarded("")
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.tell(other, "go too")
		r.Settle()
		bars["taken out of allow_users"](r, s.yaml)
		th.say(asker, "stop")
		r.Settle()
		th.wantPosts("*Withdrawn*", "For <@U2> to decide", "Stopped.")
	})
}

func TestNoToolRunsUntilTheChannelIsKnownNotToBeShared(t *testing.T) {
	type testCase struct {
		fault  world.Fault
		shared bool
		runs   int32
	}
	each(t, map[string]testCase{
		"slow, and shared":      {world.Fault{Slow: 2500 * time.Millisecond}, true, 0},
		"slow, and not shared":  {world.Fault{Slow: 2500 * time.Millisecond}, false, 1},
		"fails, and shared":     {world.Fault{Err: world.ErrInjected}, true, 0},
		"fails, and not shared": {world.Fault{Err: world.ErrInjected}, false, 1},
	}, func(t *testing.T, c testCase) {
		look := newProbe("look", tool.ReplaySafe, 0)
		run(t, setup{Options: withTools(look), model: clerk(using("look"))}, func(r *rig) {
			th, _ := r.schedule(`"cron": "30 0 * * *"`)
			r.Slack.SetChannel(batontest.SlackChannel{ID: channel, Shared: c.shared})
			r.Intercept(func(call *world.Call) world.Fault {
				if call.Op == "slack.conversations.info" {
					return c.fault
				}
				return world.Fault{}
			})
			time.Sleep(40 * time.Minute)
			posts := []string{"Next:", "Done"}
			if c.fault.Err != nil {
				equal(t, "runs while it is unknown", look.runs.Load(), 0)
				posts = []string{"Next:", "I will keep trying", "Done"}
				th.wantPosts(posts[:2]...)
			}
			r.Intercept(nil)
			time.Sleep(10 * time.Minute)
			equal(t, "runs", look.runs.Load(), c.runs)
			th.wantPosts(posts...)
		})
	})
}

func TestAMessageFromASharedChannelClearsNoOlderTurn(t *testing.T) {
	each(t, map[string]func(th thread){
		"an answer": func(th thread) { th.say(asker, "red") },
		"an edit":   func(th thread) { th.edit(th.TS, "<@"+batontest.SlackBotUser+"> go on") },
	}, func(t *testing.T, wake func(th thread)) {
		look := newProbe("look", tool.ReplaySafe, 0)
		asksFirst := func(c call) (*model.Response, error) {
			switch c.n {
			case 1:
				return use(oneQuestion)
			case 2:
				return use("look")
			}
			return say("Done")
		}
		run(t, setup{Options: withTools(look), model: asksFirst}, func(r *rig) {
			th := r.ask("go")
			r.Slack.SetChannel(batontest.SlackChannel{ID: channel, Shared: true})
			time.Sleep(time.Hour)
			r.once(op("slack.conversations.info"), world.Fault{Slow: 2500 * time.Millisecond})
			wake(th)
			r.Settle()
			equal(t, "model calls", len(r.asked()), 3)
			equal(t, "runs", look.runs.Load(), 0)
		})
	})
}

func TestNoWaitOpensInAChannelThatWasSharedWhileTheModelWrote(t *testing.T) {
	each(t, map[string]string{
		"an approval": restartCall,
		"a question":  oneQuestion,
		"a sub-agent": `spawn_agent {"task": "look"}`,
	}, func(t *testing.T, wanted string) {
		s, _ := guarded("")
		s.model = func(c call) (*model.Response, error) {
			if c.n > 1 {
				return say("Done")
			}
			c.think(20 * time.Second)
			return use(wanted)
		}
		run(t, s, func(r *rig) {
			th := r.mention("go")
			time.Sleep(5 * time.Second)
			r.Slack.SetChannel(batontest.SlackChannel{ID: channel, Shared: true})
			th.say(asker, "<@"+other+"> look at this")
			r.Settle()
			equal(t, "waits", len(logged[*wait.Opened](th)), 0)
			th.wantPosts("Done")
		})
	})
}

func TestATurnThatCannotBeCheckedSaysSoAndGoesOnLater(t *testing.T) {
	look := newProbe("look", tool.ReplaySafe, 0)
	run(t, setup{Options: withTools(look), model: using("look")}, func(r *rig) {
		r.failing(op("slack.conversations.info"))
		th := r.mention("go")
		time.Sleep(25 * time.Hour)
		th.wantPosts("I will keep trying", "I cannot check whether I may go on")
		equal(t, "runs", look.runs.Load(), 0)
		if n := len(th.records()); n > 100 {
			t.Errorf("a day of failure made %d entries", n)
		}
		r.Intercept(nil)
		th.click(asker, "Retry")
		r.Settle()
		equal(t, "ending", th.turn(1).Ending, conversation.Answered)
	})
}

func TestABotCannotLiftTheSpendCap(t *testing.T) {
	s := setup{
		Options: withTools(newProbe("step", tool.ReplaySafe, 0)), model: costing(model.Usage{Input: 600}, looping(50, "step")),
		yaml: "agents: {default: {limits: {tokens: 1000}}}\nslack: {triggers: [{channel: C1, bot: B7, prompt: Look., approvers: [U2]}]}",
	}
	run(t, s, func(r *rig) {
		th := r.post(batontest.SlackMessage{Channel: channel, BotID: "B7", Text: "Disk full"})
		r.Settle()
		r.post(batontest.SlackMessage{Channel: channel, Thread: th.TS, BotID: "B7", Text: "Still full"})
		r.Settle()
		equal(t, "the first turn's tokens", th.turn(1).Spend.Input, 1200)
		th.clickOn(th.posts()[0], other, "Go on")
		r.Settle()
		equal(t, "and after a person's word", th.turn(1).Spend.Input, 2400)
	})
}

func TestOnlyTheSenderThatAWaitNamesMayEndIt(t *testing.T) {
	type forged struct {
		call string
		from string
		end  wait.EndRequest
	}
	ending := func(e wait.Ending) wait.End {
		return wait.End{Ending: e, By: asker}
	}
	each(t, map[string]forged{
		"an approval":             {restartCall, "", wait.EndRequest{Wait: 1, End: ending(wait.Approved)}},
		"an approval, by a child": {restartCall, "child:x.1", wait.EndRequest{Wait: 1, End: ending(wait.Approved)}},
		"a question":              {oneQuestion, "", wait.EndRequest{Wait: 1, End: ending(wait.Done)}},
		"a callback, by number":   {"deploy", "", wait.EndRequest{Wait: 1, End: ending(wait.Done)}},
		"a callback, as approved": {"deploy", "", wait.EndRequest{Call: 1, End: ending(wait.Approved)}},
	}, func(t *testing.T, c forged) {
		s, restart := guarded("")
		deploy := deploying(func(string) {})
		s.Tools, s.model = append(s.Tools, deploy), using(c.call)
		run(t, s, func(r *rig) {
			th := r.ask("go")
			runs := deploy.runs.Load()
			sent := conversation.Mail{ID: "x", Kind: mail.KindEndWait, From: c.from, SentAt: conversation.At(time.Now()), EndWait: &c.end}
			must(t, r.Platform().Deliver(r.t.Context(), th.ID(), sent))
			r.Settle()
			equal(t, "runs", restart.runs.Load()+deploy.runs.Load(), runs)
			equal(t, "the wait is open", th.state().Wait(1).End == nil, true)
		})
	})
}

func TestADailyLimitThatCannotBeReadHoldsTheModelCall(t *testing.T) {
	run(t, setup{yaml: "daily_limits: {person: {tokens: 1000}}"}, func(r *rig) {
		r.failing(op("store.Tally"))
		th := r.mention("go")
		time.Sleep(20 * time.Second)
		equal(t, "model calls", len(r.asked()), 0)
		r.Intercept(nil)
		r.Settle()
		th.wantPosts("Answer 1")
	})
}
