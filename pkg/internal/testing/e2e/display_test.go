package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// wantDisplay requires the root's reactions, the thread's status, and the quiet lines.
func (th thread) wantDisplay(reactions, status string, lines ...string) {
	th.t.Helper()
	var quiet []string
	messages := th.Slack.Thread(th.Channel, th.TS)
	for _, m := range messages {
		if m.Quiet {
			quiet = append(quiet, m.Text)
		}
	}
	equal(th.t, "display", fmt.Sprint(messages[0].Reactions, th.Slack.Session(th.Channel, th.TS).Status, quiet),
		fmt.Sprint(strings.Fields(reactions), status, lines))
}

func reporting(c call) (*model.Response, error) {
	if n := c.rounds(); n < 2 {
		return use(fmt.Sprintf(`report_progress {"text": "Step %d"}`, n+1), "step")
	}
	return say("Done")
}

func TestDecorationFollowsTheTurn(t *testing.T) {
	run(t, setup{Options: brief(newProbe("step", tool.ReplayNever, 16*time.Second)), model: reporting}, func(r *rig) {
		th := r.mention("Why is the build red?")
		time.Sleep(5 * time.Second)
		th.wantDisplay("eyes", "processing", "Step 1")
		time.Sleep(16 * time.Second) // Past a hand-over.
		th.wantDisplay("eyes", "processing", "Step 2")
		r.Settle()
		th.wantDisplay("white_check_mark", "active")
		th.wantPosts("Done")
		equal(t, "title", r.Slack.Session(channel, th.TS).Title, "Why is the build red?")
		equal(t, "posts sent", len(r.Slack.Calls("chat.postMessage")), 2)
	})
}

func TestOnlyAnAnswerGetsACheckMark(t *testing.T) {
	type ending struct {
		model  script
		status string
	}
	each(t, map[string]ending{
		"silent":  {saying(" NO_REPLY\n"), "active"},
		"failed":  {func(call) (*model.Response, error) { return fail(model.InvalidAPIKey) }, "active"},
		"blocked": {func(call) (*model.Response, error) { return fail(model.QuotaLimited) }, "suspended"},
		"parked":  {using(oneQuestion), "suspended"},
	}, func(t *testing.T, c ending) {
		run(t, setup{model: slowly(time.Second, c.model)}, func(r *rig) { r.ask("go").wantDisplay("", c.status) })
	})
}

func TestNothingIsLeftStuck(t *testing.T) {
	t.Parallel()
	faults := []world.Fault{killAfter, {Before: world.Mishap{Stall: 2 * time.Minute}}, {Err: world.ErrInjected, Late: time.Minute}}
	for _, fault := range faults {
		for n, struck := int32(1), true; struck; n++ {
			s := setup{
				Options: withTools(newProbe("step", tool.ReplaySafe, time.Second)),
				yaml:    "slack: {stream: true}", model: writing(4, reporting),
			}
			run(t, s, func(r *rig) {
				struck = false
				match := nth(n, op("slack."))
				r.Intercept(func(c *world.Call) world.Fault {
					if !match(c) {
						return world.Fault{}
					}
					struck = true
					return fault
				})
				th := r.ask("go")
				th.wantDisplay("white_check_mark", "active")
				th.wantPosts("Done")
			})
		}
	}
}

func TestWorkspaceWithoutTheAgentSurface(t *testing.T) {
	lacking := batontest.SlackOptions{Disabled: []string{"agents.sessions.setStatus", "assistant.threads.setStatus", "chat.startStream"}}
	run(t, setup{Options: world.Options{Slack: lacking}, yaml: "slack: {stream: true}", model: writing(4, saying("Done"))}, func(r *rig) {
		th := r.ask("go")
		th.wantPosts("Done")
		th.wantDisplay("white_check_mark", "")
	})
}

// writing writes a response's text in pieces, half a second apart.
func writing(pieces int, s script) script {
	return func(c call) (*model.Response, error) {
		resp, err := s(c)
		text := []rune(model.Text(resp.Parts))
		if len(text) == 0 {
			text = []rune("Let me look")
		}
		for piece := range slices.Chunk(text, (len(text)+pieces-1)/pieces) {
			if c.write(string(piece)); !c.think(500 * time.Millisecond) {
				return fail(model.Cancelled)
			}
		}
		return resp, err
	}
}

func TestStreaming(t *testing.T) {
	const answer = "One two three <!channel> five six seven eight"
	type stream struct {
		text   string
		pieces int
		upset  func(r *rig)
	}
	each(t, map[string]stream{
		"whole":     {answer, 10, func(*rig) {}},
		"expires":   {strings.Repeat("word ", 800), 800, func(*rig) {}},
		"overflows": {longAnswer(3), 10, func(*rig) {}},
		"lost":      {strings.Repeat("word ", 20), 10, func(r *rig) { r.once(nth(2, op("slack.chat.appendStream")), killAfter) }},
		"throttled": {answer, 10, func(r *rig) {
			r.Slack.SetFault(func(c batontest.SlackCall) (f batontest.SlackFault) {
				if c.Method == "chat.appendStream" || c.Method == "chat.stopStream" && len(r.Slack.Calls(c.Method)) == 0 {
					f.Status = 429
				}
				return f
			})
		}},
	}, func(t *testing.T, c stream) {
		s := setup{
			Options: world.Options{Timeout: 15 * time.Minute}, yaml: "slack: {stream: true}", model: writing(c.pieces, saying(c.text)),
		}
		run(t, s, func(r *rig) {
			c.upset(r)
			th := r.mention("go")
			th.awaitPosts(1)
			equal(t, "shown as it is written", th.posts()[0].Streaming, true)
			r.Settle()
			var texts []string
			for _, m := range th.posts() {
				texts = append(texts, strings.ReplaceAll(m.Text, "&lt;", "<"))
				equal(t, "still streaming, or pinged", m.Streaming || len(m.Pinged) > 0, false)
			}
			equal(t, "answer", strings.Join(strings.Fields(strings.Join(texts, " ")), " "), strings.Join(strings.Fields(c.text), " "))
		})
	})
}

func TestALostStreamIsRemovedAfterDaysOfWork(t *testing.T) {
	var url string
	deploy := deploying(func(u string) { url = u })
	deploy.Background = 7 * 24 * time.Hour
	run(t, setup{Options: withTools(deploy), yaml: "slack: {stream: true}", model: func(c call) (*model.Response, error) {
		switch c.n {
		case 1:
			return writing(4, saying("Half a thought"))(c)
		case 2:
			return use("deploy")
		}
		return say("Done")
	}}, func(r *rig) {
		r.once(op("slack.chat.startStream"), killAfter)
		th := r.mention("go")
		time.Sleep(3 * 24 * time.Hour)

		r.once(op("slack.reactions.remove"), world.Fault{Err: world.ErrInjected})
		th.tell(other, "and you?")
		time.Sleep(2 * time.Hour)
		for _, m := range r.Slack.Thread(th.Channel, th.TS) {
			equal(t, "eyes left while the work goes on", slices.Contains(m.Reactions, "eyes"), false)
		}

		r.callBack(url, "deployed", http.StatusOK)
		r.Settle()
		th.wantPosts("Done", "Done")
	})
}

func TestSilenceIsNotStreamed(t *testing.T) {
	run(t, setup{yaml: "slack: {stream: true}", model: writing(8, saying(conversation.NoReply))}, func(r *rig) {
		r.ask("go").wantPosts()
		equal(t, "streams", len(r.Slack.Calls("chat.startStream")), 0)
	})
}

func TestAppHome(t *testing.T) {
	s := setup{model: using(`schedule_create {"prompt": "Water the plants", "every": "24h"}`), yaml: "slack: {prompts: [\"What broke?\"]}"}
	run(t, s, func(r *rig) {
		r.ask("remind me")
		for _, user := range []string{asker, other} {
			r.Deliver(r.Slack.OpenHome(user, "home")...)
		}
		r.Deliver(r.Slack.OpenHome(asker, "messages")...)
		r.Settle()
		contains(t, r.Slack.Home(asker).Text, "current_time", "Water the plants")
		lacks(t, r.Slack.Home(other).Text, "Water the plants")
		equal(t, "prompts", fmt.Sprint(r.Slack.Session("D"+asker, "").Prompts), "[What broke?]")

		r.failing(op("store."))
		r.send(r.Slack.OpenHome(asker, "home")[0], 0, 200)
	})
}

func TestSixtyTurnsAMinuteUnderRateLimits(t *testing.T) {
	t.Parallel()
	const turns, thinking = 300, 2 * time.Second
	s := setup{Options: world.Options{Slack: batontest.SlackOptions{RateLimits: true}, Quiet: true}, yaml: "slack: {stream: true}"}
	s.model = writing(4, saying("Done"))
	run(t, s, func(r *rig) {
		var threads []thread
		for i := range turns {
			threads = append(threads, r.mentionIn(fmt.Sprint("C", i%20), fmt.Sprint("U", i%100), "go"))
			time.Sleep(time.Second)
		}
		r.Await("all to end", func() bool { return r.AtRest(2 * time.Hour) })
		prompt := 0
		for _, th := range threads {
			th.wantPosts("Done")
			equal(t, "eyes", slices.Contains(r.Slack.Thread(th.Channel, th.TS)[0].Reactions, "eyes"), false)
			if turn := th.turn(1); turn.UpdatedAt.Sub(turn.AskedAt) < thinking+5*time.Second {
				prompt++
			}
		}
		if t.Logf("%d of %d answers came within 5 s", prompt, turns); prompt < turns*95/100 {
			t.Error("too few")
		}
	})
}
