package provider_test

import (
	"context"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/llm/provider"
	"github.com/baton-agent/baton/pkg/model"
)

// pipes is a listener in memory, which lets a real HTTP client and server run in virtual time.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func overPipes(t *testing.T, api string, idle time.Duration, f batontest.ModelFunc) model.Model {
	listener := make(pipes)
	server := &http.Server{Handler: standIn(f)}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return newModel(t, api, "http://127.0.0.1", func(s *provider.Spec) {
		s.IdleTimeout = idle
		s.HTTPClient = &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			listener <- theirs
			return ours, nil
		}}}
	})
}

func TestSilenceEndsACall(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		for _, before := range []string{"", "Half"} {
			for idle, want := range map[time.Duration]time.Duration{0: 2 * time.Minute, time.Second: time.Second} {
				synctest.Test(t, func(t *testing.T) {
					m := overPipes(t, api, idle, func(ctx context.Context, _ *model.Request, onText func(string)) (*model.Response, error) {
						onText(before)
						<-ctx.Done()
						return nil, ctx.Err()
					})
					start := time.Now()
					contains(t, failure(t, m, hello(), model.ProviderUnavailable).Text, "silent")
					same(t, "virtual wait", time.Since(start), want)
				})
			}
		}
	})
}

func TestSlownessIsNotSilence(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		synctest.Test(t, func(t *testing.T) {
			m := overPipes(t, api, 0, func(_ context.Context, _ *model.Request, onText func(string)) (*model.Response, error) {
				for range 5 {
					time.Sleep(119 * time.Second)
					onText("x")
				}
				return &model.Response{Parts: []model.Part{text("xxxxx")}}, nil
			})
			generate(t, m, hello())
			_, err := m.Generate(t.Context(), hello(), func(string) { time.Sleep(time.Hour) })
			same(t, "error with a slow consumer", err, nil)
		})
	})
}
