package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
	"github.com/baton-agent/baton/pkg/model"
)

func (th thread) allPosts() (all string) {
	for _, m := range th.posts() {
		all += m.Text + "\n"
	}
	return all
}

func TestAnApprovedCallDoesNotRunUnaskedAWeekLater(t *testing.T) {
	s, ran := twoServers(using("ops_restart"))
	run(t, withoutHeartbeats(s), func(r *rig) {
		th := r.ask("go")
		r.Deploy(parse(t, besideProduction("", "")))
		th.click(asker, "Approve")
		r.pass(time.Hour)
		th.wantPosts("*Approved*", agentRemoved)
		r.Deploy(parse(t, s.yaml)) // The agent is back. Nobody presses Retry.
		r.pass(6 * day)
		equal(t, "ran within six days", fmt.Sprint(ran.all()), "[]")
		r.pass(2 * day)
		equal(t, "ran at the deadline", fmt.Sprint(ran.all()), "[]")
	})
}

func TestABlockedRunHeedsPauseAndLateness(t *testing.T) {
	schedules := map[string]string{"paused": `"cron": "30 * * * *"`, "days late": `"at": "2000-01-01T00:30:00Z"`}
	each(t, schedules, func(t *testing.T, when string) {
		s, _ := twoServers(clerk(clock))
		run(t, withoutHeartbeats(s), func(r *rig) {
			th, _ := r.schedule(when)
			id := r.schedules()[0].ID
			r.Deploy(parse(t, besideProduction("", "")))
			r.pass(2 * time.Hour)
			if strings.Contains(when, "cron") {
				must(t, r.Platform().Deliver(r.t.Context(), id, conversation.Mail{
					ID: "p", Kind: mail.KindOrder, Operator: true, SentAt: conversation.At(time.Now()),
					Order: &schedule.Order{Action: schedule.Pause},
				}))
			} else {
				r.pass(5 * day)
			}
			r.pass(time.Hour)
			r.Deploy(parse(t, s.yaml))
			r.pass(2 * time.Hour)
			lacks(t, th.allPosts(), "It is 0")
			if strings.Contains(when, "at") {
				contains(t, th.allPosts(), "was due more than a day ago")
			}
		})
	})
}

func TestWorkDoesNotMoveToAGuessedAgentsOtherServer(t *testing.T) {
	agent := func(name, host string) string {
		return fmt.Sprintf(`%s: {mcp: {ops: {url: "http://%s.test/mcp", tools: {restart: {approval: never}}}}}`, name, host)
	}
	type waiting struct {
		model script
		label string
	}
	each(t, map[string]waiting{
		"an approved gate": {family(map[string]script{"a": using("ops_restart")}, plan("a!")), "Approve"},
		"a question": {func(c call) (*model.Response, error) {
			switch c.n {
			case 1:
				return use(oneQuestion)
			case 2:
				return use("ops_restart")
			}
			return say("Done")
		}, "Red"},
	}, func(t *testing.T, c waiting) {
		s, ran := twoServers(c.model)
		s.yaml = besideProduction(agent("tester", "staging"), "tester")
		run(t, s, func(r *rig) {
			th := r.ask("go")
			r.Deploy(parse(t, besideProduction(agent("live", "production"), "live")))
			th.click(asker, c.label)
			r.Settle()
			equal(t, "ran on", fmt.Sprint(ran.all()), "[]")
			contains(t, th.allPosts(), "has been removed from my configuration")
		})

		s, ran = twoServers(c.model)
		s.yaml = besideProduction(agent("tester", "staging"), "tester")
		run(t, s, func(r *rig) {
			th := r.ask("go")
			r.Deploy(parse(t, besideProduction(agent("renamed", "staging"), "renamed")))
			th.click(asker, c.label)
			r.Settle()
			contains(t, fmt.Sprint(ran.all()), "staging")
		})
	})
}
