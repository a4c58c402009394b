package batontest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baton-agent/baton/pkg/batontest"
)

// workspace is a stand-in with a clock of its own, and a thread that UANN began in C1. It is called in Slack's wire
// format, so that no SDK can hide a rule.
type workspace struct {
	*batontest.Slack
	t     *testing.T
	now   time.Time
	token string
	root  string
}

func newWorkspace(t *testing.T, opts batontest.SlackOptions) *workspace {
	w := &workspace{t: t, now: time.Unix(1_800_000_000, 0), token: batontest.SlackToken}
	opts.Now = func() time.Time { return w.now }
	w.Slack = batontest.NewSlack(opts)
	w.root, _ = w.Say("C1", "", "UANN", "hello")
	return w
}

func (w *workspace) pass(d time.Duration) { w.now = w.now.Add(d) }

// slackDoc is a JSON document, with the HTTP response that it came in, if any.
type slackDoc struct {
	value  any
	status int
	header http.Header
	body   string
}

func slackDocOf(data []byte) slackDoc {
	d := slackDoc{body: string(data)}
	_ = json.Unmarshal(data, &d.value) // A file or an error page is no JSON, and has no fields.
	return d
}

// at returns the values at a path such as "messages.ts", joined by commas. A list on the way gives each of its items.
func (d slackDoc) at(path string) string {
	values := []any{d.value}
	for key := range strings.SplitSeq(path, ".") {
		var next []any
		for _, v := range values {
			object, _ := v.(map[string]any)
			if list, ok := object[key].([]any); ok {
				next = append(next, list...)
			} else if object[key] != nil {
				next = append(next, object[key])
			}
		}
		values = next
	}
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = fmt.Sprint(v)
	}
	return strings.Join(texts, ",")
}

func (w *workspace) send(method, address, contentType, body string) slackDoc {
	w.t.Helper()
	r, err := http.NewRequestWithContext(w.t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		w.t.Fatal(err)
	}
	r.Header.Set("Content-Type", contentType)
	if w.token != "" {
		r.Header.Set("Authorization", "Bearer "+w.token)
	}
	response, err := w.Client().Do(r)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		w.t.Fatal(err)
	}
	d := slackDocOf(data)
	d.status, d.header = response.StatusCode, response.Header
	return d
}

// call takes "name=value" arguments. The channel is C1 unless one of them says otherwise.
func (w *workspace) call(method string, args ...string) slackDoc {
	w.t.Helper()
	form := url.Values{"channel": {"C1"}, "channel_id": {"C1"}}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		form.Set(name, value)
	}
	return w.send(http.MethodPost, w.APIURL()+method, "application/x-www-form-urlencoded", form.Encode())
}

// refuses requires a refusal in Slack's manner: status 200, with ok false. An empty code requires success.
func (w *workspace) refuses(code, method string, args ...string) slackDoc {
	w.t.Helper()
	d := w.call(method, args...)
	if d.status != http.StatusOK || d.at("error") != code || (d.at("ok") == "true") != (code == "") {
		w.t.Fatalf("%s %.80q: got %d %.200s, want the error %q", method, args, d.status, d.body, code)
	}
	return d
}

func (w *workspace) ok(method string, args ...string) slackDoc {
	w.t.Helper()
	return w.refuses("", method, args...)
}

// reply posts in the thread.
func (w *workspace) reply(args ...string) (ts string) {
	w.t.Helper()
	return w.ok("chat.postMessage", append(args, "thread_ts="+w.root)...).at("ts")
}

func (w *workspace) last() batontest.SlackMessage {
	all := w.Messages("C1")
	return all[len(all)-1]
}

func (w *workspace) same(what string, got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func (w *workspace) must(events []batontest.SlackEvent, err error) []batontest.SlackEvent {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
	return events
}

func TestSlackChecksTheToken(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{Scopes: []string{"chat:write", "im:history"}})
	self := w.ok("auth.test")
	w.same("who", self.at("user_id")+" "+self.header.Get("X-OAuth-Scopes"), batontest.SlackBotUser+" chat:write,im:history")
	w.refuses("missing_scope", "users.info", "user=UANN")
	w.refuses("missing_scope", "conversations.history")
	w.refuses("unknown_method", "files.upload")
	w.SetRevoked(true)
	w.refuses("token_revoked", "auth.test")
	w.SetRevoked(false)
	w.token = "xoxb-other"
	w.refuses("invalid_auth", "auth.test")
	w.token = ""
	w.refuses("not_authed", "auth.test")
	w.ok("auth.test", "token="+batontest.SlackToken)
	for _, call := range w.Calls() {
		w.same("a recorded token", call.Params.Get("token"), "")
	}
}

func TestSlackTakesJSON(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	post := func(body string) string {
		return w.send(http.MethodPost, w.APIURL()+"chat.postMessage", "application/json", body).at("error")
	}
	w.same("error", post(`{"channel": "C1", "blocks": [{"type": "markdown", "text": "hi"}]}`), "")
	w.same("text", w.last().Text, "hi")
	w.same("error", post(`{"channel"`), "invalid_json")
}

func TestSlackRateLimitsEachMethod(t *testing.T) {
	for method, perMinute := range map[string]int{
		"chat.startStream": 20, "chat.stopStream": 20, "reactions.remove": 20, "chat.update": 50, "reactions.add": 50,
		"conversations.replies": 50, "conversations.history": 50, "chat.appendStream": 100, "users.info": 100,
		"files.getUploadURLExternal": 100, "files.completeUploadExternal": 100, "assistant.threads.setSuggestedPrompts": 100,
	} {
		w := newWorkspace(t, batontest.SlackOptions{RateLimits: true})
		for range perMinute {
			w.same(method, w.call(method).status, http.StatusOK)
		}
		limited := w.call(method)
		wait, err := time.ParseDuration(limited.header.Get("Retry-After") + "s")
		if limited.status != http.StatusTooManyRequests || limited.at("error") != "ratelimited" || err != nil {
			t.Fatalf("%s: call %d got %+v", method, perMinute+1, limited)
		}
		w.ok("auth.test")
		w.pass(wait)
		w.same(method+" after Retry-After", w.call(method).status, http.StatusOK)
	}
}

func TestSlackTakesAPostASecondInEachChannel(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{RateLimits: true})
	w.SetChannel(batontest.SlackChannel{ID: "C2"})
	for range 3 {
		w.reply("text=burst")
	}
	for range 5 {
		w.same("status", w.call("chat.postMessage", "text=early").status, http.StatusTooManyRequests)
		w.ok("chat.postMessage", "channel=C2", "text=elsewhere")
		w.pass(time.Second)
		w.reply("text=paced")
	}
	w.same("messages", len(w.Messages("C1")), 1+3+5)
}

func TestSlackFaults(t *testing.T) {
	for _, c := range []struct {
		fault            batontest.SlackFault
		status, posts    int
		code, retryAfter string
	}{
		{batontest.SlackFault{Error: "fatal_error"}, 200, 0, "fatal_error", ""},
		{batontest.SlackFault{Error: "fatal_error", Applied: true}, 200, 1, "fatal_error", ""},
		{batontest.SlackFault{Status: 503, Applied: true}, 503, 1, "http_503", ""},
		{batontest.SlackFault{Status: 429, RetryAfter: 1500 * time.Millisecond}, 429, 0, "http_429", "2"},
	} {
		w := newWorkspace(t, batontest.SlackOptions{})
		w.SetFault(func(batontest.SlackCall) batontest.SlackFault { return c.fault })
		d := w.call("chat.postMessage", "text=hi", "thread_ts="+w.root)
		w.same(c.code, []any{
			d.status, len(w.BotPosts("C1", w.root)), w.Calls("chat.postMessage")[0].Error, d.header.Get("Retry-After"), d.at("ts"),
		},
			[]any{c.status, c.posts, c.code, c.retryAfter, ""})
	}
}

func TestSlackSurvivesARestart(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	before := w.reply("text=hi", `metadata={"event_type":"t","event_payload":{"tag":"a"}}`)
	w.Post(batontest.SlackMessage{Channel: "C1", User: "UANN", Files: []batontest.SlackFile{{Name: "a.txt", Data: []byte("data")}}})
	saved, err := json.Marshal(w.Slack)
	if err != nil {
		t.Fatal(err)
	}
	again := newWorkspace(t, batontest.SlackOptions{})
	if err := json.Unmarshal(saved, again.Slack); err != nil {
		t.Fatal(err)
	}
	w.same("messages", again.Messages("C1"), w.Messages("C1"))
	w.same("file", string(again.FileData(again.last().Files[0].ID)), "data")
	if ts := again.reply("text=later"); ts <= before {
		t.Errorf("%s came after %s", ts, before)
	}
	for _, broken := range []string{`[]`, `{"channels": {"C1": null}}`, `{"users": null}`} {
		if json.Unmarshal([]byte(broken), again.Slack) == nil {
			t.Errorf("restored %s", broken)
		}
	}
	w.same("messages after a failed restore", len(again.Messages("C1")), 4)
}

func TestSlackWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := batontest.NewSlack(batontest.SlackOptions{})
		time.AfterFunc(time.Minute, func() { s.Say("C1", "", "UANN", "hi") })
		if err := s.Wait(t.Context(), func() bool { return len(s.Messages("C1")) == 1 }); err != nil {
			t.Error(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := s.Wait(ctx, func() bool { return false }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
