package toolbox_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
	"github.com/baton-agent/baton/pkg/tool"
)

type scaleArgs struct {
	Replicas int `json:"replicas"`
}

func scale(runs *int) tool.Func[scaleArgs] {
	return tool.Func[scaleArgs]{
		Name: "scale", Description: "A test.",
		NeedsApproval: func(a scaleArgs) bool { return 100/a.Replicas < 10 },
		Run: func(_ context.Context, _ tool.Call, a scaleArgs) (tool.Result, error) {
			*runs++
			return tool.JSON(a.Replicas)
		},
	}
}

func TestARefusedCallIsNotRun(t *testing.T) {
	runs := 0
	r := open(t, "", scale(&runs))
	for input, want := range map[string]string{
		`{"replicas": 3`:              "not valid JSON",
		`[3]`:                         "not a JSON object",
		``:                            `missing properties: ["replicas"]`,
		`{"replicas": "3"}`:           `want "integer"`,
		`{"replicas": 3, "force": 1}`: "force",
		`{"replicas": 0}`:             "it crashed",
		strings.Repeat("x", 1<<20+1):  "over the limit",
	} {
		refusal := r.vet("scale", input).Refusal
		contains(t, refusal, "scale was not run", want)
		equal(t, "Run", r.run("scale", input), failed(refusal))
	}
	equal(t, "needs approval", r.vet("scale", `{"replicas": 50}`).Approval != nil, true)
	contains(t, r.run("scale", `{"replicas": 50}`).Result.Text, "needs a person's approval")
	equal(t, "runs", runs, 0)
	equal(t, "verdict", r.vet("scale", `{"replicas": 3}`), conversation.Verdict{Replay: conversation.ReplayNever, Timeout: time.Minute})
	equal(t, "result", r.run("scale", `{"replicas": 3}`), answered("3"))
	equal(t, "unknown", r.vet("scael", "{}").Refusal,
		`There is no tool named "scael". The tools now are: current_time, report_progress, scale.`)
}

func TestTheConfigOverridesAGoToolsPolicy(t *testing.T) {
	guarded := returning("guarded", tool.Text("ran"), nil)
	guarded.Approval = tool.ApprovalAlways
	tools := []tool.Tool{scale(new(0)), returning("read_a", tool.Text("ran"), nil), guarded}

	r := open(t, "", tools...)
	names, _ := r.offered()
	equal(t, "offered", names, []string{"guarded", "read_a", "scale"})
	contains(t, r.run("guarded", "").Result.Text, "needs a person's approval")

	r = open(t, `tools: {"*": {approval: never}, "read_*": {replay: safe}, current_time: {approval: always}}`, tools...)
	equal(t, "guarded", r.run("guarded", "null"), answered("ran"))
	equal(t, "scale", r.run("scale", `{"replicas": 50}`), answered("50"))
	equal(t, "read_a", r.vet("read_a", ""), conversation.Verdict{Replay: conversation.ReplaySafe, Timeout: time.Minute})
	equal(t, "current_time needs approval", r.vet("current_time", "").Approval != nil, true)
}

func TestAnUnknownAgentHasNoTools(t *testing.T) {
	r := open(t, "")
	r.Session = r.box.Open("removed", "")
	contains(t, r.run("current_time", "").Result.Text, "There are no tools now.")
	_, err := r.box.Describe(t.Context(), "removed")
	contains(t, fmt.Sprint(err), `no agent named "removed"`)
}

type unchecked struct{}

func (unchecked) Define() (tool.Definition, error) { return tool.Definition{Name: "custom"}, nil }

func TestBadDefinitionsStopStartUp(t *testing.T) {
	ok := returning("twice", tool.Result{}, nil)
	badSchema := returning("odd", tool.Result{}, nil)
	badSchema.Schema = []byte(`{"type": "array"}`)
	_, err := toolbox.New(toolbox.Options{Tools: []tool.Tool{
		ok, ok, returning("current_time", tool.Result{}, nil), badSchema, (*unchecked)(nil), nil, unchecked{},
	}})
	contains(t, fmt.Sprint(err), `"twice": a Go tool has that name`, `"current_time": a built-in tool has`, `"odd": its schema is not`,
		"a tool is nil", `"custom": give it a Description`)
}

func BenchmarkNew(b *testing.B) {
	opts := toolbox.Options{Tools: []tool.Tool{scale(new(0))}}
	for b.Loop() {
		if _, err := toolbox.New(opts); err != nil {
			b.Fatal(err)
		}
	}
}
