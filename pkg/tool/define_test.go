package tool_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/tool"
)

func TestSchemaIsInferred(t *testing.T) {
	def, err := restart.Define()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"required":["service"]`, `"additionalProperties":false`, `"description":"The service's name`} {
		if !strings.Contains(string(def.Schema), want) {
			t.Errorf("schema %s lacks %s", def.Schema, want)
		}
	}
}

func TestBadDefinitions(t *testing.T) {
	type f = tool.Func[restartArgs]
	for want, spoil := range map[string]func(*f){
		"Name of 1 to 64":      func(f *f) { f.Name = "re start" },
		"a Description":        func(f *f) { f.Description = " " },
		"a Run function":       func(f *f) { f.Run = nil },
		"set Approval to":      func(f *f) { f.NeedsApproval = nil },
		"not both":             func(f *f) { f.Approval = tool.ApprovalNever },
		"set Replay to":        func(f *f) { f.Replay = "often" },
		"remove Check":         func(f *f) { f.Replay = tool.ReplaySafe },
		"Timeout is negative":  func(f *f) { f.Timeout = -1 },
		"write it with a unit": func(f *f) { f.Timeout = 30 },
	} {
		bad := restart
		spoil(&bad)
		if _, err := bad.Define(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), bad.Name) {
			t.Errorf("got %v, want the tool's name and %q", err, want)
		}
	}
	for want, bad := range map[string]tool.Tool{
		"make them a struct": tool.Func[string]{},
		"infer its schema":   tool.Func[struct{ C chan int }]{},
	} {
		if _, err := bad.Define(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestArgumentsThatDoNotDecodeNeverReachTheFunction(t *testing.T) {
	def, err := restart.Define()
	if err != nil {
		t.Fatal(err)
	}
	call := tool.Call{IdempotencyKey: t.Name()}
	if _, err := def.Run(context.Background(), call, []byte(`{"service": 1}`)); err == nil {
		t.Error("no error")
	}
	if _, ran := restarts.Load(call.IdempotencyKey); ran {
		t.Error("the function ran")
	}
}

func TestJSON(t *testing.T) {
	if r, err := tool.JSON(map[string]int{"n": 1}); err != nil || r.Text != `{"n":1}` {
		t.Errorf("got %q, %v", r.Text, err)
	}
	if _, err := tool.JSON(func() {}); !errors.Is(err, tool.ErrUnknownOutcome) {
		t.Errorf("a result that cannot be written gave %v, which reads as a failed call", err)
	}
}

func TestTheManualShowsTheExample(t *testing.T) {
	page, err := os.ReadFile("../../specs/tools.md")
	source, err2 := os.ReadFile("example_test.go")
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	_, code, _ := strings.Cut(string(page), "```go\n")
	code, _, _ = strings.Cut(code, "```")
	if !strings.Contains(code, "tool.Func[") || !strings.Contains(string(source), code) {
		t.Errorf("specs/tools.md has Go code that example_test.go does not:\n%s", code)
	}
}
