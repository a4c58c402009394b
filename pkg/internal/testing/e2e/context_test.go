package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/testing/mcptest"
	"github.com/baton-agent/baton/pkg/model"
)

const smallWindow = "models: {auto: {context_window: 8000}}"

// filling calls dump n times. Like a real model, it refuses a request that is over the limit.
func filling(n, limit int, summary script) script {
	made := 0
	return func(c call) (*model.Response, error) {
		switch {
		case c.summarising():
			return summary(c)
		case len(flat(c.Request)) > limit:
			return fail(model.ContextOverflow)
		case made == n:
			return say("Done")
		}
		made++
		resp, err := use(numbered("dump", made))
		resp.Parts = append([]model.Part{{Reasoning: &model.Reasoning{Opaque: fmt.Sprint("thought ", made)}}}, resp.Parts...)
		return resp, err
	}
}

func TestCompactionInMidTurn(t *testing.T) {
	s := setup{Options: withTools(bulky(2000)), yaml: smallWindow, model: filling(30, 18000, saying("What happened so far"))}
	run(t, s, func(r *rig) {
		th := r.ask("the exact request")
		th.wantPosts("Done")
		compactions := len(logged[*transcript.Compacted](th))
		equal(t, "overflows", len(logged[*conversation.ModelFailed](th)), 0)
		equal(t, "steps", th.turn(1).Steps, 61+compactions)
		contains(t, r.lastAsked(), "<summary>What happened so far", "the exact request</request>")
		lacks(t, r.lastAsked(), "was lost")

		asked := r.asked()
		for i := 1; i < len(asked); i++ {
			before, now := flat(asked[i-1]), flat(asked[i])
			switch {
			case strings.HasPrefix(before, "<transcript>"):
				lacks(t, now, "[reasoning")
			case !strings.HasPrefix(now, "<transcript>") && (!strings.HasPrefix(now, before) || asked[i].System != asked[i-1].System):
				t.Fatalf("request %d changed the prefix", i)
			}
		}
	})
}

func TestOverflowCompactsOnceMore(t *testing.T) {
	each(t, map[string]script{
		"summary":    saying("What happened so far"),
		"no summary": func(call) (*model.Response, error) { return fail(model.ProviderUnavailable) },
	}, func(t *testing.T, summary script) {
		run(t, setup{Options: withTools(bulky(2000)), model: filling(12, 9000, summary)}, func(r *rig) {
			th := r.ask("the exact request")
			th.wantPosts("Done")
			contains(t, r.lastAsked(), "<summary>", "the exact request</request>")
		})
	})
}

func TestRequestTooLargeForTheModel(t *testing.T) {
	run(t, setup{model: filling(0, 9000, saying("A summary"))}, func(r *rig) {
		th := r.ask(strings.Repeat("long ", 3000))
		th.say(asker, "shorter")
		r.Settle()
		th.wantPosts("more than the model can read", "Done")
	})
}

// costing adds usage to each response.
func costing(u model.Usage, s script) script {
	return func(c call) (*model.Response, error) {
		resp, err := s(c)
		resp.Usage = u
		return resp, err
	}
}

func TestSpendCapAsksWhetherToGoOn(t *testing.T) {
	type capped struct {
		yaml, words string
		dollars     float64
	}
	each(t, map[string]capped{
		"dollars": {"models: {auto: {price: {input: 100, output: 500}}}\nagents: {default: {limits: {dollars: 3}}}", "$3.00", 7.5},
		"tokens":  {"agents: {default: {limits: {tokens: 20000}}}", "20000 tokens", 0},
	}, func(t *testing.T, c capped) {
		run(t, setup{yaml: c.yaml, model: costing(model.Usage{Input: 10000, Output: 1000}, looping(4, "current_time"))}, func(r *rig) {
			th := r.ask("go")
			for range 2 {
				equal(t, "stage", th.state().Lifecycle().Activity, status.Blocked)
				th.click(asker, "Go on")
				r.Settle()
			}
			th.wantPosts(c.words, c.words, "Done")
			equal(t, "tokens", th.turn(1).Spend.Usage, model.Usage{Input: 50000, Output: 5000})
			equal(t, "dollars", th.turn(1).Spend.Dollars, c.dollars)
		})
	})
}

func TestDailyCaps(t *testing.T) {
	s := setup{
		yaml:  "daily_limits: {person: {tokens: 1000}, deployment: {tokens: 2000}}",
		model: costing(model.Usage{Input: 1000}, saying("Done")),
	}
	run(t, s, func(r *rig) {
		ask := func(user string) thread {
			th := r.mentionIn(channel, user, "go")
			r.Settle()
			return th
		}
		ask(asker).wantPosts("Done")
		ask(asker).wantPosts("Your daily budget is used up")
		ask(other).wantPosts("Done")
		th := ask("U3")
		th.wantPosts("My daily budget is used up")
		time.Sleep(24 * time.Hour)
		th.click("U3", "Retry")
		r.Settle()
		th.wantPosts("budget", "Done")
	})
}

// mcpServer returns a server with tools that echo, and its handler.
func mcpServer(tools ...string) (*sdk.Server, http.Handler) {
	server := sdk.NewServer(&sdk.Implementation{Name: "ops", Version: "1"}, nil)
	for _, name := range tools {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, mcptest.Echo)
	}
	always := func(*http.Request) *sdk.Server { return server }
	return server, sdk.NewStreamableHTTPHandler(always, &sdk.StreamableHTTPOptions{Stateless: true})
}

const opsServer = `agents: {default: {mcp: {ops: {url: "http://ops.test/mcp", tools: {"*": {approval: never}}}}}}`

func TestMCPToolThatVanishedBetweenSlices(t *testing.T) {
	server, handler := mcpServer("old", "other")
	s := setup{yaml: opsServer, model: using("ops_other", "current_time", "ops_old")}
	s.Hosts = map[string]http.Handler{"ops.test": handler}
	run(t, s, func(r *rig) {
		struck := r.once(nth(2, logs("tool_started")), killAfter)
		th := r.mention("go")
		r.Await("the crash", struck.Load)
		server.RemoveTools("old")
		r.Settle()
		th.wantPosts("Done")
		contains(t, r.lastAsked(), "[result other", `There is no tool named "ops_old"`, "ops_other")
	})
}

func TestMCPServerThatIsDown(t *testing.T) {
	run(t, setup{yaml: opsServer, model: using("ops_old")}, func(r *rig) {
		r.ask("go").wantPosts("Done")
		contains(t, r.asked()[0].System, `"ops" could not be reached`)
		r.wantMetric(metrics.MCPUnavailable, 1)
	})
}
