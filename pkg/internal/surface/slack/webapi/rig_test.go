package webapi_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
)

// rig is a client, the stand-in behind it, and a thread that UANN began in C1. No request leaves the process.
type rig struct {
	*webapi.Client
	t      *testing.T
	ctx    context.Context
	slack  *batontest.Slack
	thread conversation.Thread
	began  time.Time
	// out has the log and the metrics.
	out bytes.Buffer
	// intercept, if set, sees each request first, and answers it unless it returns nil.
	intercept func(*http.Request) *http.Response
}

func newRig(t *testing.T, opts batontest.SlackOptions) *rig {
	r := &rig{t: t, ctx: t.Context(), slack: batontest.NewSlack(opts), began: time.Now()}
	r.thread = r.start("C1")
	r.Client = webapi.New(webapi.Options{
		APIURL: strings.TrimSuffix(r.slack.APIURL(), "/"), HTTPClient: &http.Client{Transport: r},
		Token:   token(batontest.SlackToken, nil),
		Log:     slog.New(slog.NewJSONHandler(&r.out, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Metrics: metrics.New(&r.out, "test"),
	})
	return r
}

func token(value string, err error) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return value, err }
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.intercept != nil {
		if response := r.intercept(request); response != nil {
			return response, nil
		}
	}
	return r.slack.Client().Transport.RoundTrip(request)
}

func (r *rig) start(channel string) conversation.Thread {
	ts, _ := r.slack.Say(channel, "", "UANN", "question")
	return conversation.Thread{Channel: channel, TS: ts}
}

func (r *rig) deleteRoot() {
	r.t.Helper()
	_, err := r.slack.Delete("C1", r.thread.TS)
	r.ok(err)
}

// fail makes the next calls to a method fail, one for each fault.
func (r *rig) fail(method string, faults ...batontest.SlackFault) {
	r.slack.SetFault(func(call batontest.SlackCall) (fault batontest.SlackFault) {
		if call.Method == method && len(faults) > 0 {
			fault, faults = faults[0], faults[1:]
		}
		return fault
	})
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) same(what string, got, want any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func (r *rig) failed(err error, want surface.Error) {
	r.t.Helper()
	if got, ok := errors.AsType[*surface.Error](err); !ok || *got != want {
		r.t.Errorf("got %#v, want %+v", err, want)
	}
}

func (r *rig) send(m webapi.Message) string {
	r.t.Helper()
	ts, err := r.Send(r.ctx, r.thread, m)
	r.ok(err)
	return ts
}

func (r *rig) find(tag string) string {
	r.t.Helper()
	ts, err := r.Find(r.ctx, r.thread, tag, r.began)
	r.ok(err)
	return ts
}

func (r *rig) posts() []batontest.SlackMessage { return r.slack.BotPosts("C1", r.thread.TS) }

// only returns the bot's one post in the thread.
func (r *rig) only() batontest.SlackMessage {
	r.t.Helper()
	posts := r.posts()
	if len(posts) != 1 {
		r.t.Fatalf("the thread has %d posts: %+v", len(posts), posts)
	}
	return posts[0]
}

// texts returns all that stands in C1.
func (r *rig) texts() (texts []string) {
	for _, m := range r.slack.Messages("C1") {
		texts = append(texts, m.Text)
	}
	return texts
}

func (r *rig) calls(method string) int { return len(r.slack.Calls(method)) }

func second[T any](_ T, err error) error { return err }
