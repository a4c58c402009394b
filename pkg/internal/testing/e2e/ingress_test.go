package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

func (r *rig) signed(e batontest.SlackEvent, retry int) events.LambdaFunctionURLRequest {
	req, err := r.Slack.Request(context.Background(), world.Origin, e, retry)
	must(r.t, err)
	return world.URLRequest(req)
}

// send delivers an event once, and requires a status.
func (r *rig) send(e batontest.SlackEvent, retry, status int) {
	r.t.Helper()
	equal(r.t, "status", r.Invoke(r.signed(e, retry)).StatusCode, status)
}

// unsent writes a mention, and leaves its events to the test.
func (r *rig) unsent(text string) (thread, []batontest.SlackEvent) {
	ts, events := r.Slack.Mention(channel, "", asker, text)
	return thread{r, conversation.Thread{Channel: channel, TS: ts}}, events
}

func TestTwinsAndRetriesGiveOneReply(t *testing.T) {
	type twins = []batontest.SlackEvent
	each(t, map[string]func(r *rig, e twins){
		"message first":     func(r *rig, e twins) { r.Deliver(e[0], e[1]) },
		"app_mention first": func(r *rig, e twins) { r.Deliver(e[1], e[0]) },
		"at once":           func(r *rig, e twins) { r.Deliver(e[0]); r.Deliver(e[1]) },
		"only a retry":      func(r *rig, e twins) { r.send(e[1], 2, http.StatusOK) },
		"retries before the answer": func(r *rig, e twins) {
			for retry := range 4 {
				r.send(e[retry%2], retry, http.StatusOK)
			}
		},
		"retries after the answer": func(r *rig, e twins) {
			for retry := range 4 {
				r.send(e[retry%2], retry, http.StatusOK)
				r.Settle()
				time.Sleep(8 * time.Hour)
			}
		},
	}, func(t *testing.T, deliver func(*rig, twins)) {
		run(t, setup{}, func(r *rig) {
			th, e := r.unsent("hello")
			equal(t, "events", len(e), 2)
			deliver(r, e)
			r.Settle()
			th.wantPosts("Answer 1")
			equal(t, "turns", th.state().Last.Turn, 1)
			equal(t, "the post has a tag", th.posts()[0].Tag, outbox.Tag(th.ID(), 1))
		})
	})
}

func TestStoreDown(t *testing.T) {
	for _, broken := range []string{"store.PutMail", "store.Announce"} {
		run(t, setup{}, func(r *rig) {
			th, e := r.unsent("hello")
			r.failing(op(broken))
			r.send(e[0], 0, http.StatusServiceUnavailable)
			r.wantMetric(metrics.IngressErrors, 1)
			r.Intercept(nil)
			r.send(e[0], 1, http.StatusOK)
			r.Settle()
			th.wantPosts("Answer 1")
		})
	}
}

func TestQueueDown(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		th, e := r.unsent("hello")
		r.failing(func(c *world.Call) bool { return c.Process.Function == world.Ingress && c.Op == "queue.Send" })
		r.send(e[0], 0, http.StatusOK)
		equal(t, "wakes", r.Queue.Len(), 0)
		r.Settle()
		th.wantPosts("Answer 1")
		r.wantMetric(metrics.FailedWakes, 1)
	})
}

func TestBadRequestsStoreNothing(t *testing.T) {
	type request = events.LambdaFunctionURLRequest
	body := func(text string) func(*rig, *request) {
		return func(r *rig, req *request) { *req = r.signed(batontest.SlackEvent{Body: json.RawMessage(text)}, 0) }
	}
	type bad struct {
		spoil  func(*rig, *request)
		status int
		words  string
	}
	each(t, map[string]bad{
		"changed body":  {func(_ *rig, req *request) { req.Body += " " }, 401, "signature"},
		"no signature":  {func(_ *rig, req *request) { delete(req.Headers, "x-slack-signature") }, 401, "signature"},
		"odd signature": {func(_ *rig, req *request) { req.Headers["x-slack-signature"] = "v" }, 401, "signature"},
		"stale":         {func(*rig, *request) { time.Sleep(6 * time.Minute) }, 401, "five minutes"},
		"too large":     {body(`{"x":"` + strings.Repeat("a", 1<<20) + `"}`), 413, "1 MiB"},
		"broken JSON":   {body(`{"type":`), 400, "not JSON"},
		"not an object": {body(`[]`), 400, "not a JSON object"},
		"false base64":  {func(_ *rig, req *request) { req.IsBase64Encoded = true }, 400, "base64"},
		"wrong path":    {func(_ *rig, req *request) { req.RawPath = "/" }, 404, "/slack/events"},
		"wrong method":  {func(_ *rig, req *request) { req.RequestContext.HTTP.Method = "GET" }, 405, "POST"},
		"unknown event": {body(`{"type":"event_callback","event":{"type":"novelty","user":{"id":7}}}`), 200, ""},
		"challenge":     {body(`{"type":"url_verification","challenge":"c-123"}`), 200, "c-123"},
	}, func(t *testing.T, c bad) {
		run(t, setup{}, func(r *rig) {
			r.Observe(func(c *world.Call) { t.Errorf("ingress called %s", c.Op) })
			_, e := r.unsent("hello")
			req := r.signed(e[0], 0)
			c.spoil(r, &req)
			resp := r.Invoke(req)
			equal(t, "status", resp.StatusCode, c.status)
			contains(t, resp.Body, c.words)
		})
	})
}

func TestUnknownFieldsAndBlocksInBase64(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		th, e := r.unsent("größer &amp; <b>")
		e[0].Body = json.RawMessage(strings.Replace(string(e[0].Body), `"event":{`,
			`"novelty":[1],"event":{"blocks":[{"type":"hologram","elements":7},3],"files":"odd",`, 1))
		req := r.signed(e[0], 0)
		req.Body, req.IsBase64Encoded = base64.StdEncoding.EncodeToString([]byte(req.Body)), true
		equal(t, "status", r.Invoke(req).StatusCode, http.StatusOK)
		r.Settle()
		th.wantPosts("Answer 1")
		contains(t, r.lastAsked(), "größer & <b>")
	})
}

func TestIngressCallsNeitherSlackNorAModel(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		r.Observe(func(c *world.Call) {
			if c.Process.Function == world.Ingress && !op("store.")(c) && !op("queue.")(c) {
				t.Errorf("ingress called %s", c.Op)
			}
		})
		r.ask("hello").wantPosts("Answer 1")
	})
}

func TestWhatStartsATurn(t *testing.T) {
	run(t, setup{model: saying("Ask <@" + batontest.SlackBotUser + "> again")}, func(r *rig) {
		root, e := r.Slack.Say(channel, "", asker, "not for the bot")
		r.Deliver(e...)
		unjoined := thread{r, conversation.Thread{Channel: channel, TS: root}}
		unjoined.say(other, "nor is this")
		dm, e := r.Slack.Say("D1", "", asker, "a direct message")
		r.Deliver(e...)
		th := r.ask("a mention")
		th.say(asker, "a reply in its thread")
		r.Settle()

		unjoined.wantPosts()
		equal(t, "entries for a thread that it has not joined", len(unjoined.records()), 0)
		thread{r, conversation.Thread{Channel: "D1", TS: dm}}.wantPosts("again")
		th.wantPosts("again", "again") // Its own posts, which mention it, start nothing.
	})
}
