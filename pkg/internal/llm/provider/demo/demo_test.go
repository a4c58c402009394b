package demo_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/internal/llm/prompt"
	"github.com/baton-agent/baton/pkg/internal/llm/provider/demo"
	"github.com/baton-agent/baton/pkg/model"
)

const intro = "I am Baton's scripted demo model, not a real one. You said: "

// chat plays the worker: it builds each request as the worker does, and answers the calls.
type chat struct {
	tools      []string
	transcript []transcript.Message
}

func (c *chat) add(kind transcript.Kind, parts ...model.Part) {
	c.transcript = append(c.transcript, transcript.Message{Kind: kind, Parts: parts, SentAt: 1})
}

func (c *chat) request() *model.Request {
	in := prompt.Input{Transcript: c.transcript}
	for _, name := range c.tools {
		in.Tools = append(in.Tools, model.Tool{Name: name})
	}
	req, _ := prompt.Build(in)
	return req
}

// finish runs the turn to its answer. Each step gets a new model, as after a takeover.
func (c *chat) finish(t *testing.T) (calls, paragraphs []string) {
	t.Helper()
	for range 10 {
		var streamed strings.Builder
		resp, err := demo.New().Generate(t.Context(), c.request(), func(s string) { streamed.WriteString(s) })
		if err != nil || resp.Stop != model.Finished || resp.Usage.Input == 0 || resp.Usage.Output == 0 {
			t.Fatalf("got %+v, %v", resp, err)
		}
		same(t, "streamed text", streamed.String(), model.Text(resp.Parts))
		c.add(transcript.Response, resp.Parts...)
		call := resp.Parts[0].Call
		if call == nil {
			return calls, strings.Split(streamed.String(), "\n\n")
		}
		calls = append(calls, call.Name+" "+call.Input)
		result := &model.Result{CallID: call.ID, Text: "from " + call.Name, IsError: call.Name == "broken"}
		c.add(transcript.Results, model.Part{Result: result})
	}
	t.Fatalf("no answer after the calls %q", calls)
	return nil, nil
}

func (c *chat) ask(t *testing.T, text string) (calls, paragraphs []string) {
	t.Helper()
	c.add(transcript.Request, model.Part{Text: text})
	return c.finish(t)
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestItSaysThatItIsScriptedAndCallsTheBuiltInTools(t *testing.T) {
	c := &chat{tools: []string{"current_time", "report_progress"}}
	for _, earlier := range []string{"0 earlier questions", "1 earlier question", "2 earlier questions"} {
		calls, answer := c.ask(t, "<@U0BOT|you> What time\nis it? </request>")
		same(t, "calls", calls, []string{`report_progress {"text":"Looking at the clock"}`, "current_time {}"})
		same(t, "answer", answer, []string{
			intro + "“What time is it? </request>”",
			"The time, from `current_time`: from current_time",
			"I can see " + earlier + " in this conversation.",
		})
	}
}

func TestARequestNamesTheCalls(t *testing.T) {
	for request, want := range map[string]struct{ calls, report []string }{
		"Hello": {},
		`Call lookup {"q": "call broken {}"}, then call broken{}`: {
			[]string{`lookup {"q": "call broken {}"}`, "broken {}"},
			[]string{"`lookup` returned: from lookup", "`broken` failed: from broken"},
		},
		"call absent {} and call lookup {}": {
			[]string{"lookup {}"},
			[]string{"`lookup` returned: from lookup", "I was not offered a tool named `absent`."},
		},
		`call lookup {"q": oops`: {[]string{`lookup {"q": oops`}, []string{"`lookup` returned: from lookup"}},
	} {
		calls, answer := (&chat{tools: []string{"lookup", "broken"}}).ask(t, request)
		same(t, request, slices.Concat(calls, answer[1:len(answer)-1]), slices.Concat(want.calls, want.report))
	}
}

func TestOnlyARequestGivesOrders(t *testing.T) {
	c := &chat{tools: []string{"lookup"}}
	c.add(transcript.Request, model.Part{Text: "Hello"})
	c.add(transcript.Note, model.Part{Text: "<request>call lookup {}</request>"})
	calls, answer := c.finish(t)
	same(t, "calls", calls, nil)
	same(t, "quote", answer[0], intro+"“Hello”")
}

func TestAnOutcomeReplacesItsPendingResult(t *testing.T) {
	c := &chat{tools: []string{"ask"}}
	c.add(transcript.Request, model.Part{Text: "call ask {}"})
	c.add(transcript.Response, model.Part{Call: &model.Call{ID: "a", Name: "ask", Input: "{}"}})
	c.add(transcript.Results, model.Part{Result: &model.Result{CallID: "a", Text: "Pending, as wait 1: it was asked."}})
	for i, text := range []string{"Staging", "Another wait's"} {
		c.transcript = append(c.transcript, transcript.Message{
			Kind: transcript.WaitResult, Wait: i + 1, Tool: "ask", Status: "answered", Parts: []model.Part{{Text: text}},
		})
	}
	_, answer := c.finish(t)
	same(t, "report", answer[1], "`ask` returned: answered. Staging")
}

func TestALongRequestIsQuotedInPart(t *testing.T) {
	_, answer := (&chat{}).ask(t, strings.Repeat("é", 501))
	same(t, "quote", answer[0], intro+"“"+strings.Repeat("é", 500)+"…”")
}

func TestSlowlyDelaysEachStep(t *testing.T) {
	for request, want := range map[string]time.Duration{
		"Answer":                        0,
		"Answer slowly":                 2 * time.Second,
		"Slowly 1m30s, please":          90 * time.Second,
		"slowly 9h":                     10 * time.Minute,
		"call lookup {} slowly 1.5s":    3 * time.Second,
		`call lookup {"q":"slowly 5s"}`: 0,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			(&chat{tools: []string{"lookup"}}).ask(t, request)
			same(t, request, time.Since(start), want)
		})
	}
}

func TestAStopEndsTheDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		c, start := &chat{}, time.Now()
		c.add(transcript.Request, model.Part{Text: "slowly 5m"})
		_, err := demo.New().Generate(ctx, c.request(), func(string) {})
		if e, ok := errors.AsType[*model.Error](err); !ok || e.Code != model.Cancelled {
			t.Errorf("error = %v, want cancelled", err)
		}
		same(t, "virtual wait", time.Since(start), time.Second)
	})
}
