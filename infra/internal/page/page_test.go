package page

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/batontest"
)

const origin = "http://127.0.0.1:8080"

// rig is a page with the stand-in, whose events stop here.
type rig struct {
	t       *testing.T
	handler http.Handler
	slack   *batontest.Slack
	events  []batontest.SlackEvent
	down    bool
	workers []*os.Process
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, slack: batontest.NewSlack(batontest.SlackOptions{})}
	r.handler = New(Options{Busy: func() []*os.Process { return r.workers },
		Chat: &Chat{Slack: r.slack, Deliver: func(e []batontest.SlackEvent) bool {
			r.events = append(r.events, e...)
			return !r.down
		}}})
	return r
}

// do posts the body if there is one. Headers are names and values in turn.
func (r *rig) do(path, body string, headers ...string) *httptest.ResponseRecorder {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req := httptest.NewRequestWithContext(r.t.Context(), method, origin+path, strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			req.Host = headers[i+1]
		}
	}
	w := httptest.NewRecorder()
	r.handler.ServeHTTP(w, req)
	return w
}

func (r *rig) want(status int, w *httptest.ResponseRecorder, into any) {
	r.t.Helper()
	if w.Code != status {
		r.t.Fatalf("got %d, want %d: %s", w.Code, status, w.Body)
	}
	if into == nil {
		return
	}
	if err := json.Unmarshal(w.Body.Bytes(), into); err != nil {
		r.t.Fatal(err)
	}
}

const hello = `{"user": "U0YOU", "text": "hello"}`

var everyRoute = map[string]string{
	"/": "", "/page/assets/main.js": "", "/page/api/setup": "", "/page/api/conversations": "", "/page/api/timeline": "",
	"/page/api/thread": "", "/page/api/workers": "",
	"/page/api/say": hello, "/page/api/click": "{}", "/page/api/stop": "{}", "/page/api/steer": "{}", "/page/api/kill": "{}",
}

func TestAnotherSiteCanNeitherReadNorDrive(t *testing.T) {
	r := newRig(t)
	for _, headers := range [][]string{
		{"Host", "other.test:8080"},
		{"Host", "127.0.0.1.other.test:8080", "Origin", "http://127.0.0.1.other.test:8080", "Sec-Fetch-Site", "same-origin"},
		{"Origin", "http://other.test"},
		{"Origin", "http://127.0.0.1:3000"},
		{"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"},
	} {
		for path, body := range everyRoute {
			if w := r.do(path, body, headers...); w.Code != http.StatusForbidden || w.Header().Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s with %q: %d, %v", path, headers, w.Code, w.Header())
			}
		}
	}
	// An old browser's form says nothing of where it comes from.
	r.want(http.StatusUnsupportedMediaType, r.do("/page/api/say", hello, "Content-Type", "text/plain"), nil)
	r.want(http.StatusMethodNotAllowed, r.do("/page/api/kill", ""), nil)
	if len(r.events) > 0 {
		t.Fatalf("a refused request spoke: %s", r.events[0].Body)
	}
	r.want(http.StatusOK, r.do("/page/api/say", hello, "Origin", origin, "Sec-Fetch-Site", "same-origin"), nil)
	r.want(http.StatusOK, r.do("/", "", "Host", "localhost:8080", "Sec-Fetch-Site", "none"), nil)
}

func TestEveryAnswerIsConfined(t *testing.T) {
	r := newRig(t)
	for path, kind := range map[string]string{
		"/": "text/html", "/page/assets/main.js": "text/javascript",
		"/page/assets/base.css": "text/css", "/page/assets/icon.svg": "image/svg+xml",
		"/page/api/setup": "application/json", "/page/api/thread": "application/json",
		"/page/assets/": "text/plain", "/missing": "text/plain",
	} {
		h := r.do(path, "").Header()
		csp := h.Get("Content-Security-Policy")
		for _, directive := range []string{
			"default-src 'none'", "frame-ancestors 'none'", "base-uri 'none'", "require-trusted-types-for 'script'",
		} {
			if !strings.Contains(csp, directive) {
				t.Errorf("%s: the policy %q lacks %s", path, csp, directive)
			}
		}
		if rest := regexp.MustCompile(`(^|; )[a-z-]+ '(self|none|script)'`).ReplaceAllString(csp, ""); rest != "" {
			t.Errorf("%s: the policy also allows %q", path, rest)
		}
		if !strings.HasPrefix(h.Get("Content-Type"), kind) || h.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s: %v", path, h)
		}
	}
}

func TestAssetsParseNoHTMLAndNameNoOtherHost(t *testing.T) {
	banned := regexp.MustCompile(`(inner|outer|Adjacent|set)HTML|document\.write|DOMParser|srcdoc|\beval\(|https?://[^"]*`)
	names, _ := fs.Glob(assets, "assets/*")
	if len(names) == 0 {
		t.Fatal("nothing is embedded")
	}
	for _, name := range names {
		text, err := assets.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range banned.FindAllString(string(text), -1) {
			if found != "http://www.w3.org/2000/svg" {
				t.Errorf("%s has %s", name, found)
			}
		}
	}
}

func TestConsoleWantsItsKeyAndHasNoLocalParts(t *testing.T) {
	r := &rig{t: t, handler: New(Options{Title: "prod", Key: "KEY"})}
	for path, body := range everyRoute {
		for _, key := range []string{"", "Bearer ", "Bearer KEY2"} {
			if w := r.do(path, body, "Authorization", key); (w.Code == http.StatusUnauthorized) != strings.HasPrefix(path, "/page/api/") {
				t.Errorf("%s with %q: %d", path, key, w.Code)
			}
		}
	}
	var got setup
	if r.want(http.StatusOK, r.do("/page/api/setup", "", "Authorization", "Bearer KEY"), &got); got.Chat ||
		got.Local || got.Title != "prod" {
		t.Errorf("got %+v", got)
	}
	for _, path := range []string{"/page/api/kill", "/page/api/say"} {
		r.want(http.StatusNotFound, r.do(path, everyRoute[path], "Authorization", "Bearer KEY"), nil)
	}
}

func TestKill(t *testing.T) {
	r := newRig(t)
	r.want(http.StatusConflict, r.do("/page/api/kill", "{}"), nil)

	worker := exec.CommandContext(t.Context(), "cat")
	if _, err := worker.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	r.workers = []*os.Process{worker.Process}
	r.want(http.StatusOK, r.do("/page/api/kill", "{}"), nil)
	if err := worker.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("the worker ended with %v", err)
	}
	r.want(http.StatusConflict, r.do("/page/api/kill", "{}"), nil)
	var got workers
	if r.want(http.StatusOK, r.do("/page/api/workers", ""), &got); len(got.Kills) != 1 || got.Kills[0].PIDs[0] != worker.Process.Pid {
		t.Errorf("got %+v", got)
	}
}
