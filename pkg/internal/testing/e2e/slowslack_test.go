package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

// slowDownSlack makes every call to Slack take twelve seconds.
func (r *rig) slowDownSlack() {
	r.Intercept(func(c *world.Call) world.Fault {
		if strings.HasPrefix(c.Op, "slack.") {
			return world.Fault{Slow: 12 * time.Second}
		}
		return world.Fault{}
	})
}

func TestSlowSlackStillShowsAppHome(t *testing.T) {
	timeouts := map[string]time.Duration{"the default worker": 5 * time.Minute, "the shortest worker": time.Minute}
	each(t, timeouts, func(t *testing.T, timeout time.Duration) {
		run(t, setup{Options: world.Options{Timeout: timeout}}, func(r *rig) {
			r.slowDownSlack()
			r.Deliver(r.Slack.OpenHome(asker, "home")...)
			time.Sleep(time.Minute)
			contains(t, r.Slack.Home(asker).Text, "current_time")
		})
	})
}

func TestAppHomeIsTriedAgainAFewTimes(t *testing.T) {
	each(t, map[string]bool{"a passing failure": true, "a lasting failure": false}, func(t *testing.T, passes bool) {
		run(t, setup{}, func(r *rig) {
			until := time.Now().Add(time.Second)
			r.Slack.SetFault(func(c batontest.SlackCall) batontest.SlackFault {
				if c.Method == "views.publish" && (!passes || time.Now().Before(until)) {
					return batontest.SlackFault{Status: 503}
				}
				return batontest.SlackFault{}
			})
			r.Deliver(r.Slack.OpenHome(asker, "home")...)
			r.Settle()
			equal(t, "the page is shown", strings.Contains(r.Slack.Home(asker).Text, "current_time"), passes)
			equal(t, "too many tries", len(r.Slack.Calls("views.publish")) > 3, false)
		})
	})
}

func TestSlowSlackStillFindsTheLastThread(t *testing.T) {
	const yaml = "schedules: {standup: {prompt: Tell the time, cron: '0 1 * * *', channel: last}}"
	run(t, setup{model: clerk(saying("It is one")), yaml: yaml}, func(r *rig) {
		th := r.mention("hello")
		time.Sleep(30 * time.Minute)
		r.slowDownSlack()
		time.Sleep(time.Hour)
		th.wantPosts("", "It is one")
	})
}
