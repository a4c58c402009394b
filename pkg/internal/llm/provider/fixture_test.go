package provider_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/eventstream"
	"github.com/google/go-cmp/cmp"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/llm/provider"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	anthropic = provider.Anthropic
	bedrock   = provider.Bedrock
	responses = provider.Responses
	chat      = provider.ChatCompletions

	testKey = "key-for-tests"
)

var (
	apis   = []string{anthropic, bedrock, responses, chat}
	models = map[string]string{
		anthropic: "claude-sonnet-5-5", bedrock: "us.anthropic.claude-sonnet-5-5", responses: "gpt-6-sol", chat: "qwen3",
	}
	lookup = model.Tool{
		Name: "lookup", Description: "Finds a host.", Schema: json.RawMessage(`{"type":"object","properties":{"q":{"type":"string"}}}`),
	}
	aPDF = []byte("%PDF-1.4")
	aGIF = []byte("GIF89a")
)

func eachAPI(t *testing.T, test func(t *testing.T, api string)) {
	for _, api := range apis {
		t.Run(api, func(t *testing.T) { test(t, api) })
	}
}

func withKey(key string) func(*provider.Spec) {
	return func(s *provider.Spec) {
		s.Key = func(context.Context) (string, error) { return key, nil }
		s.AWS = func(context.Context) (aws.Config, error) {
			return aws.Config{Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider(key, "secret", "")}, nil
		}
	}
}

func withModel(name string) func(*provider.Spec) { return func(s *provider.Spec) { s.Model = name } }

func newModel(t *testing.T, api, url string, changes ...func(*provider.Spec)) model.Model {
	t.Helper()
	spec := provider.Spec{API: api, Model: models[api], BaseURL: url}
	if api == responses || api == chat {
		spec.BaseURL += "/v1"
	}
	withKey(testKey)(&spec)
	for _, change := range changes {
		change(&spec)
	}
	m, err := provider.New(spec)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func connect(t *testing.T, api string, h http.Handler, changes ...func(*provider.Spec)) model.Model {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return newModel(t, api, server.URL, changes...)
}

// answering is a stand-in that always gives one answer.
func answering(parts ...model.Part) *batontest.ModelAPI {
	return standIn(func(context.Context, *model.Request, func(string)) (*model.Response, error) {
		return &model.Response{Parts: parts, Stop: model.Finished}, nil
	})
}

func standIn(f batontest.ModelFunc) *batontest.ModelAPI { return batontest.NewModelAPI(f) }

// canned answers with literal bytes, and keeps the last request.
type canned struct {
	status int
	header http.Header
	body   string

	calls   int
	got     *http.Request
	gotBody []byte
}

func (c *canned) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.calls, c.got = c.calls+1, r
	c.gotBody, _ = io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	for name, values := range c.header {
		w.Header()[name] = values
	}
	w.WriteHeader(max(c.status, http.StatusOK))
	_, _ = io.WriteString(w, c.body)
}

// stream frames literal events, one a line, as the API does. A line is JSON, after the event's name if it has one.
func stream(api, lines string) string {
	var out bytes.Buffer
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		line = strings.TrimSpace(line)
		at := strings.IndexAny(line, "{[")
		name, data := strings.TrimSpace(line[:at]), line[at:]
		if api != bedrock {
			if name != "" {
				out.WriteString("event: " + name + "\n")
			}
			out.WriteString("data: " + data + "\n\n")
			continue
		}
		kind := "event"
		if strings.HasSuffix(name, "Exception") {
			kind = "exception"
		}
		_ = eventstream.NewEncoder().Encode(&out, eventstream.Message{Payload: []byte(data), Headers: eventstream.Headers{
			{Name: ":message-type", Value: eventstream.StringValue(kind)},
			{Name: ":" + kind + "-type", Value: eventstream.StringValue(name)},
			{Name: ":content-type", Value: eventstream.StringValue("application/json")},
		}})
	}
	return out.String()
}

func text(s string) model.Part    { return model.Part{Text: s} }
func thought(s string) model.Part { return model.Part{Reasoning: &model.Reasoning{Opaque: s}} }
func call(id, name, input string) model.Part {
	return model.Part{Call: &model.Call{ID: id, Name: name, Input: input}}
}
func result(id, s string) model.Part { return model.Part{Result: &model.Result{CallID: id, Text: s}} }
func failed(id, s string) model.Part {
	return model.Part{Result: &model.Result{CallID: id, Text: s, IsError: true}}
}
func file(mediaType string, data []byte) model.Part {
	return model.Part{File: &model.File{Name: "f", MediaType: mediaType, Data: data}}
}
func user(parts ...model.Part) model.Message { return model.Message{Role: model.User, Parts: parts} }
func assistant(parts ...model.Part) model.Message {
	return model.Message{Role: model.Assistant, Parts: parts}
}

func ask(messages ...model.Message) *model.Request {
	return &model.Request{System: "Be brief.", Tools: []model.Tool{lookup}, MaxTokens: 100, Messages: messages}
}

func hello() *model.Request { return ask(user(text("Hi"))) }

func pngOf(width int) []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, image.NewGray(image.Rect(0, 0, width, 1)))
	return out.Bytes()
}

// generate also checks that what was streamed is the response's text.
func generate(t *testing.T, m model.Model, req *model.Request) *model.Response {
	t.Helper()
	var streamed strings.Builder
	resp, err := m.Generate(t.Context(), req, func(s string) { streamed.WriteString(s) })
	if err != nil {
		t.Fatal(err)
	}
	same(t, "streamed text", streamed.String(), model.Text(resp.Parts))
	return resp
}

// details is what a failure holds beside its code.
type details struct {
	Text       string
	RetryAfter time.Duration
}

func failure(t *testing.T, m model.Model, req *model.Request, want model.Code) details {
	t.Helper()
	resp, err := m.Generate(t.Context(), req, func(string) {})
	e := hasCode(t, resp, err, want)
	return details{e.Error(), e.RetryAfter}
}

func hasCode(t *testing.T, resp *model.Response, err error, want model.Code) *model.Error {
	t.Helper()
	e, ok := errors.AsType[*model.Error](err)
	if !ok || e.Code != want || resp != nil {
		t.Fatalf("got %+v and error %v, want %s", resp, err, want)
	}
	return e
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q lacks %q", got, want)
	}
}

func sameJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	var g, w any
	if err := errors.Join(json.Unmarshal(got, &g), json.Unmarshal([]byte(want), &w)); err != nil {
		t.Fatal(err)
	}
	same(t, "body", g, w)
}
