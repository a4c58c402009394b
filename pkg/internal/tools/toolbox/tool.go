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

type runFunc func(ctx context.Context, call tool.Call, args json.RawMessage) (mcp.Result, error)

// knownTool is a tool from any source, with the policy that is in force for it.
type knownTool struct {
	// name is the model's name for the tool, and configName is the config's.
	name, configName string
	source           string
	description      string
	// schema is nil if the tool is unusable.
	schema *schema
	// unusable, if set, says why the tool cannot be offered or run, whatever its policy.
	unusable string

	// base is the tool's own policy, and policy is what this agent's config makes of that.
	base config.Policy
	policy
	needsApproval func(json.RawMessage) bool
	timeout       time.Duration
	// background is how long a callback is waited for.
	background time.Duration

	// server is set for an MCP tool. readOnly is that server's claim, which counts only with trust_hints.
	server   *server
	readOnly bool
	// connects is set for the tool that signs a person in to its server.
	connects bool
	// native is set, in place of run and check, for a tool that works on Baton itself.
	native     *Native
	run, check runFunc
}

// forAgent returns a copy of the tool with the policy that it has under an agent.
func (t knownTool) forAgent(c *config.Config, agent *config.Agent) *knownTool {
	var has bool
	t.policy, has = t.policyFor(c, agent)
	if !has && t.server == nil {
		t.unusable = "the agent's allow and deny lists leave it out"
	}
	return &t
}

func byName(a, b *knownTool) int { return strings.Compare(a.name, b.name) }

func find(known []*knownTool, name string) *knownTool {
	if i := slices.IndexFunc(known, func(t *knownTool) bool { return t.name == name }); i >= 0 {
		return known[i]
	}
	return nil
}
