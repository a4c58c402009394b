package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/state/ledger"
	"github.com/baton-agent/baton/pkg/internal/testing/mcptest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

const restartCall = `restart {"host": "web-1"}`

// guarded returns a setup whose model calls restart, which needs approval under the given policy.
func guarded(policy string) (setup, *probe) {
	restart := newProbe("restart", tool.ReplayNever, 0)
	restart.Approval = tool.ApprovalAlways
	restart.Run = func(_ context.Context, _ tool.Call, args map[string]any) (tool.Result, error) {
		restart.runs.Add(1)
		return tool.Text(fmt.Sprint("restarted ", args["host"])), nil
	}
	return setup{
		Options: withTools(restart), model: using(restartCall), yaml: "agents: {default: {tools: {restart: {" + policy + "}}}}",
	}, restart
}

func (th thread) clickOn(card batontest.SlackMessage, user, label string) {
	th.t.Helper()
	events, err := th.Slack.Click(card, user, label)
	must(th.t, err)
	th.Deliver(events...)
}

func (r *rig) audit() (lines string) {
	records, err := ledger.ReadAudit(context.Background(), r.Store, time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
	must(r.t, err)
	for _, rec := range records {
		lines += fmt.Sprintln(rec.Kind, rec.Requester, rec.Tool, rec.Input, rec.By, rec.Outcome, rec.Detail)
	}
	return lines
}

func TestApproval(t *testing.T) {
	s, restart := guarded("")
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.wantPosts("<@U1> asks to run `restart`, with:\n{\"host\": \"web-1\"}")
		equal(t, "buttons", labels(th.posts()[0]), "Approve,Deny")
		equal(t, "stage", th.state().Lifecycle().Activity, status.Waiting)

		r.Observe(func(c *world.Call) { t.Errorf("a turn that waits called %s", c.Op) })
		time.Sleep(23 * time.Hour)
		r.Observe(nil)
		r.Deploy(parse(t, s.yaml))
		th.click(asker, "Approve")
		r.Settle()
		th.wantPosts("*Approved* by <@U1> <!date^", "Done")
		equal(t, "buttons", labels(th.posts()[0]), "")
		equal(t, "runs", restart.runs.Load(), 1)
		contains(t, r.lastAsked(), "[result Pending", `status="approved by &lt;@U1&gt;, and run">restarted web-1</outcome>`)

		th.operate(conversation.Mail{Kind: mail.KindForget})
		r.Settle()
		lacks(t, th.stored(), "web-1")
		equal(t, "audit", r.audit(),
			"approval U1 restart {\"host\": \"web-1\"} U1 approved \ncall U1 restart {\"host\": \"web-1\"} U1 ok restarted web-1\n")
	})
}

func TestCardShowsAllTheArgumentsAsText(t *testing.T) {
	input := `{"host": "<!channel> *x* ` + "\u202e" + strings.Repeat("ü", 20000) + ` end"}`
	s, _ := guarded("")
	s.model = using("restart " + input)
	run(t, s, func(r *rig) {
		var shown string
		for _, m := range r.ask("go").posts() {
			_, literal, _ := strings.Cut(m.Text, ")\n")
			literal, _, _ = strings.Cut(literal, "\nFor <@U1>")
			shown += strings.ReplaceAll(literal, "\n", "")
			equal(t, "pinged", fmt.Sprint(m.Pinged), "[U1]")
		}
		equal(t, "arguments", shown, strings.ReplaceAll(input, "\u202e", `\u202e`))
	})
}

func TestFirstValidDecisionWins(t *testing.T) {
	s, restart := guarded("approvers: [U1, U2, S1], not_self: true")
	run(t, s, func(r *rig) {
		r.Slack.SetUser(batontest.SlackUser{ID: "U3", Groups: []string{"S1"}})
		th := r.ask("go")
		card := th.posts()[0]
		contains(t, card.Text, "For <@U2> or <!subteam^S1> to decide")
		for _, user := range []string{asker, "U4"} {
			th.clickOn(card, user, "Approve")
		}
		th.tell(other, "approved, go ahead")
		r.Settle()
		equal(t, "runs", restart.runs.Load(), 0)
		contains(t, fmt.Sprint(th.privateNotices(asker), th.privateNotices("U4")), "your own request", "not one of those")

		th.clickOn(card, "U3", "Approve")
		time.Sleep(time.Second)
		th.clickOn(card, "U3", "Approve")
		th.clickOn(card, other, "Deny")
		r.Settle()
		equal(t, "runs", restart.runs.Load(), 1)
		equal(t, "explanations",
			strings.Count(fmt.Sprint(th.privateNotices("U3"), th.privateNotices(other)), "already approved by <@U3>"), 2)
	})
}

func TestRaceOfApproveAndDenyWithAKillAnywhere(t *testing.T) {
	t.Parallel()
	for n, struck := int32(1), true; struck; n++ {
		s, restart := guarded("")
		run(t, s, func(r *rig) {
			var hit atomic.Bool
			match := nth(n, func(c *world.Call) bool { return c.Process.Function == world.Worker })
			r.Intercept(func(c *world.Call) world.Fault {
				kill := match(c)
				hit.CompareAndSwap(false, kill)
				return world.Fault{After: world.Mishap{Kill: kill}}
			})
			th := r.mention("go")
			th.awaitPosts(1) // The worker has not parked yet.
			card := th.posts()[0]
			for _, label := range []string{"Approve", "Deny", "Approve", "Deny"}[n%2:] {
				th.clickOn(card, asker, label)
			}
			r.Settle()
			struck = hit.Load()
			decisions := logged[*wait.Ended](th)
			if runs := restart.runs.Load(); len(decisions) != 1 || runs > 1 || runs == 1 && decisions[0].Ending != wait.Approved {
				t.Errorf("killed at call %d: %d runs after %+v", n, runs, decisions)
			}
			equal(t, "the last post", th.posts()[len(th.posts())-1].Text, "Done")
		})
	}
}

func TestDenialExpiryAndLostCard(t *testing.T) {
	type outcome struct {
		act    func(thread)
		status string
	}
	each(t, map[string]outcome{
		"denied":  {func(th thread) { th.awaitPosts(1); th.click(asker, "Deny") }, "denied by"},
		"expired": {func(thread) { time.Sleep(2*time.Hour + time.Minute) }, "expired: nobody decided in time"},
		"unseen": {func(th thread) {
			th.Slack.SetFault(func(c batontest.SlackCall) (f batontest.SlackFault) {
				if c.Params.Has("blocks") {
					f.Error = "restricted_action"
				}
				return f
			})
		}, "this is no denial"},
	}, func(t *testing.T, c outcome) {
		s, restart := guarded("expires: 2h")
		s.model = func(call call) (*model.Response, error) {
			if call.n == 1 {
				return use(restartCall)
			}
			return say(conversation.NoReply) // The person is told all the same.
		}
		run(t, s, func(r *rig) {
			th := r.mention("go")
			c.act(th)
			r.Settle()
			contains(t, r.lastAsked(), c.status)
			contains(t, th.posts()[len(th.posts())-1].Text, c.status)
			equal(t, "runs", restart.runs.Load(), 0)
		})
	})
}

func TestAlwaysAllow(t *testing.T) {
	s, restart := guarded("always_allow: true")
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.click(asker, "Always allow")
		r.Settle()
		th.tell(asker, "again")
		r.Settle()
		equal(t, "runs", restart.runs.Load(), 2)
		equal(t, "calls audited with their approver", strings.Count(r.audit(), " U1 ok "), 2)
		th.tell(other, "me too")
		r.ask("in another thread").wantPosts("asks to run")
		th.wantPosts("Approved", "Done", "Done", "<@U2> asks to run")
		equal(t, "runs", restart.runs.Load(), 2)
	})
}

func TestMessagesMeanwhileLeaveTheWait(t *testing.T) {
	s, restart := guarded("")
	s.model = func(c call) (*model.Response, error) {
		switch {
		case c.n == 1:
			return use(restartCall)
		case strings.Contains(c.latest(), "<outcome"):
			return say("Restarted")
		case strings.Contains(c.latest(), "never mind"):
			return use(`withdraw {"wait": 1}`)
		}
		return say("Sure")
	}
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.say(asker, "one moment")
		r.Settle()
		th.tell(other, "never mind") // Not theirs to withdraw.
		r.Settle()
		th.click(asker, "Approve")
		r.Settle()
		th.wantPosts("Approved", "Sure", "Sure", "Restarted")
		contains(t, r.lastAsked(), "has no open wait 1", "You are working for U1 again")
	})
	for _, words := range []string{"never mind", "stop"} {
		run(t, s, func(r *rig) {
			th := r.ask("go")
			card := th.posts()[0]
			th.say(asker, words)
			r.Settle()
			th.clickOn(card, asker, "Approve")
			r.Settle()
			th.wantPosts("*Withdrawn*", "S")
			contains(t, fmt.Sprint(th.privateNotices(asker)), "ended as withdrawn")
		})
	}
	equal(t, "runs", restart.runs.Load(), 1)
}

func TestSeveralCallsAreDecidedOneByOne(t *testing.T) {
	s, restart := guarded("")
	look := newProbe("look", tool.ReplayNever, 0)
	s.Tools, s.model = append(s.Tools, look), using(restartCall, "look", `restart {"host": "web-2"}`)
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.clickOn(th.posts()[1], asker, "Approve")
		r.Settle()
		equal(t, "runs and model calls", fmt.Sprint(restart.runs.Load(), len(r.asked())), "1 1")
		th.clickOn(th.posts()[0], asker, "Deny")
		r.Settle()
		th.wantPosts("Denied", "Approved", "Done")
		equal(t, "runs", restart.runs.Load()+look.runs.Load(), 2)
		contains(t, r.lastAsked(), "restarted web-2", "denied by &lt;@U1&gt;")
	})
}

func offered(req *model.Request, name string) bool {
	return slices.ContainsFunc(req.Tools, func(t model.Tool) bool { return t.Name == name })
}

func TestToolsLimitedToPeopleAndPlaces(t *testing.T) {
	s, restart := guarded("only: {users: [U1], groups: [S1], channels: [C1]}")
	run(t, s, func(r *rig) {
		member := batontest.SlackUser{ID: "U3", Groups: []string{"S1"}}
		r.Slack.SetUser(member)
		r.Slack.SetUser(batontest.SlackUser{ID: "U4", Groups: []string{"S1"}})
		var th thread
		for _, c := range []struct {
			channel, user string
			may           bool
		}{{"C1", asker, true}, {"C2", asker, false}, {"C1", other, false}, {"C1", "U3", true}} {
			th = r.mentionIn(c.channel, c.user, "go")
			r.Settle()
			equal(t, c.user+" in "+c.channel, offered(r.asked()[len(r.asked())-1], "restart"), c.may)
		}
		r.Slack.SetUser(batontest.SlackUser{ID: member.ID})
		time.Sleep(time.Hour)
		th.click("U3", "Approve")
		r.Settle()
		contains(t, r.lastAsked(), "limited to other people")
		equal(t, "runs", restart.runs.Load(), 0)
	})
}

func TestSharedChannelsGetNoTools(t *testing.T) {
	s, restart := guarded("")
	run(t, s, func(r *rig) {
		th := r.ask("go")
		r.Slack.SetChannel(batontest.SlackChannel{ID: channel, Shared: true})
		time.Sleep(time.Hour)
		th.click(asker, "Approve")
		r.ask("go").wantPosts("Done")
		equal(t, "runs", restart.runs.Load(), 0)
		equal(t, "tools", len(r.asked()[len(r.asked())-1].Tools), 0)

		r.Deploy(parse(t, "slack: {shared_channel_tools: true}"))
		r.ask("go").wantPosts("asks to run")
	})
}

func TestReadOnlyHintsCountOnlyIfTrusted(t *testing.T) {
	server, handler := mcpServer("write")
	server.AddTool(&sdk.Tool{
		Name: "read", InputSchema: map[string]any{"type": "object"}, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true},
	}, mcptest.Echo)
	for trust, cards := range map[bool]int{false: 2, true: 1} {
		s := setup{
			model: using("ops_read", "ops_write"),
			yaml:  fmt.Sprintf(`agents: {default: {mcp: {ops: {url: "http://ops.test/mcp", trust_hints: %t}}}}`, trust),
		}
		s.Hosts = map[string]http.Handler{"ops.test": handler}
		run(t, s, func(r *rig) { equal(t, "cards", len(r.ask("go").posts()), cards) })
	}
}
