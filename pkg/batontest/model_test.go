package batontest_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/model"
)

// modelService is a request that a service accepts.
type modelService struct{ path, auth, body string }

// modelFlaw replaces a piece of a good request or its path, and names the complaint that must follow.
type modelFlaw struct{ from, to, complaint string }

const modelSchema = `{"type":"object","properties":{"q":{"type":"array","items":{}}}}`

func (s modelService) post(api http.Handler) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(context.Background(), http.MethodPost, s.path, strings.NewReader(s.body))
	r.Header.Set("Authorization", s.auth)
	r.Header.Set("Anthropic-Version", "2023-06-01")
	w := httptest.NewRecorder()
	api.ServeHTTP(w, r)
	return w
}

func (s modelService) refuses(t *testing.T, api *batontest.ModelAPI, flaws ...modelFlaw) {
	t.Helper()
	if w := s.post(api); w.Code != http.StatusOK {
		t.Fatalf("the good request got %d: %s", w.Code, w.Body)
	}
	admitted := len(api.Requests())
	for _, f := range flaws {
		bad := modelService{strings.Replace(s.path, f.from, f.to, 1), s.auth, strings.Replace(s.body, f.from, f.to, 1)}
		if w := bad.post(api); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), f.complaint) {
			t.Errorf("with %s for %s: got %d %s, want 400 and %q", f.to, f.from, w.Code, w.Body, f.complaint)
		}
	}
	api.RequireKey("another")
	if w := s.post(api); w.Code != http.StatusUnauthorized && w.Code != http.StatusForbidden {
		t.Errorf("a wrong key got %d", w.Code)
	}
	if n := len(api.Requests()) - admitted; n != 0 {
		t.Errorf("%d refused requests reached the model", n)
	}
}

func modelThatThinks() *batontest.ModelAPI {
	return batontest.NewModelAPI(batontest.ModelFunc(func(context.Context, *model.Request, func(string)) (*model.Response, error) {
		return &model.Response{Parts: []model.Part{{Reasoning: &model.Reasoning{Opaque: "Hm"}}, {Text: "So"}}}, nil
	}))
}

func TestModelAPIRefusesWhatAnthropicRefuses(t *testing.T) {
	const marked = `{"type":"text","text":"x","cache_control":{"type":"ephemeral"}},`
	modelService{"/v1/messages", "Bearer key", `{"model":"claude","max_tokens":9,"stream":true,
		"tools":[{"name":"lookup","input_schema":` + modelSchema + `}],"messages":[
		{"role":"user","content":[{"type":"text","text":"Hi"},{"type":"image","source":{"type":"base64",` +
		`"media_type":"image/gif","data":"R0lG"}}]},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"lookup","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":"no"}]}]}`,
	}.refuses(t, modelThatThinks(),
		modelFlaw{`"max_tokens":9`, `"max_tokens":0`, "max_tokens"},
		modelFlaw{`"stream"`, `"temperature":1,"stream"`, "unknown field"},
		modelFlaw{`"Hi"`, `" "`, "non-whitespace"},
		modelFlaw{`"role":"user"`, `"role":"assistant"`, "first message"},
		modelFlaw{`"no"}]}`, `"no"}]},{"role":"assistant","content":"Well"}`, "end with a user message"},
		modelFlaw{`"lookup"`, `"ops.lookup"`, "must match"},
		modelFlaw{`"type":"object"`, `"type":"string"`, "must be object"},
		modelFlaw{`"type":"object"`, `"type":"object","anyOf":[{}]`, "top level"},
		modelFlaw{`"id":"a"`, `"id":"a:0"`, "call id"},
		modelFlaw{`"input":{}`, `"input":[]`, "must be an object"},
		modelFlaw{`"input":{}}`, `"input":{}},{"type":"tool_use","id":"a","name":"lookup","input":{}}`, "unique"},
		modelFlaw{`"tool_use_id":"a"`, `"tool_use_id":"b"`, "answers no call"},
		modelFlaw{`{"type":"tool_result"`, `{"type":"text","text":"x"},{"type":"tool_result"`, "without results"},
		modelFlaw{`"content":"no"`, `"content":[]`, "cannot be empty"},
		modelFlaw{"image/gif", "image/svg+xml", "not supported"},
		modelFlaw{`{"type":"image"`, strings.Repeat(marked, 5) + `{"type":"image"`, "maximum of 4"},
	)
}

func TestModelAPIBindsThinkingToItsPrefix(t *testing.T) {
	api := modelThatThinks()
	const head = `{"model":"claude","max_tokens":9,"stream":true,"system":"Be brief.","messages":[{"role":"user","content":"Hi"}`
	s, messages := modelService{path: "/v1/messages", auth: "Bearer key"}, ""
	var blocks []string
	for range 3 {
		s.body = head + messages + "]}"
		signature := regexp.MustCompile(`"signature":"[^"]+"`).FindString(s.post(api).Body.String())
		blocks = append(blocks, `{"type":"thinking","thinking":"Hm",`+signature+`},`)
		messages += `,{"role":"assistant","content":[` + blocks[len(blocks)-1] +
			`{"type":"text","text":"So"}]},{"role":"user","content":"And?"}`
	}
	s.body = head + strings.Replace(messages, blocks[0], "", 1) + "]}"
	if w := s.post(api); w.Code != http.StatusOK {
		t.Errorf("without the first block: got %d %s", w.Code, w.Body)
	}
	s.body = head + messages + "]}"
	s.refuses(t, api,
		modelFlaw{`"Hm"`, `"Hmm"`, "invalid signature"},
		modelFlaw{`"claude"`, `"other"`, "invalid signature"},
		modelFlaw{"Be brief.", "Be kind.", "different conversation"},
		modelFlaw{`"Hi"`, `"Hello"`, "different conversation"},
		modelFlaw{blocks[1], "", "different conversation"},
		modelFlaw{`,{"type":"text","text":"So"}`, "", "final block"},
	)
}

func TestModelAPIRefusesWhatBedrockRefuses(t *testing.T) {
	const (
		document = `{"document":{"format":"pdf","name":"one","source":{"bytes":"JVBE"}}},`
		tools    = `"toolConfig":{"tools":[{"toolSpec":{"name":"lookup","description":"Finds.","inputSchema":{"json":` +
			modelSchema + `}}}]},`
	)
	modelService{"/model/anthropic.claude/converse-stream",
		"AWS4-HMAC-SHA256 Credential=key/20240101/us-east-1/bedrock/aws4_request", `{` + tools + `"messages":[
		{"role":"user","content":[` + document + `{"text":"Hi"},{"cachePoint":{"type":"default"}}]},
		{"role":"assistant","content":[{"toolUse":{"toolUseId":"a","name":"lookup","input":{}}}]},
		{"role":"user","content":[{"toolResult":{"toolUseId":"a","content":[{"text":"up"}]}}]}]}`,
	}.refuses(t, modelThatThinks(),
		modelFlaw{tools, "", "toolConfig"},
		modelFlaw{"Finds.", "", "description"},
		modelFlaw{"anthropic.claude", "meta.llama", "prompt caching"},
		modelFlaw{`{"role":"assistant"`, `{"role":"user","content":[{"text":"x"}]},{"role":"assistant"`, "alternate"},
		modelFlaw{`{"text":"Hi"},`, "", "text block must be included"},
		modelFlaw{`"one"`, `"one.pdf"`, "document name"},
		modelFlaw{document, document + document, "document name"},
		modelFlaw{`"up"`, `""`, "non-whitespace"},
	)
}

func TestModelAPIRefusesWhatResponsesRefuses(t *testing.T) {
	modelService{"/v1/responses", "Bearer key", `{"model":"gpt-6","stream":true,"max_output_tokens":16,"prompt_cache_key":"thread",
		"tools":[{"type":"function","name":"lookup","parameters":` + modelSchema + `}],"input":[
		{"role":"user","content":[{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,JVBE"}]},
		{"type":"function_call","call_id":"a","name":"lookup","arguments":"{}"},
		{"type":"function_call_output","call_id":"a","output":"up"}]}`,
	}.refuses(t, modelThatThinks(),
		modelFlaw{":16", ":15", "at least 16"},
		modelFlaw{"thread", strings.Repeat("x", 65), "prompt_cache_key"},
		modelFlaw{modelSchema, `{"type":"object"}`, "missing properties"},
		modelFlaw{`,"items":{}`, "", "missing items"},
		modelFlaw{"a.pdf", "a", "file name"},
		modelFlaw{"input_file", "output_text", "content type"},
		modelFlaw{`"call_id":"a"`, `"call_id":"b"`, "answers no call"},
		modelFlaw{`{"type":"function_call"`, `{"type":"reasoning","id":"r","summary":[]},{"type":"function_call"`, "encrypted_content"},
	)
}

func TestModelAPIRefusesWhatChatCompletionsRefuses(t *testing.T) {
	modelService{"/v1/chat/completions", "", `{"model":"gpt-6","stream":true,"max_completion_tokens":9,"reasoning_effort":"none",
		"tools":[{"type":"function","function":{"name":"lookup","parameters":` + modelSchema + `}}],"messages":[
		{"role":"user","content":"Hi"},
		{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"lookup","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"up"}]}`,
	}.refuses(t, modelThatThinks(),
		modelFlaw{"max_completion_tokens", "max_tokens", "use max_completion_tokens"},
		modelFlaw{`"none"`, `"low"`, "reasoning_effort"},
		modelFlaw{`"Hi"`, "[]", "expected a string"},
		modelFlaw{`"id":"a"`, `"id":"` + strings.Repeat("a", 41) + `"`, "call id"},
		modelFlaw{`{"role":"tool"`, `{"role":"user","content":"x"},{"role":"tool"`, "without results"},
	)
}
