package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/testing/mcptest"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/internal/tools/mcp"
)

func mustFail(t *testing.T, c *mcp.Client, mayHaveRun bool, reason string) {
	t.Helper()
	_, err := c.Call(t.Context(), "echo", []byte(`{}`))
	if e, ok := errors.AsType[*mcp.Error](err); !ok || e.MayHaveRun != mayHaveRun || !strings.Contains(e.Reason, reason) {
		t.Errorf("got %#v (%v); want MayHaveRun %v, because %q", err, err, mayHaveRun, reason)
	}
}

func passOn(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }

func answer(status int) func(http.ResponseWriter, *http.Request, http.Handler) {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Location", "/")
		w.WriteHeader(status)
	}
}

func TestAFailedCallIsSentOnce(t *testing.T) {
	mcptest.EachProtocol(t, func(t *testing.T, s *mcptest.Server) {
		c := connect(t, s)
		for _, fault := range []struct {
			intercept  func(http.ResponseWriter, *http.Request, http.Handler)
			mayHaveRun bool
			reason     string
		}{
			{mcptest.RunAndHangUp, true, "connection to its server was lost"},
			{func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				whole := httptest.NewRecorder()
				next.ServeHTTP(whole, r)
				w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
				_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
				_ = http.NewResponseController(w).Flush()
				panic(http.ErrAbortHandler)
			}, true, "connection to its server was lost"},
			{answer(http.StatusBadGateway), true, "HTTP 502"},
			{answer(http.StatusServiceUnavailable), true, "HTTP 503"},
			{answer(http.StatusSeeOther), true, "HTTP 303"},
			{answer(http.StatusTemporaryRedirect), false, "HTTP 307"},
			{answer(http.StatusUnauthorized), false, "HTTP 401"},
			{answer(http.StatusTooManyRequests), false, "HTTP 429"},
		} {
			s.Calls.Store(0)
			s.InterceptCalls(fault.intercept)
			if mustFail(t, c, fault.mayHaveRun, fault.reason); s.Calls.Load() != 1 {
				t.Errorf("%s: the call was sent %d times", fault.reason, s.Calls.Load())
			}
			s.InterceptCalls(passOn)
			mustCall(t, c, "echo") // This also leaves a used connection, on which net/http is apt to resend.
		}
	})
}

func TestACallThatNeverLeft(t *testing.T) {
	mcptest.EachProtocol(t, func(t *testing.T, s *mcptest.Server) {
		s.HTTP.Config.SetKeepAlivesEnabled(false)
		c := connect(t, s)
		s.HTTP.Close()
		mustFail(t, c, false, "could not be reached")
	})
}

func TestAnExpiredSessionIsReplaced(t *testing.T) {
	s := mcptest.Start(t, nil)
	c := connect(t, s)
	for session := range s.Sessions() {
		_ = session.Close()
	}
	if mustCall(t, c, "echo"); s.Runs.Load() != 1 || s.Calls.Load() != 2 {
		t.Errorf("sent %d times, ran %d times", s.Calls.Load(), s.Runs.Load())
	}

	// The TypeScript SDK says so with a body, which the Go SDK takes for an ordinary error.
	s.Calls.Store(0)
	s.InterceptCalls(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, `{"jsonrpc": "2.0", "id": 1, "error": {"code": -32001, "message": "Session not found"}}`)
	})
	if mustFail(t, c, false, "forgetting the session"); s.Calls.Load() != 2 {
		t.Errorf("sent %d times", s.Calls.Load())
	}
}

func TestASessionThatExpiresDuringACall(t *testing.T) {
	s := mcptest.Start(t, nil)
	c := connect(t, s)
	// The answer's stream breaks after the tool ran, and the GET that would resume it finds no session.
	s.Intercept(func(w http.ResponseWriter, r *http.Request, method string, next http.Handler) {
		switch {
		case method == "tools/call":
			next.ServeHTTP(httptest.NewRecorder(), r)
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "id: 1\nretry: 1\ndata:\n\n")
		case r.Method == http.MethodGet:
			w.WriteHeader(http.StatusNotFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
	if mustFail(t, c, true, "was lost"); s.Runs.Load() != 1 {
		t.Errorf("ran %d times", s.Runs.Load())
	}
}

func TestARequestForMoreInputIsNotAnsweredWithASecondCall(t *testing.T) {
	s := mcptest.Start(t, &sdk.StreamableHTTPOptions{Stateless: true})
	s.Add("asks", "", mcptest.Fixed(&sdk.CallToolResult{InputRequests: sdk.InputRequestMap{}, RequestState: "later"}))
	if r := mustCall(t, connect(t, s), "asks"); !r.IsError || s.Runs.Load() != 1 {
		t.Errorf("got %+v after %d runs", r, s.Runs.Load())
	}
}

func TestCancellingOneCallSparesAnother(t *testing.T) {
	s := mcptest.Start(t, &sdk.StreamableHTTPOptions{JSONResponse: true})
	running, release := make(chan struct{}), make(chan struct{})
	s.Add("slow", "", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		close(running)
		<-release
		return mcptest.Text("finished"), nil
	})
	c := connect(t, s)
	var slow sync.WaitGroup
	slow.Go(func() {
		if r, err := c.Call(t.Context(), "slow", []byte(`{}`)); r.Text != "finished" {
			t.Errorf("got %q, %v", r.Text, err)
		}
	})
	<-running
	ctx, cancel := context.WithCancel(t.Context())
	s.InterceptCalls(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, strings.Repeat(" ", 12<<20)) // More than a socket holds, so the client is reading.
		cancel()
		<-r.Context().Done()
	})
	if _, err := c.Call(ctx, "echo", []byte(`{}`)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	close(release)
	slow.Wait()
}

func TestACancelledCallIsAnnouncedBeforeItsSessionEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := sdk.NewServer(&sdk.Implementation{Name: "slow", Version: "1"}, nil)
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := make(chan struct{})
		server.AddTool(&sdk.Tool{Name: "slow", InputSchema: json.RawMessage(`{"type": "object"}`)},
			func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				select {
				case <-ctx.Done():
					close(cancelled)
				case <-time.After(time.Minute):
				}
				return mcptest.Text("over"), nil
			})
		network := world.Serve(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
		c := mcp.New(&config.Server{
			URL: "http://slow.test", ConnectTimeout: time.Second,
		}, nil, &http.Client{Transport: network}, mcp.NewGate())
		var call sync.WaitGroup
		call.Go(func() { _, _ = c.Call(ctx, "slow", []byte(`{}`)) })
		synctest.Wait()
		cancel()
		c.Close()
		call.Wait()
		select {
		case <-cancelled:
		case <-time.After(2 * time.Minute):
			t.Error("the server ran the call to its end")
		}
	})
}

func TestLargeAnswers(t *testing.T) {
	for _, contentType := range []string{"application/json", "text/event-stream"} {
		s := mcptest.Start(t, &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: contentType == "application/json"})
		s.Add("large", "", mcptest.Fixed(mcptest.Text(strings.Repeat("x", 5<<20))))
		c := connect(t, s)
		if n := len(mustCall(t, c, "large").Text); n != 5<<20 {
			t.Errorf("got %d bytes", n)
		}
		s.InterceptCalls(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, "data: "+strings.Repeat("x", 17<<20))
		})
		mustFail(t, c, true, "over the limit of 16 MiB")
	}
}
