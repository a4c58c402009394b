package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/testing/mcptest"
)

func TestLargeAnswersArriveWholeWhileAnotherStalls(t *testing.T) {
	large := strings.Repeat("x", 1_500_000)
	mcptest.EachProtocol(t, func(t *testing.T, s *mcptest.Server) {
		s.Add("large", "", mcptest.Fixed(mcptest.Text(large)))
		c := connect(t, s)
		stalled := make(chan struct{})
		s.InterceptCalls(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			whole := httptest.NewRecorder()
			next.ServeHTTP(whole, r)
			w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
			_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()-10])
			_ = http.NewResponseController(w).Flush()
			close(stalled)
			<-r.Context().Done()
		})
		ctx, cancel := context.WithCancel(t.Context())
		var slow, others sync.WaitGroup
		slow.Go(func() { _, _ = c.Call(ctx, "large", []byte(`{}`)) })
		<-stalled

		s.InterceptCalls(passOn)
		for range 3 {
			others.Go(func() {
				if r, err := c.Call(t.Context(), "large", []byte(`{}`)); r.Text != large {
					t.Errorf("got %d bytes: %v", len(r.Text), err)
				}
			})
		}
		others.Wait()
		cancel()
		slow.Wait()
	})
}

func TestALargeNotificationFromASlowServerHoldsUpNoAnswer(t *testing.T) {
	large := strings.Repeat("x", 1_500_000)
	s := mcptest.Start(t, nil)
	s.Add("large", "", mcptest.Fixed(mcptest.Text(large)))
	c := connect(t, s)

	// The first call gets a notification and a ping, and never its answer. The client's reply to the ping shows that
	// the notification has passed the gate.
	notified := make(chan struct{})
	s.Intercept(func(w http.ResponseWriter, r *http.Request, method string, next http.Handler) {
		switch {
		case method == "tools/call" && s.Calls.Load() == 1:
			w.Header().Set("Content-Type", "text/event-stream")
			const notification = `{"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": %q}}`
			fmt.Fprintf(w, "data: "+notification+"\n\n", large)
			fmt.Fprint(w, `data: {"jsonrpc": "2.0", "id": 1, "method": "ping"}`+"\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case method == "" && r.Method == http.MethodPost:
			close(notified)
			w.WriteHeader(http.StatusAccepted)
		default:
			next.ServeHTTP(w, r)
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	var slow sync.WaitGroup
	defer slow.Wait()
	defer cancel()
	slow.Go(func() { _, _ = c.Call(ctx, "large", []byte(`{}`)) })
	select {
	case <-notified:
	case <-ctx.Done():
		t.Fatal("the client did not read past the notification")
	}

	if r, err := c.Call(ctx, "large", []byte(`{}`)); r.Text != large {
		t.Errorf("got %d bytes while the other call was running: %v", len(r.Text), err)
	}
}
