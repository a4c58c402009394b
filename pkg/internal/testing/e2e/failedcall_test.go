package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

// countedDaily is a daily limit that these tests never reach. It makes the worker keep the day's tally.
const countedDaily = "daily_limits: {deployment: {tokens: 10000000}}\n"

func (r *rig) tokensToday() int {
	tally, err := r.Store.Tally(context.Background(), time.Now().UTC().Format(time.DateOnly))
	must(r.t, err)
	return int(tally.Tokens)
}

// wantCounted requires the same tokens in the first turn, the conversation and the day.
func (th thread) wantCounted(tokens int) {
	th.t.Helper()
	equal(th.t, "the turn's tokens", th.turn(1).Spend.Unpriced, tokens)
	equal(th.t, "the conversation's tokens", th.state().Spend.Unpriced, tokens)
	equal(th.t, "the day's tokens", th.tokensToday(), tokens)
}

func TestAFailedCallCountsWhatWasReported(t *testing.T) {
	each(t, modelAPIs, func(t *testing.T, api modelAPI) {
		type ending struct {
			last     []event
			hangs    bool
			provider string
		}
		each(t, map[string]ending{
			"broken stream":  {},
			"error event":    {last: []event{api.fault}},
			"idle timeout":   {hangs: true, provider: "idle_timeout: 10s"},
			"end of a slice": {hangs: true, provider: "idle_timeout: 1h"},
		}, func(t *testing.T, c ending) {
			stream := &badStream{api: api, events: append([]event{api.usage}, c.last...), hangs: c.hangs}
			s := stream.setup(c.provider, "limits: {tokens: 20000}")
			s.yaml += countedDaily
			run(t, s, func(r *rig) {
				th := r.mention("go")
				time.Sleep(time.Hour)
				equal(t, "calls", stream.calls.Load(), 1)
				th.wantCounted(50000)
				if c.provider != "idle_timeout: 1h" { // A call that a whole slice cannot hold ends its turn.
					th.wantPosts("20000 tokens")
				}
			})
		})
	})
}

func TestAStoppedCallCountsWhatWasReported(t *testing.T) {
	each(t, modelAPIs, func(t *testing.T, api modelAPI) {
		s := (&badStream{api: api, events: []event{api.usage}, hangs: true}).setup("", "")
		s.yaml += countedDaily
		run(t, s, func(r *rig) {
			th := r.mention("go")
			time.Sleep(10 * time.Second)
			th.say(asker, "stop")
			r.Settle()
			th.wantPosts("Stopped")
			th.wantCounted(50000)
		})
	})
}

// Lambda freezes a worker once it has answered, so a write that is left for later may never be made.
func TestASliceWaitsForTheTallyOfAStoppedCall(t *testing.T) {
	s := (&badStream{api: anthropicAPI, events: []event{anthropicAPI.usage}, hangs: true}).setup("", "")
	s.yaml += countedDaily
	run(t, s, func(r *rig) {
		r.once(op("store.AddTally"), world.Fault{Slow: 1500 * time.Millisecond})
		th := r.mention("go")
		time.Sleep(10 * time.Second)
		th.say(asker, "stop")
		r.Await("the end of the slice", func() bool { return strings.Contains(r.Output(), "slice ended") })
		equal(t, "the day's tokens", r.tokensToday(), 50000)
	})
}

func TestUsageThatComesWithTheFailureCounts(t *testing.T) {
	const failed = `{"type":"response.failed","response":{"error":{"code":"%s","message":"No"},"usage":{"input_tokens":50000}}}`
	each(t, map[string]*badStream{
		"a failed response": {api: responsesAPI, events: []event{{"response.failed", fmt.Sprintf(failed, "server_error")}}},
		"a filter's error":  {api: responsesAPI, events: []event{{"response.failed", fmt.Sprintf(failed, "content_filter")}}},
		"an error with usage": {api: chatAPI, events: []event{
			{"message", `{"error":{"code":"server_error","message":"No"},"usage":{"prompt_tokens":50000}}`},
		}},
		"usage after a bad finish": {api: chatAPI, events: []event{
			{"message", `{"choices":[{"delta":{},"finish_reason":"error"}]}`},
			{"message", `{"choices":[{"delta":{},"finish_reason":"stop"}]}`},
			chatAPI.usage,
		}},
		"usage after malformed output": {api: bedrockAPI, events: []event{
			{"messageStop", `{"stopReason":"malformed_model_output"}`}, bedrockAPI.usage,
		}},
	}, func(t *testing.T, stream *badStream) {
		s := stream.setup("", "limits: {tokens: 20000}")
		s.yaml += countedDaily
		run(t, s, func(r *rig) {
			th := r.ask("go")
			equal(t, "calls", stream.calls.Load(), 1)
			lacks(t, th.posts()[0].Text, "empty")
			th.wantCounted(50000)
		})
	})
}

// Most services report usage only at the end, and charge for what they wrote before a break all the same.
func TestOutputThatWasNotReportedIsEstimated(t *testing.T) {
	each(t, modelAPIs, func(t *testing.T, api modelAPI) {
		each(t, map[string]bool{"broken": false, "stopped": true}, func(t *testing.T, hangs bool) {
			s := (&badStream{api: api, events: []event{api.text}, hangs: hangs}).setup("", "limits: {tokens: 1000}")
			run(t, s, func(r *rig) {
				th := r.mention("go")
				time.Sleep(10 * time.Second)
				th.say(asker, "stop")
				r.Settle()
				spend := th.turn(1).Spend
				equal(t, "output", spend.Output, 1000)
				equal(t, "there is input", spend.Input > 100, true)
			})
		})
	})
}

func TestACallThatWasTurnedAwayCostsNothing(t *testing.T) {
	each(t, modelAPIs, func(t *testing.T, api modelAPI) {
		run(t, (&badStream{api: api, events: []event{api.fault}}).setup("", "limits: {tokens: 1}"), func(r *rig) {
			turn := r.ask("go").turn(1)
			equal(t, "failure", turn.Failure.Code, model.ProviderUnavailable)
			equal(t, "spend", turn.Spend, conversation.Spend{})
		})
	})
}

func TestRetriesAndFallbacksStopAtALimit(t *testing.T) {
	type limited struct{ old, new, words string }
	each(t, map[string]limited{
		"dollars":    {"[own/m], }}", "[own/m], limits: {dollars: 2}}}\nmodels: {own/m: {price: {input: 30, output: 30}}}", "$2.00"},
		"a fallback": {"[own/m], ", "[own/m, own/n, own/o], limits: {tokens: 70000}", "70000 tokens"},
		"the day":    {"agents:", "daily_limits: {person: {tokens: 70000}}\nagents:", "Your daily budget"},
	}, func(t *testing.T, c limited) {
		stream := &badStream{api: anthropicAPI, events: []event{anthropicAPI.usage}}
		s := stream.setup("", "")
		s.yaml = strings.Replace(s.yaml, c.old, c.new, 1)
		run(t, s, func(r *rig) {
			r.ask("go").wantPosts(c.words)
			equal(t, "calls", stream.calls.Load(), 2)
		})
	})
}

func TestACallThatIsCutAndMadeAgainCounts(t *testing.T) {
	stream := &badStream{api: anthropicAPI, events: []event{anthropicAPI.usage}, hangs: true}
	stream.good = func(body string) script {
		if strings.Contains(body, "tool_result") {
			return nil
		}
		return costing(model.Usage{Input: 1000}, using("slow"))
	}
	s := stream.setup("idle_timeout: 1h", "limits: {tokens: 20000}")
	s.Tools = withTools(newProbe("slow", "safe", time.Minute)).Tools
	s.yaml += countedDaily
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.wantPosts("20000 tokens")
		equal(t, "cuts", len(logged[*conversation.StepCut](th)), 1)
		th.wantCounted(51000)
	})
}

func TestAChildsFailedCallsCountForItsParent(t *testing.T) {
	each(t, map[string]bool{"broken": false, "stopped": true}, func(t *testing.T, hangs bool) {
		stream := &badStream{api: anthropicAPI, events: []event{anthropicAPI.usage}, hangs: hangs}
		stream.good = func(body string) script {
			if strings.Contains(body, "You are a sub-agent") {
				return nil
			}
			if strings.Contains(body, "tool_result") {
				return costing(model.Usage{Output: 1}, saying("Done"))
			}
			return costing(model.Usage{Output: 1}, using(spawn("a")))
		}
		run(t, stream.setup("", "limits: {tokens: 120000}"), func(r *rig) {
			th := r.mention("go")
			time.Sleep(time.Minute)
			th.say(asker, "stop")
			r.Settle()
			equal(t, "calls", stream.calls.Load(), 1)
			equal(t, "the parent's input", th.turn(1).Spend.Input, 50000)
		})
	})
}

func TestFailedSummariesCount(t *testing.T) {
	type summary struct {
		hangs, stopped bool
		models, yaml   string
		calls          int
	}
	each(t, map[string]summary{
		"broken":                  {models: "[own/m, own/n]", calls: 2},
		"stopped":                 {hangs: true, stopped: true, models: "[own/m]", calls: 1},
		"cut":                     {hangs: true, models: "[own/m]", calls: 1},
		"over the turn's limit":   {models: "[own/m, own/n], limits: {tokens: 20000}", calls: 1},
		"over the person's limit": {models: "[own/m, own/n]", yaml: "daily_limits: {person: {tokens: 20000}}\n", calls: 1},
	}, func(t *testing.T, c summary) {
		stream := &badStream{api: anthropicAPI, events: []event{anthropicAPI.usage}, hangs: c.hangs}
		stream.good = func(body string) script {
			if strings.Contains(body, "/transcript") {
				return nil
			}
			return costing(model.Usage{Output: 900}, saying(longText))
		}
		s := stream.setup("idle_timeout: 1h", "")
		s.yaml = strings.Replace(s.yaml, "[own/m]", c.models, 1) + c.yaml + "models: {own/m: {context_window: 2000}}"
		run(t, s, func(r *rig) {
			th := r.ask("go")
			th.tell(asker, longText)
			time.Sleep(time.Minute)
			if c.stopped {
				th.say(asker, "stop")
			}
			r.Settle()
			equal(t, "calls", int(stream.calls.Load()), c.calls)
			equal(t, "the turn's input", th.turn(2).Spend.Input, 50000*c.calls)
		})
	})
}

func TestFailedTriageCounts(t *testing.T) {
	type triage struct {
		hangs bool
		slice time.Duration
	}
	each(t, map[string]triage{
		"broken":   {},
		"too slow": {hangs: true},
		"cut":      {hangs: true, slice: 3 * time.Second},
	}, func(t *testing.T, c triage) {
		stream := &badStream{api: anthropicAPI, events: []event{anthropicAPI.usage}, hangs: c.hangs}
		stream.good = func(body string) script {
			if strings.Contains(body, `"model":"cheap"`) {
				return nil
			}
			return costing(model.Usage{Output: 1000}, saying("Done"))
		}
		s := stream.setup("", "")
		s.yaml += countedDaily + "slack: {triage_model: own/cheap}"
		s.Timeout = c.slice
		run(t, s, func(r *rig) {
			th := r.ask("go")
			th.say(other, "what about lunch")
			r.Settle()
			used := 50000 * int(stream.calls.Load())
			equal(t, "triage was asked", used > 0, true)
			equal(t, "the conversation's input", th.state().Spend.Input, used)
			equal(t, "the day's tokens", r.tokensToday(), used+1000)
		})
	})
}
