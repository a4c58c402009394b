package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

// everyRoute calls each route that takes an id.
func (p program) everyRoute(conversationID, id, call string, status int) {
	p.t.Helper()
	for _, path := range []string{runs + "/" + id, runs + "/" + id + "/stream", chatRoute + "/" + id + "/stream",
		chatRoute + "/" + conversationID + "/stream", "/run/api/conversations/" + conversationID + "/events"} {
		p.do(http.MethodGet, path, "").json(status)
	}
	for _, what := range []string{"cancel", "resume", "approvals/" + call} {
		p.order(id, what, sayYes).json(status)
	}
	p.do(http.MethodPost, chatRoute, responded(conversationID, call, sayYes)).json(status)
}

func TestTheKeyIsCheckedFirst(t *testing.T) {
	withAPI(t, setup{}, func(p program) {
		p.failing(op("store."))
		for _, header := range []string{
			"", "Bearer", "Bearer ", "Bearer wrong", "Basic " + acmeKey, acmeKey, "Bearer " + acmeKey + "x", "Bearer ${UNSET_KEY}",
		} {
			for _, path := range []string{runs, completes, chatRoute, "/run/nowhere", "/run//api/../x"} {
				a := p.do(http.MethodPost, path, "{", "Authorization", header)
				a.json(http.StatusUnauthorized)
				equal(t, "the challenge", a.Header.Get("WWW-Authenticate"), "Bearer")
			}
		}
		program{p.rig, "wrong"}.everyRoute("c", "x", "x", http.StatusUnauthorized)
		p.do(http.MethodGet, "/run/nowhere", "", "Authorization", "bearer "+acmeKey).json(http.StatusNotFound)
		p.do(http.MethodDelete, runs, "").json(http.StatusMethodNotAllowed)
		lacks(t, p.Output(), acmeKey, "wrong")
		p.wantMetric(metrics.APIErrors, 0)
	})
	run(t, setup{}, func(r *rig) { program{r, acmeKey}.start("go").json(http.StatusUnauthorized) })
}

func TestProjectsAreApart(t *testing.T) {
	s, restart := guarded("")
	withAPI(t, s, func(p program) {
		rival := program{p.rig, rivalKey}
		a := p.do(http.MethodPost, runs, saidIn("", "acme's plans"), "Idempotency-Key", "k")
		a.all()
		name, call := a.Header.Get("X-Conversation-Id"), p.pendingCall(a.id())
		rival.everyRoute(name, a.id(), call, http.StatusNotFound)

		own := rival.do(http.MethodPost, runs, saidIn(name, "go"), "Idempotency-Key", "k")
		own.all()
		lacks(t, p.lastAsked(), "acme")
		rival.replay(a.id()).json(http.StatusNotFound)
		rival.order(own.id(), "approvals/"+call, sayYes).json(http.StatusNotFound)

		for _, stored := range []string{string(p.ask("in Slack").ID()), "api:acme:default:" + name} {
			rival.everyRoute(stored, stored, call, http.StatusNotFound)
			rival.replay("exec_x" + strings.Repeat("0", 24) + "_" + stored).json(http.StatusNotFound)
			for _, route := range []string{runs, completes, chatRoute} {
				rival.do(http.MethodPost, route, saidIn(stored, "go")).json(http.StatusNotFound)
			}
		}
		equal(t, "runs", restart.runs.Load(), 0)
	})
}

func TestAKeyPicksItsAgent(t *testing.T) {
	const yaml = "agents: {default: {}, sales: {instructions: Sell things.}}\napi_keys: [{key: '${K}', project: acme, agent: sales}]"
	run(t, setup{yaml: yaml, Options: world.Options{Env: map[string]string{"K": acmeKey}}}, func(r *rig) {
		contains(t, program{r, acmeKey}.start("go").all().String(), `"model":"sales"`)
		contains(t, r.asked()[0].System, "Sell things.")
	})
}

func TestARepeatedCreateIsOneExecution(t *testing.T) {
	for _, name := range []string{"", "c"} {
		withAPI(t, setup{}, func(p program) {
			create := func(key string) *answer {
				return p.do(http.MethodPost, runs, saidIn(name, "go"), "Idempotency-Key", key)
			}
			p.once(op("store.Announce"), world.Fault{Err: world.ErrInjected})
			create("k").json(http.StatusServiceUnavailable)
			var got [4]string
			var all sync.WaitGroup
			for i := range got {
				all.Go(func() { got[i] = create("k").all().String() })
			}
			all.Wait()
			p.Settle()
			for _, stream := range got {
				equal(t, "the stream", stream, create("k").all().String())
			}
			equal(t, "with another key", create("other").all().text(), "Answer 2")
		})
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	withAPI(t, setup{}, func(p program) {
		for _, route := range []string{runs, completes, chatRoute} {
			for body, cause := range map[string]string{
				"":                                      "not JSON",
				saidIn("", "go") + "x":                  "not JSON",
				"[]":                                    "a JSON object",
				"null":                                  "role is user",
				`{"messages": "hi"}`:                    "messages cannot be a JSON string",
				`{"messages": [{"role": "assistant"}]}`: "role is user",
				`{"messages": [{"role": "king"}]}`:      "messages[0].role",
				`{"messages": [{"role": "user", "content": 7}]}`:                       "content cannot be a JSON number",
				`{"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}`: "image_url",
				saidIn("", " \n"):                      "has no text",
				saidIn("a/b", "go"):                    "1 to 128",
				saidIn("..", "go"):                     "1 to 128",
				saidIn(strings.Repeat("x", 129), "go"): "1 to 128",
			} {
				contains(t, p.do(http.MethodPost, route, body).json(http.StatusBadRequest), cause)
			}
			p.do(http.MethodPost, route, saidIn("", "go"), "Idempotency-Key", strings.Repeat("k", 257)).json(http.StatusBadRequest)
			p.do(http.MethodPost, route, saidIn("", strings.Repeat("x", 1<<20))).json(http.StatusRequestEntityTooLarge)
		}
		equal(t, "wakes", p.Queue.Len()+len(p.asked()), 0)
		longest := p.do(http.MethodPost, runs, saidIn(strings.Repeat("x", 128), "go"))
		longest.all()
		equal(t, "with the longest id", p.replay(longest.id()).all().text(), "Answer 1")
	})
}

func TestTheClientsTimeCountsOnlyAsAPair(t *testing.T) {
	const noon = "2031-05-06T03:00:00.123Z"
	withAPI(t, setup{}, func(p program) {
		ask := func(zone, at string) string {
			p.do(http.MethodPost, runs, saidIn("", "go"), "x-inkeep-client-timezone", zone, "x-inkeep-client-timestamp", at).all()
			return p.lastAsked()
		}
		contains(t, ask("Asia/Tokyo", noon), "6 May 2031, 12:00 +09:00", "+09:00 Asia/Tokyo")
		for _, pair := range [][2]string{{"Asia/Tokyo", ""}, {"Asia/Tokyo", "noon"}, {"", noon}, {"Mars/Base", noon}, {"Local", noon}} {
			lacks(t, ask(pair[0], pair[1]), "2031", "Tokyo", "Mars")
		}
	})
}

func TestOnlyListedOriginsMayCall(t *testing.T) {
	const site = "https://app.example.com"
	for yaml, want := range map[string]string{
		"": "", "api: {cors_origins: [https://other.example.com]}": "", "api: {cors_origins: [" + site + "]}": site,
	} {
		withAPI(t, setup{yaml: yaml}, func(p program) {
			preflight := p.do(http.MethodOptions, chatRoute, "", "Authorization", "", "Origin", site,
				"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type")
			a, refused := p.start("go", "Origin", site), p.start("go", "Origin", site, "Authorization", "")
			for _, got := range []*answer{preflight, a, refused} {
				equal(t, "the origin", got.Header.Get("Access-Control-Allow-Origin"), want)
			}
			if want != "" {
				contains(t, preflight.Header.Get("Access-Control-Allow-Headers"), "authorization")
				contains(t, a.Header.Get("Access-Control-Expose-Headers"), "X-Workflow-Run-Id", "X-Conversation-Id")
			}
		})
	}
}
