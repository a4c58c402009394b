package toolbox_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

const token = "s3cret-token"

var actor = conversation.Actor{Person: conversation.Person{ID: "U1"}}

// output collects logs and metrics.
type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *output) count(text string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Count(o.buf.String(), text)
}

type rig struct {
	*toolbox.Session
	t   *testing.T
	box *toolbox.Toolbox
	out *output
}

// open starts a session for an agent whose keys are given as a YAML flow mapping.
func open(t *testing.T, agent string, tools ...tool.Tool) *rig {
	return openWith(t, agent, toolbox.Options{Tools: tools})
}

func openWith(t *testing.T, agent string, opts toolbox.Options) *rig {
	t.Helper()
	r := &rig{t: t, out: new(output)}
	var err error
	opts.Config, err = config.Parse("agent.yaml", []byte("agents: {default: {"+agent+"}}"))
	if err != nil {
		t.Fatal(err)
	}
	opts.Secrets = secrets.Fixed(map[string]string{"TOKEN": token})
	opts.Metrics, opts.Log = metrics.New(r.out, "test"), slog.New(slog.NewJSONHandler(r.out, nil))
	r.box, err = toolbox.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	r.nextSlice()
	t.Cleanup(func() { equal(t, "secrets in the log", r.out.count(token), 0) })
	return r
}

func (r *rig) nextSlice() {
	r.Session = r.box.Open(config.DefaultAgent, "slack:C1:1.0")
	r.t.Cleanup(r.Close)
}

// offered returns the names of the tools that are not built in.
func (r *rig) offered() (names, notes []string) {
	tools, notes := r.Offer(r.t.Context(), actor)
	for _, t := range tools {
		if t.Name != "current_time" && t.Name != "report_progress" {
			names = append(names, t.Name)
		}
	}
	return names, notes
}

func (r *rig) vet(name, input string) conversation.Verdict {
	return r.Vet(r.t.Context(), actor, model.Call{ID: "c", Name: name, Input: input})
}

func runOf(name, input string) conversation.RunTool {
	return conversation.RunTool{
		Start: 7, Actor: actor, IdempotencyKey: "key-1", Call: conversation.Call{Call: model.Call{Name: name, Input: input}},
	}
}

func (r *rig) run(name, input string) conversation.ToolReturned {
	return r.Run(r.t.Context(), runOf(name, input))
}

func lost(why string) conversation.ToolReturned {
	return conversation.ToolReturned{Start: 7, NoResult: why}
}

func answered(text string) conversation.ToolReturned {
	return conversation.ToolReturned{Start: 7, Result: conversation.Result{Text: text}}
}

func failed(text string) conversation.ToolReturned {
	return conversation.ToolReturned{Start: 7, Result: conversation.Result{Text: text, IsError: true}}
}

type none = struct{}

// doing is a Go tool without arguments.
func doing(name string, f func(context.Context, tool.Call) (tool.Result, error)) tool.Func[none] {
	return tool.Func[none]{
		Name: name, Description: "A test.", Approval: tool.ApprovalNever,
		Run: func(ctx context.Context, call tool.Call, _ none) (tool.Result, error) { return f(ctx, call) },
	}
}

func returning(name string, r tool.Result, err error) tool.Func[none] {
	return doing(name, func(context.Context, tool.Call) (tool.Result, error) { return r, err })
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%.500q lacks %q", got, want)
		}
	}
}
