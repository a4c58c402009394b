package e2e

import (
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
)

// failHistory fails every read of a thread for a while.
func (r *rig) failHistory(fault batontest.SlackFault, lasts time.Duration) {
	until := time.Now().Add(lasts)
	r.Slack.SetFault(func(c batontest.SlackCall) batontest.SlackFault {
		if c.Method == "conversations.replies" && time.Now().Before(until) {
			return fault
		}
		return batontest.SlackFault{}
	})
}

// mentionLate delivers a mention once a person could have replied to it.
func (r *rig) mentionLate(text string) thread {
	th, mention := r.unsent(text)
	time.Sleep(5 * time.Second)
	r.Deliver(mention...)
	return th
}

func TestNewThreadDoesNotWaitForItsHistory(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		r.failHistory(batontest.SlackFault{Status: 503}, time.Hour)
		r.ask("restart it").wantPosts("Answer 1")
		equal(t, "reads", len(r.Slack.Calls("conversations.replies")), 1)
	})
}

func TestEarlyFollowUpSurvivesAPassingFailure(t *testing.T) {
	type outage struct {
		fault batontest.SlackFault
		lasts time.Duration
		reads int
	}
	each(t, map[string]outage{
		"429":                   {batontest.SlackFault{Status: 429, RetryAfter: time.Second}, time.Second, 2},
		"429 for half a minute": {batontest.SlackFault{Status: 429, RetryAfter: 30 * time.Second}, 30 * time.Second, 2},
		"503":                   {batontest.SlackFault{Status: 503}, time.Second, 2},
		"503 for ten seconds":   {batontest.SlackFault{Status: 503}, 10 * time.Second, 4},
	}, func(t *testing.T, c outage) {
		run(t, setup{}, func(r *rig) {
			th, mention := r.unsent("restart it")
			time.Sleep(5 * time.Second)
			th.say(asker, "not production, staging")
			r.Settle()
			r.failHistory(c.fault, c.lasts)
			r.Deliver(mention...)
			r.Settle()
			contains(t, flat(r.asked()[0]), "not production, staging")
			th.wantPosts("Answer 1")
			equal(t, "reads", len(r.Slack.Calls("conversations.replies")), c.reads)
		})
	})
}

func TestThreadIsToldWhenItsHistoryCannotBeRead(t *testing.T) {
	each(t, map[string]batontest.SlackFault{
		"503":        {Status: 503},
		"429":        {Status: 429, RetryAfter: 30 * time.Second},
		"a long 429": {Status: 429, RetryAfter: 10 * time.Minute},
	}, func(t *testing.T, fault batontest.SlackFault) {
		run(t, setup{}, func(r *rig) {
			r.failHistory(fault, time.Hour)
			th := r.mentionLate("restart it")
			time.Sleep(3 * time.Minute)
			th.wantPosts("I could not read this thread", "Answer 1")
			contains(t, r.lastAsked(), "could not be read")
		})
	})
}

func TestStopGetsThroughWhileHistoryIsRetried(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		r.failHistory(batontest.SlackFault{Status: 503}, 15*time.Second)
		th := r.mentionLate("restart it")
		time.Sleep(time.Second)
		th.tell(asker, "stop")
		r.Settle()
		equal(t, "model calls", len(r.asked()), 0)
	})
}
