package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

func TestSteerJustBeforeTheReply(t *testing.T) {
	type steer struct{ second, want string }
	each(t, map[string]steer{
		"adds":       {"And more", "The first answer\n\nAnd more"},
		"supersedes": {conversation.ReplaceDraft + "\nA new answer", "A new answer"},
		"needs none": {conversation.NoReply, "The first answer"},
	}, func(t *testing.T, c steer) {
		var th thread
		run(t, setup{model: func(call call) (*model.Response, error) {
			if call.n > 1 {
				return say(c.second)
			}
			_, e := th.Slack.Say(channel, th.TS, asker, "also this")
			th.send(e[0], 0, 200)
			return say("The first answer")
		}}, func(r *rig) {
			var e []batontest.SlackEvent
			th, e = r.unsent("go")
			r.Deliver(e...)
			r.Settle()
			th.wantPosts("")
			equal(t, "reply", th.posts()[0].Text, c.want)
			equal(t, "turns", th.state().Last.Turn, 1)
			contains(t, r.lastAsked(), "also this</request>")
		})
	})
}

func TestSteerComesBeforeAnUnsafeCall(t *testing.T) {
	pay := newProbe("pay", tool.ReplayNever, 0)
	run(t, setup{Options: withTools(pay), model: slowly(5*time.Second, func(c call) (*model.Response, error) {
		if c.n == 1 {
			return use("current_time", "pay")
		}
		return say("Left unpaid")
	})}, func(r *rig) {
		th := r.mention("pay it")
		time.Sleep(4900 * time.Millisecond)
		th.say(asker, "wait, do not")
		r.Settle()
		th.wantPosts("Left unpaid")
		equal(t, "runs", pay.runs.Load(), 0)
	})
}

func TestAnotherPersonGetsTheirOwnTurn(t *testing.T) {
	var requesters []string
	who := newProbe("who", tool.ReplayNever, 0)
	who.Run = func(_ context.Context, call tool.Call, _ map[string]any) (tool.Result, error) {
		requesters = append(requesters, call.Requester)
		return tool.Text("ok"), nil
	}
	run(t, setup{Options: withTools(who), model: slowly(5*time.Second, using("who"))}, func(r *rig) {
		th := r.mention("first")
		time.Sleep(time.Second)
		th.tell(other, "second")
		r.Settle()
		th.wantPosts("Done", "Done")
		equal(t, "requesters", strings.Join(requesters, " "), "U1 U2")
		lacks(t, flat(r.asked()[1]), "second")
	})
}

func wantPrompt(t *testing.T, cancelled []time.Time, asked time.Time) {
	t.Helper()
	if len(cancelled) != 1 || cancelled[0].Sub(asked) > 2*time.Second {
		t.Errorf("stop was said at %v, and the model call was cancelled at %v", asked, cancelled)
	}
}

func TestStop(t *testing.T) {
	each(t, map[string]func(thread){
		"button":         func(th thread) { th.Deliver(th.Slack.PressStop(channel, th.TS, asker)...) },
		"word":           func(th thread) { th.say(asker, " Stop! ") },
		"from elsewhere": func(th thread) { th.tell(other, "stop") },
	}, func(t *testing.T, stop func(thread)) {
		var cancelled journal[time.Time]
		run(t, setup{model: func(c call) (*model.Response, error) {
			if c.n == 1 && !c.think(time.Minute) {
				cancelled.add(time.Now())
			}
			return echo(c)
		}}, func(r *rig) {
			th := r.mention("the request")
			time.Sleep(3 * time.Second)
			asked := time.Now()
			stop(th)
			r.Settle()
			wantPrompt(t, cancelled.all(), asked)
			equal(t, "lifecycle", th.state().Lifecycle(), conversation.Lifecycle{Activity: status.Interrupted, AbortReason: "stopped"})
			th.wantDisplay("", "active")
			th.click(asker, "Run again")
			th.click(asker, "Run again")
			r.Settle()
			th.wantPosts("Stopped.", "Re: the request")
		})
	})
}

func TestStopDoesNotWaitForOtherMail(t *testing.T) {
	each(t, map[string]func(thread){
		"a download": func(th thread) {
			th.once(op("store.PutBlob"), world.Fault{Slow: 8 * time.Second})
			th.post(batontest.SlackMessage{
				Channel: channel, Thread: th.TS, User: "U3", Text: bot, Files: []batontest.SlackFile{{Name: "a.png", Data: picture()}},
			})
		},
		"a verdict on a follow-up": func(th thread) { th.say("U3", "lunch, anyone?") },
	}, func(t *testing.T, occupy func(thread)) {
		var cancelled journal[time.Time]
		run(t, setup{model: func(c call) (*model.Response, error) {
			if !c.think(15*time.Second) && c.n == 1 {
				cancelled.add(time.Now())
			}
			return say("NO")
		}}, func(r *rig) {
			th := r.mention("the request")
			time.Sleep(time.Second)
			occupy(th)
			time.Sleep(2 * time.Second)
			asked := time.Now()
			th.say(other, "stop")
			r.Settle()
			equal(t, "ending", th.turn(1).Ending, conversation.Stopped)
			wantPrompt(t, cancelled.all(), asked)
		})
	})
}

func TestStopWaitsUntilItsSenderIsKnown(t *testing.T) {
	run(t, setup{model: slowly(20*time.Second, echo)}, func(r *rig) {
		th := r.mention("the request")
		time.Sleep(time.Second)
		r.failing(op("slack.users.info"))
		th.say(other, "stop")
		time.Sleep(10 * time.Minute)
		th.wantPosts()
		equal(t, "the holder meanwhile", th.head().Holder, "")
		r.Intercept(nil)
		r.Settle()
		th.wantPosts("Stopped.")
	})
}

func TestStopsThatStopNothing(t *testing.T) {
	run(t, setup{model: slowly(10*time.Second, echo)}, func(r *rig) {
		r.Slack.SetUser(batontest.SlackUser{ID: "U9", Guest: true})
		th := r.ask("first")
		stale := r.Slack.PressStop(channel, th.TS, asker)
		time.Sleep(time.Second)
		th.say(asker, "second")
		time.Sleep(time.Second)
		r.Deliver(stale...)
		th.say("U9", "stop")
		th.say(asker, "stop the server")
		r.Settle()
		th.wantPosts("first", "stop the server")
	})
}

func TestStopThatOvertakesItsRequest(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		th, e := r.unsent("go")
		time.Sleep(time.Second)
		th.tell(asker, "stop")
		r.Settle()
		r.Deliver(e...)
		r.Settle()
		th.wantPosts("Stopped.")
		equal(t, "model calls", len(r.asked()), 0)
	})
}
