package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// loseTrackOf makes Slack fail to look one person up.
func (r *rig) loseTrackOf(user string, fault batontest.SlackFault) {
	r.Slack.SetFault(func(c batontest.SlackCall) batontest.SlackFault {
		if c.Method == "users.info" && c.Params.Get("user") == user {
			return fault
		}
		return batontest.SlackFault{}
	})
}

var lookUpFaults = map[string]batontest.SlackFault{"for now": {Status: 503}, "for good": {Error: "access_denied"}}

func TestABystanderWhoCannotBeLookedUpHoldsUpNobody(t *testing.T) {
	each(t, lookUpFaults, func(t *testing.T, fault batontest.SlackFault) {
		s, restart := guarded("")
		s.model = clerk(nil)
		run(t, s, func(r *rig) {
			th := r.ask("do " + restartCall)
			r.loseTrackOf(other, fault)
			for i := range 30 {
				th.say(other, fmt.Sprint("remark ", i))
			}
			th.click(other, "Deny")
			time.Sleep(time.Second)
			th.tell(asker, "hello")
			time.Sleep(time.Second)
			th.click(asker, "Approve")
			time.Sleep(2 * time.Second)
			th.wantPosts("*Approved*", "Re: hello", "restarted web-1")
			equal(t, "runs", restart.runs.Load(), 1)

			before := len(th.records())
			time.Sleep(26 * time.Hour)
			equal(t, "mail left", len(th.state().Inbox), 0)
			if n := len(th.records()) - before; n > 150 {
				t.Errorf("a day of failure made %d entries", n)
			}
			th.tell(asker, "anything else?")
			r.Settle()
			contains(t, r.lastAsked(), "A message from U2 is left out")
			lacks(t, r.lastAsked(), "remark")
		})
	})
}

func TestAHeldMentionIsAnsweredLaterAndItsSenderIsTold(t *testing.T) {
	each(t, lookUpFaults, func(t *testing.T, fault batontest.SlackFault) {
		run(t, setup{model: echo}, func(r *rig) {
			th := r.ask("first")
			r.loseTrackOf(other, fault)
			th.tell(other, "second")
			th.tell(asker, "third")
			time.Sleep(10 * time.Minute)
			th.wantPosts("Re: first", "Re: third")
			th.wantNotices(other, "I will keep trying")
			r.Slack.SetFault(nil)
			r.Settle()
			th.wantPosts("Re: first", "Re: third", "Re: second")
		})
	})
}

func TestAStrangersStopHoldsWorkUpOnlyBriefly(t *testing.T) {
	each(t, lookUpFaults, func(t *testing.T, fault batontest.SlackFault) {
		run(t, setup{model: slowly(10*time.Second, echo)}, func(r *rig) {
			r.loseTrackOf(other, fault)
			th := r.mention("hello")
			time.Sleep(time.Second)
			th.say(other, "stop")
			time.Sleep(90 * time.Second)
			th.wantPosts("Re: hello")
			th.wantNotices(other, "I have not acted on that yet")
		})
	})
}

func TestATurnWhosePersonCannotBeLookedUpGivesWay(t *testing.T) {
	step := newProbe("step", tool.ReplayNever, 6*time.Minute)
	run(t, setup{Options: world.Options{Tools: []tool.Tool{step}, Timeout: 15 * time.Minute}, model: clerk(nil)}, func(r *rig) {
		th := r.mention("do step")
		r.Await("the step", step.started)
		r.loseTrackOf(asker, batontest.SlackFault{Status: 503})
		time.Sleep(10 * time.Minute)
		th.tell(other, "hello")
		time.Sleep(2 * time.Second)
		th.wantPosts("I will keep trying", "Re: hello")
		r.Slack.SetFault(nil)
		r.Settle()
		equal(t, "the first turn has ended", th.turn(1).Ending != "", true)
		equal(t, "runs", step.runs.Load(), 1)
	})
}

// busyThread opens a thread in which two people have spoken, so that a message without a mention needs triage.
func (r *rig) busyThread() thread {
	th := r.ask("first")
	th.tell(other, "second")
	r.Settle()
	return th
}

// judging leaves triage to one script, and echoes all else.
func judging(triage script) script {
	return func(c call) (*model.Response, error) {
		if strings.Contains(c.latest(), "meant for Baton?") {
			return triage(c)
		}
		return echo(c)
	}
}

func TestAMentionNeverWaitsForTriage(t *testing.T) {
	each(t, map[string]time.Duration{"that is slow": 5 * time.Second, "that hangs": time.Hour}, func(t *testing.T, takes time.Duration) {
		run(t, setup{model: judging(slowly(takes, saying("NO")))}, func(r *rig) {
			th := r.busyThread()
			for i := range 30 {
				th.say(other, fmt.Sprint("remark ", i))
			}
			time.Sleep(time.Second)
			th.tell(asker, "third")
			time.Sleep(2 * time.Second)
			th.wantPosts("Re: first", "Re: second", "Re: third")
			time.Sleep(20 * time.Second)
			equal(t, "messages left", len(th.state().Inbox), 0)
			if calls := len(r.asked()) - 3; calls > 3 {
				t.Errorf("triage took %d calls", calls)
			}
			answered := slices.IndexFunc(r.asked(), func(req *model.Request) bool { return strings.Contains(flat(req), "third</request>") })
			contains(t, flat(r.asked()[answered]), "remark 0<", "remark 29<")
			th.tell(asker, "fourth")
			r.Settle()
			equal(t, "copies of a remark", strings.Count(r.lastAsked(), "remark 29<"), 1)
		})
	})
}

func TestOneCallJudgesABatchAndAMentionLosesNoneOfIt(t *testing.T) {
	verdict := func(c call) (*model.Response, error) {
		for line := range strings.Lines(c.latest()) {
			if number, _, numbered := strings.Cut(line, ". "); numbered && strings.Contains(line, "and the logs?") {
				return say(number)
			}
		}
		return say("NO")
	}
	run(t, setup{model: judging(slowly(5*time.Second, verdict))}, func(r *rig) {
		th := r.busyThread()
		th.say("U3", "lunch?")
		th.say(other, "and the logs?")
		th.say("U3", "anyone?")
		time.Sleep(time.Second)
		th.tell(asker, "third")
		r.Settle()
		th.wantPosts("Re: first", "Re: second", "Re: third", "Re: and the logs?")
	})
}

func TestAFollowUpThatOvertakesItsMentionReachesTheModel(t *testing.T) {
	each(t, map[string]bool{"at the top of a channel": false, "in a thread": true}, func(t *testing.T, inThread bool) {
		run(t, setup{}, func(r *rig) {
			root := ""
			if inThread {
				root, _ = r.Slack.Say(channel, "", other, "the shop is down")
			}
			ts, mention := r.Slack.Mention(channel, root, asker, "restart it")
			if !inThread {
				root = ts
			}
			_, followUp := r.Slack.Say(channel, root, asker, "not production, staging")
			r.Deliver(followUp...)
			r.Settle()
			r.Deliver(mention...)
			r.Settle()
			r.Deliver(followUp...) // A repeat changes nothing.
			r.Settle()
			equal(t, "model calls", len(r.asked()), 1)
			equal(t, "copies", strings.Count(r.lastAsked(), "not production, staging</request>"), 1)
		})
	})
}

func TestAStopThatOvertakesItsMentionStopsIt(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		th, mention := r.unsent("restart it")
		th.say(asker, "stop")
		r.Settle()
		r.Deliver(mention...)
		r.Settle()
		th.wantPosts("Stopped.")
	})
}

func TestASlowSlackGetsOneAnswer(t *testing.T) {
	s, restart := guarded("")
	run(t, s, func(r *rig) {
		r.Intercept(func(c *world.Call) (f world.Fault) {
			if strings.HasPrefix(c.Op, "slack.") {
				f.Slow = 12 * time.Second
			}
			return f
		})
		th := r.mention("go")
		time.Sleep(2 * time.Minute)
		th.wantPosts("asks to run")
		th.click(asker, "Approve")
		time.Sleep(time.Hour)
		th.wantPosts("*Approved*", "Done")
		th.wantNotices(asker)
		equal(t, "runs", restart.runs.Load(), 1)
	})
}
