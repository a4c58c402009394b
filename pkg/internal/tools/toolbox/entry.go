package toolbox

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/tools/mcp"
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

	// base is the tool's own policy, and standing what this agent's config makes of it.
	base config.Policy
	standing
	needsApproval func(json.RawMessage) bool
	timeout       time.Duration
	// background is how long a callback is waited for.
	background time.Duration

	// server is set for an MCP tool, and readOnly is that server's own word.
	server   *server
	readOnly bool
	// connects is set for the tool that signs a person in to its server.
	connects bool
	// native is set in place of run and check for one of Baton's own.
	native     *Native
	run, check runner
}

// with returns a copy of the entry with its standing under an agent.
func (e entry) with(c *config.Config, agent *config.Agent) *entry {
	var has bool
	e.standing, has = e.under(c, agent)
	if !has && e.server == nil {
		e.unusable = "the agent's allow and deny lists leave it out"
	}
	return &e
}

func byName(a, b *entry) int { return strings.Compare(a.name, b.name) }

func find(entries []*entry, name string) *entry {
	if i := slices.IndexFunc(entries, func(e *entry) bool { return e.name == name }); i >= 0 {
		return entries[i]
	}
	return nil
}
