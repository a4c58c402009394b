// This file has what must hold on every surface. Each test runs on Slack, and on a chat that can only post and find.

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/oauthtest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

func TestSurfaceAnswersAMentionOnce(t *testing.T) {
	onEachSurface(t, always(setup{}), func(v venue) {
		thread := v.request("hello")
		v.wantPublic(thread, "Answer 1")
		contains(v.t, v.lastAsked(), "hello", v.id(asker))
		equal(v.t, "model calls", len(v.asked()), 1)
	})
}

func TestSurfaceRefusesWhomItDoesNotAdmit(t *testing.T) {
	onEachSurface(t, always(setup{}), func(v venue) {
		v.ban(other)
		thread := v.start(other, "let me in")
		v.Settle()
		v.wantPublic(thread)
		equal(v.t, "model calls", len(v.asked()), 0)

		v.reply(thread, asker, "hello")
		v.Settle()
		v.wantPublic(thread, "Answer 1")
	})
}

func TestSurfaceGetsALongAnswerInParts(t *testing.T) {
	prepare := func(_ *testing.T, d driver) setup {
		var paragraphs []string
		for i := range 3 {
			paragraphs = append(paragraphs, fmt.Sprint("Part ", i+1, strings.Repeat(" word", d.maxText()/8)))
		}
		return setup{model: saying(strings.Join(paragraphs, "\n\n"))}
	}
	onEachSurface(t, prepare, func(v venue) {
		thread := v.request("go")
		v.wantPublic(thread, "Part 1", "Part 2", "Part 3")
		for _, text := range v.public(thread) {
			equal(v.t, "a part is too long", len(text) > v.maxText(), false)
		}
	})
}

func TestSurfaceShowsAReplyOnceWhateverBefallsItsPost(t *testing.T) {
	each(t, map[string]world.Fault{
		"a crash before posting":              killBefore,
		"a crash between posting and logging": killAfter,
		"a lost answer":                       loseAnswer,
		"a post that lands after the search":  {Err: world.ErrInjected, Late: 40 * time.Second},
	}, func(t *testing.T, fault world.Fault) {
		onEachSurface(t, always(setup{}), func(v venue) {
			v.once(op(v.sendOp()), fault)
			v.wantPublic(v.request("go"), "Answer 1")
		})
	})
}

func TestSurfaceLetsOnlyAnApproverDecide(t *testing.T) {
	const bystander = "U3"
	var restart *probe
	prepare := func(t *testing.T, d driver) (s setup) {
		s, restart = guarded("approvers: [" + other + "]")
		s.Config = parse(t, s.yaml)
		// The config file takes only Slack's ids.
		s.Config.Agents[config.DefaultAgent].Tools["restart"].Approvers[0] = config.Approver(d.id(other))
		return s
	}
	onEachSurface(t, prepare, func(v venue) {
		thread := v.request("go")
		v.wantPublic(thread, "asks to run `restart`")

		v.choose(thread, bystander, "Approve")
		v.Settle()
		contains(v.t, fmt.Sprint(v.toldTo(thread, bystander)), "You are not one of those who may decide this.")
		equal(v.t, "runs before the approval", restart.runs.Load(), 0)

		v.choose(thread, other, "Approve")
		v.Settle()
		v.wantOnce(thread, "Approved", "Done")
		equal(v.t, "runs", restart.runs.Load(), 1)
		contains(v.t, v.audit(), v.id(other))
	})
}

func TestSurfaceRefusesTheChoiceOfSomeoneWhoIsBannedSince(t *testing.T) {
	var restart *probe
	prepare := func(*testing.T, driver) (s setup) {
		s, restart = guarded("")
		return s
	}
	onEachSurface(t, prepare, func(v venue) {
		thread := v.request("go")
		v.ban(asker)
		v.choose(thread, asker, "Approve")
		v.Settle()
		equal(v.t, "runs", restart.runs.Load(), 0)
		lacks(v.t, fmt.Sprint(v.public(thread)), "Approved")
	})
}

func TestSurfaceAsksAQuestion(t *testing.T) {
	each(t, map[string]func(v venue, thread conversation.Thread){
		"chosen": func(v venue, thread conversation.Thread) { v.choose(thread, asker, "Blue, dark") },
		"typed":  func(v venue, thread conversation.Thread) { v.reply(thread, asker, "2") },
	}, func(t *testing.T, answer func(venue, conversation.Thread)) {
		onEachSurface(t, always(setup{model: using(oneQuestion)}), func(v venue) {
			thread := v.request("go")
			v.wantPublic(thread, "Which colour?")
			answer(v, thread)
			v.Settle()
			contains(v.t, v.lastAsked(), `["Blue, dark"]`)
			v.wantOnce(thread, "Answer: Blue, dark", "Done")
		})
	})
}

func TestSurfaceStopsAndRunsAgain(t *testing.T) {
	onEachSurface(t, always(setup{model: slowly(time.Minute, saying("Done"))}), func(v venue) {
		thread := v.start(asker, "go")
		time.Sleep(5 * time.Second)
		v.reply(thread, asker, "stop")
		v.Settle()
		v.wantPublic(thread, "Stopped.")

		v.choose(thread, asker, "Run again")
		v.Settle()
		v.wantPublic(thread, "Stopped.", "Done")
	})
}

func TestSurfaceRelaysASubAgentsApproval(t *testing.T) {
	var restart *probe
	prepare := func(*testing.T, driver) (s setup) {
		s, restart = guarded("")
		s.model = family(map[string]script{"a": using(restartCall)}, spawn("a"))
		return s
	}
	onEachSurface(t, prepare, func(v venue) {
		thread := v.request("go")
		v.wantPublic(thread, "asks to run `restart`")
		v.choose(thread, asker, "Approve")
		v.Settle()
		v.wantOnce(thread, "Approved", "Done")
		equal(v.t, "runs", restart.runs.Load(), 1)
	})
}

// reminding creates a daily schedule, whose runs say "Time for tea".
func reminding(c call) (*model.Response, error) {
	if c.scheduled() {
		return say("Time for tea")
	}
	return using(`schedule_create {"prompt": "Remind me", "every": "24h"}`)(c)
}

func TestSurfaceGetsTheResultOfAPersonsSchedule(t *testing.T) {
	onEachSurface(t, always(setup{model: reminding}), func(v venue) {
		thread := v.start(asker, "remind me daily")
		time.Sleep(25 * time.Hour)
		v.wantOnce(thread, "Time for tea")
	})
}

func TestSurfaceNeverShowsASignInLinkOpenly(t *testing.T) {
	prepare := func(*testing.T, driver) setup {
		server := oauthtest.New("https://crm.test", "https://auth.test", oauthtest.Options{})
		hosts := map[string]http.Handler{"crm.test": server, "auth.test": server}
		return setup{Options: world.Options{Hosts: hosts}, yaml: crmConfig(""), model: crmModel}
	}
	each(t, map[string]string{"in a thread": "whoami", "for a sub-agent": "delegate"}, func(t *testing.T, request string) {
		onEachSurface(t, prepare, func(v venue) {
			thread := v.start(asker, request)
			time.Sleep(time.Minute)
			public := strings.Join(v.public(thread), "\n")
			lacks(v.t, public, "/signin/start/")
			if _, onSlack := v.driver.(*slackDriver); onSlack {
				contains(v.t, fmt.Sprint(v.toldTo(thread, asker)), "/signin/start/")
				return
			}
			contains(v.t, public, "the link cannot be sent privately here") // The model repeats what it was told.
			lacks(v.t, public, "I have sent you a link")
		})
	})
}
