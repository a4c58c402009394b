package toolbox_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/mcptest"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
	"github.com/baton-agent/baton/pkg/tool"
)

const (
	allOn       = `tools: {"*": {approval: never}}`
	unavailable = `"MCPUnavailable":1`
)

// entryFor is a server's entry in the config.
func entryFor(name string, s *mcptest.Server, keys string) string {
	return fmt.Sprintf("%s: {url: %q, connect_timeout: 1m, %s},", name, s.HTTP.URL, keys)
}

func openOps(t *testing.T, s *mcptest.Server, keys string) *rig {
	return open(t, "mcp: {"+entryFor("ops", s, keys)+"}")
}

func withEchoes(s *mcptest.Server, names ...string) *mcptest.Server {
	for _, name := range names {
		s.Add(name, "", mcptest.Echo)
	}
	return s
}

func TestAServersPolicies(t *testing.T) {
	mcptest.EachProtocol(t, func(t *testing.T, s *mcptest.Server) {
		withEchoes(s, "restart", "get_secret", "drop")
		s.Add("get_host", `{"type": "object", "required": ["name"]}`, mcptest.Echo)
		s.AddTool(&sdk.Tool{
			Name: "hinted", InputSchema: map[string]any{"type": "object"}, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true},
		}, mcptest.Echo)
		r := openOps(t, s, `allow: ["get_*", restart, hinted], deny: ["*secret"],
			tools: {"get_*": {approval: never, replay: safe}, restart: {approval: never}, drop: {approval: never}}`)
		names, notes := r.offered()
		equal(t, "offered", append(names, notes...), []string{"ops_get_host", "ops_hinted", "ops_restart"})
		for name, want := range map[string]string{
			"ops_hinted": "needs a person's approval", "ops_get_secret": "allow and deny",
			"ops_drop": "allow and deny", "ops_get_host": "missing properties",
		} {
			contains(t, r.run(name, "{}").Result.Text, want)
		}
		equal(t, "calls", s.Calls.Load(), 0)
		equal(t, "restart", r.vet("ops_restart", ""), conversation.Verdict{Replay: conversation.ReplayNever, Timeout: time.Minute})
		equal(t, "get_host", r.vet("ops_get_host", `{"name": 1}`), conversation.Verdict{
			Replay: conversation.ReplaySafe, Timeout: time.Minute,
		})

		r.nextSlice() // Calls that a slice inherits come before any offer, and side by side.
		var calls sync.WaitGroup
		for i := range 8 {
			input := fmt.Sprintf(`{"name":%d}`, i)
			calls.Go(func() { equal(t, "result", r.run("ops_get_host", input), answered("get_host "+input)) })
		}
		calls.Wait()
	})
}

func TestAVanishedTool(t *testing.T) {
	s := withEchoes(mcptest.Start(t, nil), "old", "kept")
	r := openOps(t, s, allOn)
	before, _ := r.offered()
	withEchoes(s, "new").RemoveTools("old")
	after, _ := r.offered()
	equal(t, "within a slice", after, before)
	r.nextSlice()
	equal(t, "refusal", r.vet("ops_old", "").Refusal,
		`There is no tool named "ops_old". The tools now are: current_time, report_progress, ops_kept, ops_new.`)
}

func TestNamesFitAndDoNotCollide(t *testing.T) {
	long := strings.Repeat("x", 70)
	own := []string{"b_c", "dot.ted", "dot_ted", "go", long + "1", long + "2"}
	a, ab := withEchoes(mcptest.Start(t, nil), own...), withEchoes(mcptest.Start(t, nil), "c")
	r := open(t, "mcp: {"+entryFor("a", a, allOn)+entryFor("a_b", ab, allOn)+"}", returning("a_go", tool.Text("Go"), nil))
	names, _ := r.offered()
	var reached []string
	for _, name := range names {
		if !regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(name) {
			t.Errorf("%q does not fit", name)
		}
		reached = append(reached, strings.TrimSuffix(r.run(name, "").Result.Text, " {}"))
	}
	equal(t, "tools reached", slices.Sorted(slices.Values(reached)), slices.Sorted(slices.Values(append(own, "c", "Go"))))

	ab.HTTP.Close()
	r.nextSlice()
	contains(t, r.run("a_b_c", "").Result.Text, `"a_b" could not be reached`) // Its name does not pass to a's b_c.
}

func TestServersThatAreOutLeaveTheOthers(t *testing.T) {
	up, off, down := withEchoes(mcptest.Start(t, nil), "a"), mcptest.Start(t, nil), mcptest.Start(t, nil)
	off.Intercept(func(http.ResponseWriter, *http.Request, string, http.Handler) { t.Error("a disabled server was asked") })
	down.Intercept(func(w http.ResponseWriter, r *http.Request, _ string, _ http.Handler) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "bad key %s"}}`, r.Header.Get("Key"))
	})
	r := open(t, "mcp: {"+entryFor("up", up, allOn)+entryFor("off", off,
		`headers: {Key: "${UNSET}"}`)+entryFor("down", down, `headers: {Key: "${TOKEN}"}`)+"}")
	r.offered()
	names, notes := r.offered()
	equal(t, "offered", names, []string{"up_a"})
	contains(t, strings.Join(notes, "\n"), `"down" could not be reached`, `"off" is disabled`)
	contains(t, r.vet("off_a", "").Refusal, "is disabled")
	equal(t, "errors logged", []int{
		r.out.count(`"level":"ERROR"`), r.out.count("UNSET"), r.out.count("bad key [redacted]"),
	}, []int{2, 1, 1})
	equal(t, "metrics", r.out.count(unavailable), 2)
}

// silent is a network on which nothing answers. It notes how many hosts were being waited for at once.
type silent struct {
	mu      sync.Mutex
	waiting map[string]bool
	most    int
}

func (s *silent) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	s.waiting[r.URL.Host] = true
	s.most = max(s.most, len(s.waiting))
	s.mu.Unlock()
	<-r.Context().Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.waiting, r.URL.Host)
	return nil, r.Context().Err()
}

func TestHungServers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := &silent{waiting: map[string]bool{}}
		r := openWith(t, `mcp: {a: {url: "http://a.invalid"}, b: {url: "http://b.invalid"}}`, toolbox.Options{
			HTTPClient: &http.Client{Transport: network},
		})
		equal(t, "a built-in tool", r.run("current_time", "").Result.IsError, false)
		equal(t, "servers that it waited for", network.most, 0)

		_, notes := r.offered()
		network.mu.Lock()
		equal(t, "side by side", network.most, 2)
		network.mu.Unlock()
		equal(t, "notes, and the limit in the log", []int{len(notes), r.out.count("within 5s")}, []int{2, 2})

		r.nextSlice()
		short, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		if r.Offer(short, actor); short.Err() != nil {
			t.Error("the servers used up a short slice")
		}
	})
}

func TestHowAServersCallEnds(t *testing.T) {
	mcptest.EachProtocol(t, func(t *testing.T, s *mcptest.Server) {
		s.Add("leak", "", mcptest.Fixed(&sdk.CallToolResult{Content: []sdk.Content{
			&sdk.TextContent{Text: token}, &sdk.ImageContent{Data: pngOf(t, 1), MIMEType: "image/jpeg"},
		}}))
		r := openOps(t, s, allOn+`, headers: {Key: "${TOKEN}"}`)
		got := r.run("ops_leak", "").Result
		equal(t, "result", []string{got.Text, got.Files[0].MediaType}, []string{"[redacted]", "image/png"})

		s.InterceptCalls(mcptest.RunAndHangUp)
		equal(t, "hung up", r.run("ops_leak", ""), lost("the connection to its server was lost"))
		equal(t, "runs", s.Runs.Load(), 2)

		s.InterceptCalls(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) })
		equal(t, "turned away", r.run("ops_leak", ""), failed("ops_leak was not run, because its server answered HTTP 403."))
		equal(t, "metrics", r.out.count(unavailable), 1)

		ctx, stop := context.WithCancel(t.Context())
		s.InterceptCalls(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { stop(); <-r.Context().Done() })
		equal(t, "stopped", r.Run(ctx, runOf("ops_leak", "")), lost("it was cancelled while it was running"))
	})
}

func TestAServersTimeout(t *testing.T) {
	s := withEchoes(mcptest.Start(t, nil), "slow")
	s.InterceptCalls(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	got := openOps(t, s, allOn+", timeout: 200ms").run("ops_slow", "")
	if s.Calls.Load() > 0 || got.NoResult != "" { // On a machine too busy to send the call in time, it is not run.
		equal(t, "outcome", got, lost("it timed out after 200ms"))
	} else {
		contains(t, got.Result.Text, "was not run")
	}
}

func TestAPolicyThatMatchesNoneOfAServersToolsIsLogged(t *testing.T) {
	s := withEchoes(mcptest.Start(t, nil), "lookup", "restart")
	r := open(t, "mcp: {"+entryFor("off", s, `headers: {Key: "${UNSET}"}, deny: [x]`)+
		entryFor("ops", s, `allow: [lookup, restart, gone], deny: ["delete_*"], tools: {lookup: {}, restrat: {approvers: [U2]}}`)+"}")
	r.offered()
	names, _ := r.offered()
	equal(t, "offered", names, []string{"ops_lookup", "ops_restart"})
	equal(t, "errors", r.out.count(`"level":"ERROR","msg":"MCP policy matches no tool"`), 3)
	equal(t, "suggestions", r.out.count(`"key":"agents.default.mcp.ops.tools","name":"restrat","nearest":"restart"`), 1)
}

func TestDescribe(t *testing.T) {
	s := withEchoes(mcptest.Start(t, nil), "lookup", "restart", "drop")
	r := open(t, "mcp: {"+entryFor("off", s, `headers: {Key: "${UNSET}"}, deny: [x]`)+
		entryFor("ops", s, `deny: [drop, "delete_*"], tools: {lookup: {approval: never, replay: safe}, ops_restart: {approval: never}}`)+
		"}", scale(new(0)))
	d, err := r.box.Describe(t.Context(), "default")
	if err != nil {
		t.Fatal(err)
	}
	var rows []string
	for _, i := range d.Tools {
		rows = append(rows,
			fmt.Sprintf("%s|%s|%s|%s|%v|%.12s|%v", i.Name, i.Source, i.Approval, i.Replay, i.Offered, i.WhyNot, i.Tokens > 0))
	}
	equal(t, "tools", rows, []string{
		"current_time|built-in|never|safe|true||true",
		"report_progress|built-in|never|safe|true||true",
		"scale|Go|by arguments|never|true||true",
		"ops_drop|mcp:ops|always|never|false|the server's|false",
		"ops_lookup|mcp:ops|never|safe|true||true",
		"ops_restart|mcp:ops|always|never|true||true",
	})
	equal(t, "servers", d.Servers, []toolbox.ServerInfo{{Name: "off", Problem: "UNSET: secret is not set", Disabled: true}, {Name: "ops"}})
	equal(t, "unmatched", d.Unmatched, []toolbox.Unmatched{
		{Key: "agents.default.mcp.ops.deny", Glob: "delete_*"},
		{Key: "agents.default.mcp.ops.tools", Glob: "ops_restart", Suggestion: "restart"},
	})
	equal(t, "calls", s.Calls.Load(), 0)
}
