package lambda_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/infra/internal/lambda"
)

func TestFunctionURL(t *testing.T) {
	t.Parallel()
	f := start(t, "Echo", 1, time.Hour)
	for name, c := range map[string]struct {
		path, kind, body string
		status           int
		seen             string
	}{
		"JSON is text":      {"/a", "application/json", `{"é": "<b>"}`, http.StatusCreated, "POST /a one,two false"},
		"a form is encoded": {"/a", "application/x-www-form-urlencoded", "a=%20", http.StatusCreated, "POST /a one,two true"},
		"bad UTF-8 is kept": {"/a", "application/json", "\xff\xfe", http.StatusCreated, "POST /a one,two true"},
		"a handler's error": {"/fail", "text/plain", "", http.StatusBadGateway, ""},
		"too large":         {"/a", "text/plain", strings.Repeat("x", lambda.MaxPayload), http.StatusRequestEntityTooLarge, ""},
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, c.path, strings.NewReader(c.body))
		request.Header = http.Header{"Content-Type": {c.kind}, "X-Name": {"one", "two"}}
		got := httptest.NewRecorder()
		f.ServeHTTP(got, request)
		if got.Code != c.status || got.Header().Get("X-Seen") != c.seen || c.seen != "" && got.Body.String() != c.body {
			t.Errorf("%s: status %d, seen %q, body %.100q", name, got.Code, got.Header().Get("X-Seen"), got.Body)
		}
	}
}
