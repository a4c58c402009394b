package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/mcp"
	"github.com/baton-agent/baton/pkg/tool"
)

// The sources of tools. An MCP tool's is "mcp:" and its server's name.
const (
	SourceBuiltIn = "built-in"
	SourceGo      = "Go"
)

// ApprovalByArguments is the approval policy of a Go tool that decides for each call.
const ApprovalByArguments = "by arguments"

type runner func(ctx context.Context, call tool.Call, args json.RawMessage) (mcp.Result, error)

// entry is a tool from any source, with the policy that is in force.
type entry struct {
	// name is the model's name for the tool, and ownName the config's.
	name, ownName string
	source        string
	description   string
	// schema is nil if the tool is unusable.
	schema *schema
	// unusable, if set, says why the tool is out whatever its policy.
	unusable string

	approval      string
	needsApproval func(json.RawMessage) bool
	replay        conversation.Replay
	timeout       time.Duration

	run, check runner
}

// under returns a copy of the entry with the config's policy laid over its own.
func (e entry) under(policies config.Policies) *entry {
	p := policies.For(e.ownName)
	e.approval, e.replay = cmp.Or(p.Approval, e.approval), cmp.Or(conversation.Replay(p.Replay), e.replay)
	return &e
}

// noApprovals is why a call that needs approval cannot run.
const noApprovals = "it needs a person's approval, which this version of Baton cannot ask for"

// withheld says why the tool is neither offered nor run, or returns "".
func (e *entry) withheld() string {
	if e.unusable == "" && e.approval == config.Always {
		return noApprovals
	}
	return e.unusable
}

func byName(a, b *entry) int { return strings.Compare(a.name, b.name) }

func find(entries []*entry, name string) *entry {
	if i := slices.IndexFunc(entries, func(e *entry) bool { return e.name == name }); i >= 0 {
		return entries[i]
	}
	return nil
}
