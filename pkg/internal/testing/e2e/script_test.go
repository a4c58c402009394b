package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// call is one request to the scripted model.
type call struct {
	context.Context
	*model.Request
	name string
	// n counts the requests, from 1.
	n     int
	write func(string)
}

type script func(call) (*model.Response, error)

func say(text string) (*model.Response, error) {
	return &model.Response{Parts: []model.Part{{Text: text}}, Stop: model.Finished}, nil
}

// use calls tools, each given as its name and then perhaps a space and its arguments.
func use(calls ...string) (*model.Response, error) {
	resp := &model.Response{Stop: model.Finished}
	for i, c := range calls {
		name, input, _ := strings.Cut(c, " ")
		resp.Parts = append(resp.Parts, model.Part{Call: &model.Call{ID: fmt.Sprint("c", i), Name: name, Input: input}})
	}
	return resp, nil
}

func fail(code model.Code) (*model.Response, error) {
	return nil, &model.Error{Code: code, Err: fmt.Errorf("the provider's own words about %s", code)}
}

// rounds counts the tool rounds since the last request.
func (c call) rounds() (n int) {
	for _, m := range c.Messages {
		if m.Parts[0].Result != nil {
			n++
		}
		if strings.Contains(model.Text(m.Parts), "<request") {
			n = 0
		}
	}
	return n
}

// latest is the text of the last message.
func (c call) latest() string {
	return flat(&model.Request{Messages: c.Messages[len(c.Messages)-1:]})
}

func (c call) summarising() bool { return strings.HasPrefix(c.latest(), "<transcript>") }

// think takes time, and reports false if the call was cancelled.
func (c call) think(d time.Duration) bool { return world.Sleep(c, d) }

// using makes one round of calls for each request, and then says "Done".
func using(calls ...string) script {
	return func(c call) (*model.Response, error) {
		if c.rounds() == 0 {
			return use(calls...)
		}
		return say("Done")
	}
}

// looping makes n rounds of one call, and then says "Done". A call without arguments gets some that differ by round.
func looping(n int, name string) script {
	return func(c call) (*model.Response, error) {
		switch {
		case c.rounds() >= n:
			return say("Done")
		case strings.Contains(name, " "):
			return use(name)
		}
		return use(numbered(name, c.n))
	}
}

// numbered is a call that differs from those with other numbers, and so is no loop.
func numbered(name string, n int) string { return fmt.Sprintf(`%s {"n": %d}`, name, n) }

func saying(text string) script { return func(call) (*model.Response, error) { return say(text) } }

// flat returns a request's messages as text.
func flat(req *model.Request) string {
	var b strings.Builder
	for _, m := range req.Messages {
		for _, p := range m.Parts {
			switch {
			case p.Call != nil:
				fmt.Fprintf(&b, "[call %s %s]\n", p.Call.Name, p.Call.Input)
			case p.Result != nil:
				fmt.Fprintf(&b, "[result %s]\n", p.Result.Text)
			case p.File != nil:
				fmt.Fprintf(&b, "[file %s %s %d]\n", p.File.Name, p.File.MediaType, len(p.File.Data))
			case p.Reasoning != nil:
				fmt.Fprintf(&b, "[reasoning %s]\n", p.Reasoning.Opaque)
			default:
				b.WriteString(p.Text + "\n")
			}
		}
	}
	return b.String()
}

// probe is a tool that counts its runs.
type probe struct {
	tool.Func[map[string]any]
	runs atomic.Int32
}

// newProbe returns a tool that takes a while, and then says "<name> ran".
func newProbe(name string, replay tool.Replay, takes time.Duration) *probe {
	p := &probe{}
	p.Func = tool.Func[map[string]any]{
		Name: name, Description: "A test's tool.", Approval: tool.ApprovalNever, Replay: replay, Timeout: time.Hour,
		Schema: []byte(`{"type": "object"}`),
		Run: func(ctx context.Context, _ tool.Call, _ map[string]any) (tool.Result, error) {
			p.runs.Add(1)
			if !world.Sleep(ctx, takes) {
				return tool.Result{}, ctx.Err()
			}
			return tool.Text(name + " ran"), nil
		},
	}
	return p
}

func (p *probe) started() bool { return p.runs.Load() > 0 }

func withTools(tools ...tool.Tool) world.Options { return world.Options{Tools: tools} }
