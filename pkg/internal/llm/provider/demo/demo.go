// Package demo is a scripted model that needs no key and no network. It decides from the request alone, so a
// worker that takes over in mid-turn gets the same answers.
package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/text/tokens"
	"github.com/baton-agent/baton/pkg/model"
)

// maxQuote bounds, in characters, how much of a request or a result the answer repeats.
const maxQuote = 500

type scripted struct{}

// New returns the demo model.
func New() model.Model { return scripted{} }

func (scripted) Generate(ctx context.Context, req *model.Request, onText func(string)) (*model.Response, error) {
	t := readTurn(req.Messages)
	script := parse(t.request)
	if err := pause(ctx, script.delay); err != nil {
		return nil, &model.Error{Code: model.Cancelled, Err: err}
	}
	if next, ok := nextCall(script, t, req.Tools); ok {
		next.ID = fmt.Sprintf("demo_%d", len(req.Messages))
		return respond(req, model.Part{Call: &next}), nil
	}
	text := answer(script, t, req.Tools)
	for word := range strings.SplitAfterSeq(text, " ") {
		onText(word)
	}
	return respond(req, model.Part{Text: text}), nil
}

func pause(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func nextCall(s script, t turn, tools []model.Tool) (model.Call, bool) {
	calls := s.calls
	if len(calls) == 0 {
		calls = []model.Call{
			{Name: "report_progress", Input: `{"text":"Looking at the clock"}`},
			{Name: "current_time", Input: "{}"},
		}
	}
	calls = slices.DeleteFunc(slices.Clone(calls), func(c model.Call) bool {
		return !offered(tools, c.Name) && !t.called(c.Name)
	})
	if len(t.steps) >= len(calls) {
		return model.Call{}, false
	}
	return calls[len(t.steps)], true
}

// called reports whether the turn has called a tool. A server's connect tool is no longer offered after that.
func (t turn) called(name string) bool {
	return slices.ContainsFunc(t.steps, func(s step) bool { return s.tool == name })
}

func offered(tools []model.Tool, name string) bool {
	return slices.ContainsFunc(tools, func(t model.Tool) bool { return t.Name == name })
}

func answer(s script, t turn, tools []model.Tool) string {
	lines := []string{"I am Baton's scripted demo model, not a real one. You said: “" + quote(t.request) + "”"}
	for _, st := range t.steps {
		switch {
		case st.result.IsError:
			lines = append(lines, fmt.Sprintf("`%s` failed: %s", st.tool, quote(st.result.Text)))
		case len(s.calls) > 0:
			lines = append(lines, fmt.Sprintf("`%s` returned: %s", st.tool, quote(st.result.Text)))
		case st.tool == "current_time":
			lines = append(lines, "The time, from `current_time`: "+quote(st.result.Text))
		}
	}
	for _, c := range s.calls {
		if !offered(tools, c.Name) && !t.called(c.Name) {
			lines = append(lines, fmt.Sprintf("I was not offered a tool named `%s`.", c.Name))
		}
	}
	noun := "questions"
	if t.earlier == 1 {
		noun = "question"
	}
	lines = append(lines, fmt.Sprintf("I can see %d earlier %s in this conversation.", t.earlier, noun))
	return strings.Join(lines, "\n\n")
}

func quote(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > maxQuote {
		return string(runes[:maxQuote]) + "…"
	}
	return string(runes)
}

func respond(req *model.Request, part model.Part) *model.Response {
	return &model.Response{
		Parts: []model.Part{part},
		Stop:  model.Finished,
		Usage: model.Usage{Input: countTokens(req), Output: countTokens(part)},
	}
}

// countTokens estimates what a real model would count.
func countTokens(v any) int {
	data, _ := json.Marshal(v) // Only a broken tool schema fails, and this is an estimate.
	return len(data)/tokens.BytesPerToken + 1
}
