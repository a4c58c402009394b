package loopback_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/baton-agent/baton/infra/internal/loopback"
)

func TestIs(t *testing.T) {
	for host, want := range map[string]bool{
		"127.0.0.1": true, "::1": true, "localhost": true, "LocalHost": true,
		"": false, "0.0.0.0": false, "::": false, "192.0.2.1": false, "localhost.example": false, "127.0.0.1.example": false,
	} {
		if got := loopback.Is(host); got != want {
			t.Errorf("Is(%q) = %t", host, got)
		}
	}
}

func TestGuard(t *testing.T) {
	guarded := loopback.Guard(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	for name, c := range map[string]struct {
		host, origin, site string
		want               int
	}{
		"curl":                  {"127.0.0.1:8080", "", "", http.StatusNoContent},
		"IPv6":                  {"[::1]:8080", "", "", http.StatusNoContent},
		"our own page":          {"localhost:8080", "http://localhost:8080", "same-origin", http.StatusNoContent},
		"the address bar":       {"localhost:8080", "", "none", http.StatusNoContent},
		"another site's form":   {"localhost:8080", "https://site.example", "", http.StatusForbidden},
		"another site's image":  {"localhost:8080", "", "cross-site", http.StatusForbidden},
		"another local port":    {"localhost:8080", "http://localhost:3000", "", http.StatusForbidden},
		"a sandboxed frame":     {"localhost:8080", "null", "", http.StatusForbidden},
		"a name that points in": {"site.example:8080", "http://site.example:8080", "same-origin", http.StatusForbidden},
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil)
		request.Host, request.Header = c.host, http.Header{"Origin": {c.origin}, "Sec-Fetch-Site": {c.site}}
		got := httptest.NewRecorder()
		guarded.ServeHTTP(got, request)
		if got.Code != c.want {
			t.Errorf("%s: status %d, want %d", name, got.Code, c.want)
		}
	}
}
