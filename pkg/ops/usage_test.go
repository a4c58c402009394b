package ops

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

// runUnfinished gives a test a model service that reports 50,000 input tokens and never answers. It hangs if the
// request says "please hang", and otherwise hangs up.
func runUnfinished(t *testing.T, yaml string, slice time.Duration, test func(r *rig)) {
	t.Parallel()
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		const start = `{"type":"message_start","message":{"usage":{"input_tokens":50000}}}`
		_, _ = fmt.Fprintf(w, "event: message_start\ndata: %s\n\n", start)
		if strings.Contains(string(body), "please hang") {
			<-r.Context().Done()
		}
	})
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, ctx: t.Context()}
		r.World = world.New(t, world.Options{
			Config:  must(config.Parse("agent.yaml", []byte(yaml))),
			Hosts:   map[string]http.Handler{"model.test": service},
			Env:     map[string]string{"ANTHROPIC_API_KEY": "key", "ANTHROPIC_BASE_URL": "http://model.test"},
			Timeout: slice,
		})
		r.Client = &Client{store: r.Store, wakes: r.Queue, now: time.Now, emulated: &Emulated{WakeKey: world.WakeKey}}
		test(r)
	})
}

func (r *rig) usage() *Usage { return must(r.Usage(r.ctx, Period{Since: time.Now().Add(-day)})) }

func TestUsageCountsCallsThatDidNotEnd(t *testing.T) {
	runUnfinished(t, "agents: {default: {limits: {tokens: 20000}}}", time.Minute, func(r *rig) {
		broken := r.mentionAndWait("go")
		cut := r.mentionAndWait("please hang")
		stopped := r.mention("C1", "U1", "please hang")
		time.Sleep(10 * time.Second)
		must(r.Stop(r.ctx, stopped))
		r.Settle()

		total := r.usage().Total
		r.equal([]int{total.Calls, total.Cost.InputTokens}, "[3 150000]")
		r.equal(fmt.Sprintf("$%.2f, unpriced: %t", total.Cost.Dollars, total.Cost.Unpriced), "$0.30, unpriced: false")
		for _, id := range []string{broken, cut, stopped} {
			var calls []int
			for _, span := range r.timeline(id).Spans {
				if span.Kind == "model" {
					calls = append(calls, span.Cost.InputTokens)
				}
			}
			r.equal(calls, "[50000]")
		}
	})
}

func TestUsageCountsTriageThatWasCut(t *testing.T) {
	runUnfinished(t, "agents: {default: {models: [demo]}}\nslack: {triage_model: auto}", 3*time.Second, func(r *rig) {
		thread, _ := conversation.ID(r.mentionAndWait("go")).Thread()
		_, events := r.Slack.Say(thread.Channel, thread.TS, "U2", "please hang")
		r.Deliver(events...)
		r.Settle()
		costliest := r.usage().People[0]
		r.equal([]any{costliest.ID, costliest.Cost.InputTokens >= 50000}, "[U2 true]")
	})
}

func TestUsageMarksAnAssumedPrice(t *testing.T) {
	runUnfinished(t, "agents: {default: {models: [anthropic/unheard-of], limits: {dollars: 1}}}", 0, func(r *rig) {
		r.mentionAndWait("go")
		r.equal(fmt.Sprintf("%+v", r.usage().Total.Cost),
			"{InputTokens:50000 OutputTokens:0 CacheReadTokens:0 CacheWriteTokens:0 Dollars:1.5 Unpriced:false Assumed:true}")
	})
}
