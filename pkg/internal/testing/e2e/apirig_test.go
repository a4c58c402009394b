package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/internal/view/execution"
)

const (
	acmeKey  = "acme-0123456789"
	rivalKey = "rival-0123456789"
	apiKeys  = "\napi_keys: [{key: '${ACME_KEY}', project: acme}, " +
		"{key: '${RIVAL_KEY}', project: rival}, {key: '${UNSET_KEY}', project: unset}]"
	runs      = "/run/api/executions"
	chatRoute = "/run/api/chat"
	completes = "/run/v1/chat/completions"
)

var apiDocument = sync.OnceValues(func() (*openapi3.T, error) {
	return openapi3.NewLoader().LoadFromFile("../../../../specs/openapi.yaml")
})

// program calls the API with a key, and holds every answer against the OpenAPI document.
type program struct {
	*rig
	key string
}

// withAPI is run, with keys.
func withAPI(t *testing.T, s setup, test func(p program)) {
	t.Helper()
	s.yaml, s.Env = s.yaml+apiKeys, map[string]string{"ACME_KEY": acmeKey, "RIVAL_KEY": rivalKey, "MODEL_KEY": "hunter2-hunter2"}
	run(t, s, func(r *rig) { test(program{r, acmeKey}) })
}

// answer is a response whose body has not been read.
type answer struct {
	*http.Response
	t      *testing.T
	schema *openapi3.Schema
	lines  *bufio.Reader
}

// do takes headers as names and values in turn.
func (p program) do(method, path, body string, headers ...string) *answer {
	p.t.Helper()
	req, err := http.NewRequestWithContext(p.t.Context(), method, world.APIOrigin+path, strings.NewReader(body))
	must(p.t, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+p.key)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := p.APIClient().Do(req) //nolint:bodyclose // The world closes what is left open.
	must(p.t, err)
	return &answer{Response: resp, t: p.t, schema: p.documented(req, resp), lines: bufio.NewReader(resp.Body)}
}

// documented requires that a route's answer is in the document, and returns its schema.
func (p program) documented(req *http.Request, resp *http.Response) *openapi3.Schema {
	p.t.Helper()
	doc, err := apiDocument()
	must(p.t, err)
	for path, item := range doc.Paths.Map() {
		op := item.GetOperation(req.Method)
		if op == nil ||
			!regexp.MustCompile("^"+regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "[^/]+")+"$").MatchString(req.URL.EscapedPath()) {
			continue
		}
		want, kind := op.Responses.Status(resp.StatusCode), resp.Header.Get("Content-Type")
		if want == nil || want.Value.Content[kind] == nil && (kind != "" || want.Value.Content != nil) {
			p.t.Fatalf("%s %s answered %d as %q, which the document does not have", req.Method, path, resp.StatusCode, kind)
		}
		for name := range want.Value.Headers {
			if resp.Header.Get(name) == "" {
				p.t.Errorf("%s %s answered %d without %s", req.Method, path, resp.StatusCode, name)
			}
		}
		if kind != "" {
			return want.Value.Content[kind].Schema.Value
		}
	}
	return doc.Components.Schemas["Problem"].Value
}

func (a *answer) check(data []byte, into any) {
	a.t.Helper()
	var value any
	must(a.t, json.Unmarshal(data, &value))
	if err := a.schema.VisitJSON(value); err != nil {
		a.t.Fatalf("%.600s does not fit the document: %.600v", data, err)
	}
	must(a.t, json.Unmarshal(data, into))
}

// json requires a status, and returns the body.
func (a *answer) json(status int) string {
	a.t.Helper()
	if a.StatusCode != status && a.Header.Get("Content-Type") == "text/event-stream" {
		a.t.Fatalf("%s: got a stream, want %d", a.Request.URL.Path, status)
	}
	data, err := io.ReadAll(a.lines)
	if must(a.t, err); a.StatusCode != status {
		a.t.Fatalf("%.200s: got %d %s, want %d", a.Request.URL.Path, a.StatusCode, data, status)
	}
	if status != http.StatusNoContent {
		a.check(data, new(any))
	}
	return strings.TrimSpace(string(data))
}

func (a *answer) id() string { return a.Header.Get("X-Workflow-Run-Id") }

// sseEvent is an event of any of the three streams.
type sseEvent struct {
	id, data string
	Type     string
	// Delta is the AI SDK's text, Choices has OpenAI's, and Text is our own.
	Delta, Text, ToolCallID string
	Choices                 []struct{ Delta struct{ Content string } }
}

type sseEvents []sseEvent

// next returns the next event, in which a keep-alive has only data. It reports false at the end.
func (a *answer) next() (ev sseEvent, ok bool) {
	a.t.Helper()
	if a.Header.Get("Content-Type") != "text/event-stream" {
		a.t.Fatalf("got %s, want a stream", a.json(a.StatusCode))
	}
	for {
		line, err := a.lines.ReadString('\n')
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		switch {
		case err != nil:
			return ev, false
		case line == "\n":
			return ev, true
		case name == "id":
			ev.id = value
		case name == "" || value == "[DONE]":
			ev.data = value
		case name == "data":
			ev.data = value
			a.check([]byte(value), &ev)
		}
	}
}

// until reads up to the first event that has text, or to the end if text is empty.
func (a *answer) until(text string) (all sseEvents) {
	a.t.Helper()
	for ev, ok := a.next(); ok; ev, ok = a.next() {
		if ev.data != "keep-alive" {
			all = append(all, ev)
		}
		if text != "" && strings.Contains(ev.data, text) {
			return all
		}
	}
	if text != "" {
		a.t.Fatalf("the stream ended without %q:\n%s", text, all)
	}
	return all
}

func (a *answer) all() sseEvents {
	a.t.Helper()
	return a.until("")
}

func (e sseEvents) String() (text string) {
	for _, ev := range e {
		text += ev.id + " " + ev.data + "\n"
	}
	return text
}

func (e sseEvents) last() sseEvent { return e[len(e)-1] }

func (e sseEvents) text() (text string) {
	for _, ev := range e {
		if text += ev.Delta; len(ev.Choices) > 0 {
			text += ev.Choices[0].Delta.Content
		}
	}
	return text
}

// types leaves the lifecycle out, and gives a run of one type once.
func (e sseEvents) types() string {
	var all []string
	for _, ev := range e {
		if ev.Type != "data-lifecycle" && ev.Type != "status" && ev.Type != "" {
			all = append(all, ev.Type)
		}
	}
	return strings.Join(slices.Compact(all), " ")
}

// saidIn is a body with one user message. more holds further keys.
func saidIn(conversationID, text string, more ...string) string {
	if conversationID != "" {
		more = append(more, fmt.Sprintf(`"conversationId": %q`, conversationID))
	}
	return "{" + strings.Join(append(more, fmt.Sprintf(`"messages": [{"role": "user", "content": %q}]`, text)), ", ") + "}"
}

func (p program) start(text string, headers ...string) *answer {
	p.t.Helper()
	return p.do(http.MethodPost, runs, saidIn("c", text), headers...)
}

// finish starts an execution, and waits until it stops running.
func (p program) finish(text string) (id string) {
	p.t.Helper()
	a := p.start(text)
	a.all()
	return a.id()
}

func (p program) replay(id string, headers ...string) *answer {
	p.t.Helper()
	return p.do(http.MethodGet, runs+"/"+id+"/stream", "", headers...)
}

func (p program) summary(id string) (s execution.Progress) {
	p.t.Helper()
	must(p.t, json.Unmarshal([]byte(p.do(http.MethodGet, runs+"/"+id, "").json(http.StatusOK)), &s))
	return s
}

func (p program) order(id, what, body string) *answer {
	p.t.Helper()
	return p.do(http.MethodPost, runs+"/"+id+"/"+what, body)
}

// apiConversation is the one that start uses.
const apiConversation conversation.ID = "api:acme:default:c"

// count says how often the conversation's log has text.
func (p program) count(text string) (n int) {
	p.t.Helper()
	records, err := p.Store.Log(p.t.Context(), apiConversation, 0)
	must(p.t, err)
	for _, r := range records {
		n += strings.Count(string(r.Body), text)
	}
	return n
}

func (p program) operate(m conversation.Mail) {
	p.t.Helper()
	from := p.Platform()
	m.ID, m.From, m.Operator, m.SentAt = m.ID+from.NewID(), "operator", true, conversation.At(from.Now())
	must(p.t, from.Deliver(p.t.Context(), apiConversation, m))
	p.Settle()
}

// noWorkers kills every worker at its first call, until the function that it returns is called.
func (p program) noWorkers() (mend func()) {
	p.Intercept(func(c *world.Call) world.Fault {
		return world.Fault{Before: world.Mishap{Kill: c.Process.Function == world.Worker}}
	})
	return func() { p.Intercept(nil) }
}
