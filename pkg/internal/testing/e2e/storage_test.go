package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/memstore"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/internal/wake"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

func (th thread) head() state.Head {
	head, err := th.Store.Head(context.Background(), th.ID())
	must(th.t, err)
	return head
}

func (th thread) mailbox() []state.MailItem {
	items, err := th.Store.Mailbox(context.Background(), th.ID())
	must(th.t, err)
	return items
}

func TestUnreadableConversationIsLeftWhole(t *testing.T) {
	each(t, map[string]string{
		"corrupt":       `{"v":1,"events":[{"routed":`,
		"newer format":  `{"v":99,"shape":"unheard of"}`,
		"unknown event": `{"v":1,"events":[{"novelty":{}}]}`,
	}, func(t *testing.T, body string) {
		store := memstore.NewStore()
		run(t, setup{Options: world.Options{Store: store}}, func(r *rig) {
			th := r.ask("first")
			good := th.records()[0]
			bad := good
			bad.Body = []byte(body)
			store.Overwrite(th.ID(), bad)
			entries := len(th.records())
			th.say(asker, "second")
			time.Sleep(4 * time.Hour)

			if tries := r.Metric(metrics.UnreadableConversations); tries < 5 || tries > 12 {
				t.Errorf("%d tries in four hours", tries)
			}
			equal(t, "entries", len(th.records()), entries)
			equal(t, "mail", len(th.mailbox()), 1)
			equal(t, "released", th.head().Holder == "", false)
			healthy := r.mention("elsewhere")
			healthy.awaitPosts(1)

			store.Overwrite(th.ID(), good) // As a release that can read it would.
			th.awaitPosts(2)
		})
	})
}

func TestUnknownMailIsLeftWhole(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		th := r.ask("first")
		item := state.MailItem{ID: "x", Payload: state.Payload{Body: []byte(`{"id":"x","kind":"novelty"}`)}}
		must(t, r.Store.PutMail(context.Background(), th.ID(), item))
		must(t, r.Store.Announce(context.Background(), th.ID(), conversation.At(time.Now())))
		r.Await("the metric", func() bool { return r.Metric(metrics.UnreadableConversations) > 2 && r.Idle() })
		equal(t, "mail", len(th.mailbox()), 1)
	})
}

func TestReadingThatKillsWorkersBacksOff(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		reads := 0
		r.Intercept(func(c *world.Call) world.Fault {
			if c.Op != "store.Log" {
				return world.Fault{}
			}
			reads++
			return killAfter
		})
		th := r.mention("hello")
		time.Sleep(3 * time.Hour)
		r.Await("a pause", r.Idle)
		if reads > 20 || r.Metric(metrics.UnreadableConversations) == 0 {
			t.Errorf("%d workers died in three hours, with %d reports", reads, r.Metric(metrics.UnreadableConversations))
		}
		r.Intercept(nil)
		th.awaitPosts(1)
	})
}

func bulky(size int) *probe {
	p := newProbe("dump", tool.ReplayNever, 0)
	p.Run = func(context.Context, tool.Call, map[string]any) (tool.Result, error) {
		return tool.Text(strings.Repeat("x", size) + " the end"), nil
	}
	return p
}

func TestOversizedResultIsCutOnArrival(t *testing.T) {
	run(t, setup{Options: withTools(bulky(5 << 20)), model: using("dump")}, func(r *rig) {
		r.ask("go").wantPosts("Done")
		contains(t, r.lastAsked(), "Cut off here: the whole result has 5242888 bytes")
	})
}

func TestCheckpointsBoundWhatIsRead(t *testing.T) {
	s := setup{yaml: "models: {auto: {context_window: 4000}}", model: saying(strings.Repeat("word ", 100))}
	run(t, s, func(r *rig) {
		th, first := r.unsent("question 0")
		r.Deliver(first...)
		for i := range 150 {
			r.Settle()
			th.say(asker, fmt.Sprint("question ", i+1))
		}
		r.Settle()
		equal(t, "posts", len(th.posts()), 151)
		if entries, from := int64(len(th.records())), th.head().Checkpoint; entries-from > entries/3 {
			t.Errorf("a worker reads from entry %d of %d", from, entries)
		}
		r.Deliver(first...)
		r.Settle()
		equal(t, "posts after a repeat from before the checkpoint", len(th.posts()), 151)
	})
}

func (th thread) stored() string {
	var all strings.Builder
	for _, record := range th.records() {
		all.Write(record.Body)
	}
	blobs, err := th.Store.ListBlobs(context.Background(), string(th.ID()))
	must(th.t, err)
	for _, blob := range blobs {
		data, err := th.Store.GetBlob(context.Background(), blob.Key)
		must(th.t, err)
		all.Write(data)
	}
	return all.String()
}

func TestRetentionForgets(t *testing.T) {
	opts := world.Options{Tools: []tool.Tool{bulky(90000)}, Env: map[string]string{"BATON_RETENTION_DAYS": "3"}}
	run(t, setup{Options: opts, model: using("dump")}, func(r *rig) {
		th := r.ask("a secret question")
		time.Sleep(71 * time.Hour)
		contains(t, th.stored(), "a secret question", "the end")
		r.once(op("store.Blank"), killAfter)
		time.Sleep(2 * time.Hour)
		lacks(t, th.stored(), "a secret question", "the end")
		equal(t, "due", th.head().Due, 0)
		equal(t, "listed", th.head().Agent, "")

		th.tell(asker, "a new question")
		r.Settle()
		th.wantPosts("Done", "Done")
	})
}

func TestForgetWaitsForTheTurn(t *testing.T) {
	slow := newProbe("slow", tool.ReplayNever, time.Minute)
	run(t, setup{Options: withTools(slow), model: using("slow")}, func(r *rig) {
		th, e := r.unsent("a secret question")
		r.Deliver(e...)
		time.Sleep(time.Second)
		th.operate(conversation.Mail{Kind: mail.KindForget})
		r.Settle()
		lacks(t, th.stored(), "a secret question")
		r.Deliver(e...)
		r.Settle()
		th.wantPosts("Done")
	})
}

func TestPausedAgentsMailWaits(t *testing.T) {
	run(t, setup{model: func(call) (*model.Response, error) { return say("Back") }}, func(r *rig) {
		must(t, r.Store.SetPaused(context.Background(), "default", true))
		th := r.mention("hello")
		time.Sleep(2 * time.Hour)
		th.wantPosts()
		equal(t, "model calls", len(r.asked()), 0)
		must(t, r.Store.SetPaused(context.Background(), "default", false))
		r.wake(wake.Sign(world.WakeKey, th.ID(), time.Now()))
		r.Settle()
		th.wantPosts("Back")
	})
}
