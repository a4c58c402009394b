package ops

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

func TestTimelineShowsATakeover(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		r.killOnce(func(c *world.Call) bool { return c.Logs("tool_ended") })
		id := r.mention("C1", "U1", `call pay {"to": "x"}`)
		time.Sleep(time.Second)
		r.wantWhy(id, "It is running pay")
		if !r.timeline(id).Working {
			t.Error("no worker is shown at work")
		}
		time.Sleep(time.Minute)
		r.wantSpans(id, "slice model tool",
			"wake lost", "openai/priced ok", "pay lost", "takeover released", "pay unknown", "openai/priced ok")
		r.wantSpans(id, "mail post note", "message turn", "notice posted", "reply posted", "answered")
		r.wantWhy(id, "It answered.")
		line := r.timeline(id)
		r.equal(line.Cost, "{2000 200 0 0 0.004 false false}")
		for _, s := range line.Spans {
			if s.End.Before(s.Start) || s.Outcome == "lost" && s.Kind == "tool" && s.End.Sub(s.Start) < 9*time.Second {
				t.Errorf("the times of %+v are wrong", s)
			}
		}
	})
}

func TestTimelineShowsAHandOver(t *testing.T) {
	run(t, world.Options{Timeout: 10 * time.Second}, func(r *rig) {
		id := r.mentionAndWait("slowly 4s call pay {} call pay {}")
		r.wantSpans(id, "slice", "wake handed over", "hand-over handed over", "hand-over released")
	})
}

func TestTimelineKeepsTheTurnsThatTheStateDrops(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		id := r.mentionAndWait("first")
		thread, _ := conversation.ID(id).Thread()
		for i := range 24 {
			_, events := r.Slack.Mention(thread.Channel, thread.TS, "U1", fmt.Sprint("next ", i))
			r.Deliver(events...)
			r.Settle()
		}
		turns := r.timeline(id).Turns
		r.equal([]any{len(turns), turns[0].Ending, strings.HasSuffix(turns[0].Request, "first")}, "[25 answered true]")
	})
}

func TestWhyItDidNotAnswer(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		id := r.mentionAndWait("hello")
		thread, _ := conversation.ID(id).Thread()
		_, events := r.Slack.Say(thread.Channel, thread.TS, "U1", "and you?")
		r.Deliver(events...)
		r.Settle()
		r.wantWhy(id, "did not answer the last message: no mention")

		r.equal(r.Pause(r.ctx, "default"), "<nil>")
		time.Sleep(time.Minute)
		id = r.mention("C1", "U1", "hello")
		time.Sleep(time.Minute)
		r.wantWhy(id, "default is paused")
		must(r.Unpause(r.ctx, "default"))
		time.Sleep(time.Second)
		r.wantWhy(id, "It answered.")

		r.Intercept(func(c *world.Call) world.Fault { return world.Fault{Drop: c.Op == "queue.Send"} })
		id = r.mention("C1", "U1", "hello")
		time.Sleep(time.Minute)
		r.wantWhy(id, "no worker has taken yet")
		r.wantError(ErrNotFound)(r.Timeline(r.ctx, "slack:C1:1.000001"))
	})
}

func TestIDsAndLinks(t *testing.T) {
	for text, want := range map[string]conversation.ID{
		"slack:C1:1798200000.123456":                                                          "slack:C1:1798200000.123456",
		"https://example.slack.com/archives/C1/p1798200000123456":                             "slack:C1:1798200000.123456",
		"<https://example.slack.com/archives/D1/p1798200009000001?thread_ts=1798.5&cid=D1>\n": "slack:D1:1798.5",
		"https://app.slack.com/client/T1/C1/thread/C1-1798200000.123456":                      "slack:C1:1798200000.123456",
		"https://example.slack.com/archives/C1":                                               "",
		"https://example.slack.com/archives/C1/p1798200000123456?thread_ts=%1b":               "",
		"": "",
	} {
		if got, err := parseID(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q and %v, want %q", text, got, err, want)
		}
	}
}
