package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/testing/mcptest"
	"github.com/baton-agent/baton/pkg/model"
)

const agentRemoved = "The agent `tester` has been removed"

// twoServers gives the default agent a production server. Each config adds an agent to it, and perhaps a channel.
func twoServers(s script) (_ setup, ran *journal[string]) {
	ran = &journal[string]{}
	out := setup{model: s, yaml: besideProduction(onStaging("tester", ""), "tester")}
	out.Hosts = map[string]http.Handler{}
	for _, host := range []string{"staging", "production"} {
		server, handler := mcpServer()
		server.AddTool(&sdk.Tool{Name: "restart", InputSchema: map[string]any{"type": "object"}},
			func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				ran.add(host)
				return mcptest.Echo(ctx, req)
			})
		out.Hosts[host+".test"] = handler
	}
	return out, ran
}

func onStaging(name, more string) string {
	return fmt.Sprintf(`%s: {instructions: On staging., mcp: {ops: {url: "http://staging.test/mcp"}}, %s}`, name, more)
}

func besideProduction(agent, channelAgent string) string {
	yaml := `agents: {default: {mcp: {ops: {url: "http://production.test/mcp"}}}, ` + agent + "}"
	if channelAgent != "" {
		yaml += "\nslack: {channels: {C1: {agent: " + channelAgent + "}}}"
	}
	return yaml
}

func TestAnApprovedCallNeverMovesToAnotherServer(t *testing.T) {
	type change struct{ yaml, ran, post string }
	elsewhere := func(agent string) string { return strings.Replace(agent, "staging.test", "production.test", 1) }
	each(t, map[string]change{
		"removed":                        {besideProduction("", ""), "[]", agentRemoved},
		"removed, and the entry says so": {besideProduction("", "default"), "[]", agentRemoved},
		"the entry follows a rename":     {besideProduction(onStaging("qa", ""), "qa"), "[staging]", "Done"},
		"the entry names another":        {besideProduction(elsewhere(onStaging("live", "")), "live"), "[]", agentRemoved},
		"renamed_from":                   {besideProduction(onStaging("qa", "renamed_from: tester"), ""), "[staging]", "Done"},
		"the server has moved":           {besideProduction(elsewhere(onStaging("tester", "")), "tester"), "[]", "Done"},
	}, func(t *testing.T, c change) {
		s, ran := twoServers(using("ops_restart"))
		run(t, s, func(r *rig) {
			th := r.ask("go")
			r.Deploy(parse(t, c.yaml))
			th.click(asker, "Approve")
			r.Settle()
			equal(t, "ran on", fmt.Sprint(ran.all()), c.ran)
			th.wantPosts("*Approved*", c.post)
		})
	})
}

func TestNewRequestsGoToTheChannelsAgentWhileOldWorkWaitsForItsOwn(t *testing.T) {
	s, ran := twoServers(clerk(nil))
	run(t, s, func(r *rig) {
		th := r.ask("do ops_restart")
		r.Deploy(parse(t, besideProduction("", "")))
		th.click(asker, "Approve")
		r.Settle()
		th.tell(asker, "hello")
		r.Settle()
		th.wantPosts("*Approved*", agentRemoved, "Re: hello")
		lacks(t, r.asked()[len(r.asked())-1].System, "On staging.")
		equal(t, "the old turn", th.turn(1).Phase, conversation.PhaseBlocked)

		r.Deploy(parse(t, besideProduction(onStaging("qa", "renamed_from: [tester]"), "")))
		th.click(asker, "Retry")
		r.Settle()
		equal(t, "ran on", fmt.Sprint(ran.all()), "[staging]")
		contains(t, r.asked()[len(r.asked())-1].System, "On staging.")
	})
}

func TestAlwaysAllowDoesNotFollowAToolToAnotherServer(t *testing.T) {
	always := func(name, host string) string {
		return fmt.Sprintf(`%s: {mcp: {ops: {url: "http://%s.test/mcp", tools: {restart: {always_allow: true}}}}}`, name, host)
	}
	s, ran := twoServers(using("ops_restart"))
	s.yaml = besideProduction(always("tester", "staging"), "tester")
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.click(asker, "Always allow")
		r.Settle()
		r.Deploy(parse(t, besideProduction(always("live", "production"), "live")))
		th.tell(asker, "again")
		r.Settle()
		equal(t, "ran on", fmt.Sprint(ran.all()), "[staging]")
		th.wantPosts("*Approved*", "Done", "asks to run")
	})
}

func TestARemovedSubAgentDoesNotGoOnAsDefault(t *testing.T) {
	s, _ := twoServers(family(map[string]script{"a": using(oneQuestion)}, `spawn_agent {"task": "a", "agent": "tester"}`))
	s.yaml = `agents: {default: {children: [tester]}, tester: {}}`
	run(t, s, func(r *rig) {
		th := r.ask("go")
		childCalls := r.tasks()
		r.Deploy(parse(t, besideProduction("", "")))
		th.say(asker, "red")
		r.Settle()
		equal(t, "the child's model calls", r.tasks(), childCalls)
		th.wantPosts("Answer: Red", agentRemoved, "Done")
		contains(t, r.lastAsked(), `status="failed: agent_removed"`)
	})
}

func TestARemovedAgentsScheduleBlocksUntilItHasASuccessor(t *testing.T) {
	s, _ := twoServers(clerk(clock))
	run(t, s, func(r *rig) {
		th, _ := r.schedule(`"cron": "30 * * * *"`)
		r.Deploy(parse(t, besideProduction("", "")))
		time.Sleep(5 * time.Hour)
		th.wantPosts("Next:", "is blocked. "+agentRemoved)
		equal(t, "stage", r.stateOf(r.schedules()[0].ID).Lifecycle().Activity, status.Blocked)

		r.Deploy(parse(t, besideProduction(onStaging("qa", "renamed_from: tester"), "")))
		time.Sleep(time.Hour)
		contains(t, th.posts()[2].Text, "It is 05:3")
		contains(t, r.asked()[len(r.asked())-1].System, "On staging.")
	})
}

func TestAnExecutionStaysWithItsAgent(t *testing.T) {
	key := func(agent string) string {
		return "\napi_keys: [{key: '${ACME_KEY}', project: acme, agent: " + agent + "}]"
	}
	s, ran := twoServers(using("ops_restart"))
	s.yaml, s.Env = besideProduction(onStaging("tester", ""), "")+key("tester"), map[string]string{"ACME_KEY": acmeKey}
	run(t, s, func(r *rig) {
		p := program{r, acmeKey}
		const conversationID = "api:acme:tester:c"
		id := p.finish("go")
		r.Deploy(parse(t, besideProduction("", "")+key("default")))
		approve := conversation.Mail{
			ID: "x", Kind: mail.KindDecision, From: "operator", Operator: true, SentAt: conversation.At(time.Now()),
			Decision: &wait.Decision{Wait: 1, Choice: wait.ChoiceApprove},
		}
		must(t, r.Platform().Deliver(r.t.Context(), conversationID, approve))
		r.Settle()
		equal(t, "ran on", fmt.Sprint(ran.all()), "[]")
		equal(t, "failure", r.stateOf(conversationID).Turn(1).Failure.Code, model.Code("agent_removed"))

		r.Deploy(parse(t, besideProduction(onStaging("qa", "renamed_from: tester"), "")+key("qa")))
		p.order(id, "resume", "").json(http.StatusOK)
		r.Settle()
		equal(t, "ran on", fmt.Sprint(ran.all()), "[staging]")
	})
}

func TestAPauseOutlastsARename(t *testing.T) {
	each(t, map[string]string{
		"the entry follows": besideProduction(onStaging("qa", ""), "qa"),
		"renamed_from":      besideProduction(onStaging("qa", "renamed_from: tester"), "qa"),
	}, func(t *testing.T, renamed string) {
		s, _ := twoServers(echo)
		run(t, s, func(r *rig) {
			must(t, r.Store.SetPaused(r.t.Context(), "tester", true))
			th := r.mention("hello")
			time.Sleep(time.Minute)
			r.Deploy(parse(t, renamed))
			time.Sleep(time.Hour)
			th.wantPosts()
			must(t, r.Store.SetPaused(r.t.Context(), "tester", false))
			r.Settle()
			th.wantPosts("Re: hello")
		})
	})
}
