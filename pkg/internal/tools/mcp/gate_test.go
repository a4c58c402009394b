package mcp_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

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
