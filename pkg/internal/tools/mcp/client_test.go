package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/testing/mcptest"
	"github.com/baton-agent/baton/pkg/internal/tools/mcp"
)

const token = "s3cret-token"

func newClient(t *testing.T, url string) *mcp.Client {
	c := mcp.New(&config.Server{
		URL: config.Template(url), ConnectTimeout: time.Minute,
		// With this header, net/http would send a POST again by itself.
		Headers: map[string]config.Template{"Authorization": "Bearer ${TOKEN}", "Idempotency-Key": "fixed"},
	}, secrets.Fixed(map[string]string{"TOKEN": token}), nil, mcp.NewGate())
	t.Cleanup(c.Close)
	return c
}

// connect adds the tool "echo", and returns a client that has listed it.
func connect(t *testing.T, s *mcptest.Server) *mcp.Client {
	t.Helper()
	s.Add("echo", "", mcptest.Echo)
	c := newClient(t, s.HTTP.URL)
	if _, err := c.Tools(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

func mustCall(t *testing.T, c *mcp.Client, name string) mcp.Result {
	t.Helper()
	r, err := c.Call(t.Context(), name, []byte(`{}`))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestListAndCall(t *testing.T) {
	mcptest.EachProtocol(t, func(t *testing.T, s *mcptest.Server) {
		var version atomic.Value
		s.Intercept(func(w http.ResponseWriter, r *http.Request, _ string, next http.Handler) {
			if r.Header.Get("Authorization") != "Bearer "+token {
				t.Errorf("a %s has no token", r.Method)
			}
			version.Store(r.Header.Get("Mcp-Protocol-Version"))
			next.ServeHTTP(w, r)
		})
		for i := range 4 {
			s.Add(fmt.Sprint("more", i), "", mcptest.Echo)
		}
		c := connect(t, s)
		if tools, _ := c.Tools(t.Context()); len(tools) != 5 {
			t.Errorf("three pages gave %d tools", len(tools))
		}
		r, err := c.Call(t.Context(), "echo", []byte(`{"id":9007199254740993}`))
		if err != nil || r.Text != `echo {"id":9007199254740993}` {
			t.Errorf("got %q, %v", r.Text, err)
		}
		if stateless := strings.Contains(t.Name(), "stateless"); stateless != (version.Load() == "2026-07-28") {
			t.Errorf("spoke version %s", version.Load())
		}
		c.Close()
		if _, err := c.Call(t.Context(), "echo", []byte(`{}`)); err == nil || s.Runs.Load() != 1 {
			t.Errorf("a closed client gave %v", err)
		}
	})
}

func TestAServersErrorsAreResults(t *testing.T) {
	mcptest.EachProtocol(t, func(t *testing.T, s *mcptest.Server) {
		s.Add("fails", "", mcptest.Fixed(&sdk.CallToolResult{IsError: true, Content: mcptest.Text("no such host").Content}))
		s.Add("refuses", "", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "bad region"}
		})
		c := connect(t, s)
		for name, want := range map[string]string{"fails": "no such host", "refuses": "bad region", "gone": "unknown tool"} {
			if r := mustCall(t, c, name); !r.IsError || !strings.Contains(r.Text, want) {
				t.Errorf("%s gave %+v", name, r)
			}
		}
		if n := s.Calls.Load(); n != 3 {
			t.Errorf("three calls were sent %d times", n)
		}
	})
}

func TestContent(t *testing.T) {
	s := mcptest.Start(t, nil)
	s.Add("structured", "", mcptest.Fixed(&sdk.CallToolResult{StructuredContent: map[string]int{"n": 1}}))
	s.Add("mixed", "", mcptest.Fixed(&sdk.CallToolResult{StructuredContent: map[string]int{"n": 1}, Content: []sdk.Content{
		&sdk.TextContent{Text: "one"},
		&sdk.ImageContent{Data: []byte("pixels"), MIMEType: "image/png"},
		&sdk.AudioContent{Data: []byte("sound"), MIMEType: "audio/wav"},
		&sdk.ResourceLink{Name: "log", URI: "file:///log"},
		&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///a", Text: "text"}},
		&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///b", Blob: []byte("zip"), MIMEType: "application/zip"}},
	}}))
	c := connect(t, s)
	if r := mustCall(t, c, "structured"); r.Text != `{"n":1}` {
		t.Errorf("got %q", r.Text)
	}
	want := "one\n\n[Left out: content that is neither text nor an image.]\n\n[Resource log: file:///log]\n\n" +
		"[Resource file:///a]\ntext\n\n[Left out: resource file:///b, 3 bytes of application/zip.]"
	if r := mustCall(t, c, "mixed"); r.Text != want || len(r.Images) != 1 || string(r.Images[0].Data) != "pixels" {
		t.Errorf("got %+v", r)
	}
}

func TestCloseEndsTheSession(t *testing.T) {
	s := mcptest.Start(t, nil)
	var ended atomic.Bool
	s.Intercept(func(w http.ResponseWriter, r *http.Request, _ string, next http.Handler) {
		ended.Store(r.Method == http.MethodDelete)
		next.ServeHTTP(w, r)
	})
	if connect(t, s).Close(); !ended.Load() {
		t.Error("no DELETE")
	}
}

func TestRedirects(t *testing.T) {
	s, elsewhere := mcptest.Start(t, nil), mcptest.Start(t, nil)
	elsewhere.Intercept(func(http.ResponseWriter, *http.Request, string, http.Handler) { t.Error("another host was asked") })
	s.Add("echo", "", mcptest.Echo)
	s.Intercept(func(w http.ResponseWriter, r *http.Request, _ string, next http.Handler) {
		if to, ok := map[string]string{"/mcp": "/mcp/", "/away": elsewhere.HTTP.URL, "/loop": "/loop"}[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	if mustCall(t, newClient(t, s.HTTP.URL+"/mcp"), "echo"); s.Calls.Load() != 1 {
		t.Errorf("the call was sent %d times", s.Calls.Load())
	}
	for path, want := range map[string]string{"/away": "not followed", "/loop": "lead nowhere"} {
		if _, err := newClient(t, s.HTTP.URL+path).Tools(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", path, err)
		}
	}
}

func TestConnectErrorsHaveOnlyTheHost(t *testing.T) {
	s := mcptest.Start(t, nil)
	s.Intercept(func(http.ResponseWriter, *http.Request, string, http.Handler) { panic(http.ErrAbortHandler) })
	for _, url := range []string{s.HTTP.URL + "/${TOKEN}?key=${TOKEN}", "${TOKEN}"} {
		if _, err := newClient(t, url).Tools(t.Context()); err == nil || strings.Contains(err.Error(), token) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := newClient(t, s.HTTP.URL+"/${UNSET}").Tools(t.Context()); !errors.Is(err, secrets.ErrMissing) {
		t.Errorf("got %v", err)
	}
}

func TestAListWithoutEnd(t *testing.T) {
	for want, page := range map[string][]*sdk.Tool{"over 100 pages": {}, "over 1000 tools": slices.Repeat([]*sdk.Tool{{Name: "a"}}, 600)} {
		s := mcptest.Start(t, nil)
		s.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
				if method == "tools/list" {
					return &sdk.ListToolsResult{Tools: page, NextCursor: "more"}, nil
				}
				return next(ctx, method, req)
			}
		})
		if _, err := newClient(t, s.HTTP.URL).Tools(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
