package toolbox

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/text/tokens"
)

// Description is an agent's tools, for an operator.
type Description struct {
	// Tools has every tool that exists, in the order in which they are offered.
	Tools   []ToolInfo
	Servers []ServerInfo
	// Unmatched has the servers' policies and globs that name no real tool. It omits servers that are unavailable.
	Unmatched []Unmatched
}

// ToolInfo is a tool and the policy that is in force for it.
type ToolInfo struct {
	// Name is what the model calls the tool, and ConfigName what the config does.
	Name, ConfigName string
	// Source is [SourceBuiltIn], [SourceGo] or "mcp:<server>".
	Source string
	// Approval is "always", "never" or [ApprovalByArguments].
	Approval string
	Replay   conversation.Replay
	Timeout  time.Duration
	Offered  bool
	// WhyNot is set for a tool that is not offered.
	WhyNot string
	// Tokens estimates what the tool adds to every request. It is zero for one that is denied or unusable.
	Tokens int
	// Approvers has one list for each policy that names any. Whoever approves must be in all of them.
	Approvers [][]config.Approver
	NotSelf   bool
	// Limits says who may use the tool, and where. All of them hold.
	Limits []config.Only
}

// ServerInfo is how an MCP server is doing.
type ServerInfo struct {
	Name string
	// Problem is empty for a server that listed its tools. It has no secrets.
	Problem string
	// Disabled means that the problem is a secret that is not set.
	Disabled bool
	// Personal is set if each person signs in, at Issuer. Its tools cannot be listed without one of them.
	Personal bool
	Issuer   string
}

// Describe asks an agent's servers for their tools, and calls none.
func (b *Toolbox) Describe(ctx context.Context, agent string) (Description, error) {
	var d Description
	s := b.Open(agent, "")
	defer s.Close()
	if s.agent == nil {
		return d, fmt.Errorf("the config has no agent named %q; it has %q",
			agent, slices.Sorted(maps.Keys(b.opts.Config.Agents)))
	}
	shared := slices.DeleteFunc(slices.Clone(s.servers), func(srv *server) bool { return srv.config.Personal() })
	known, outages := s.listTools(ctx, shared)
	for _, srv := range s.servers {
		if srv.config.Personal() {
			t, info := s.describePersonal(ctx, srv)
			known = append(known, t)
			d.Servers = append(d.Servers, info)
		}
	}
	for _, t := range known {
		info := ToolInfo{
			Name: t.name, ConfigName: t.configName, Source: t.source, Approval: t.Approval,
			Replay: conversation.Replay(t.Replay), Timeout: t.timeout,
			Offered: t.unusable == "", WhyNot: t.unusable, Approvers: t.approvers, NotSelf: t.NotSelf, Limits: t.limits,
		}
		if t.unusable == "" {
			size := len(t.name) + len(t.description) + len(t.schema.offered)
			info.Tokens = (size + tokens.BytesPerToken - 1) / tokens.BytesPerToken
		}
		d.Tools = append(d.Tools, info)
	}
	for _, srv := range shared {
		info := ServerInfo{Name: srv.name}
		if i := slices.IndexFunc(outages, func(o outage) bool { return o.server == srv.name }); i >= 0 {
			info.Problem = s.errorText(outages[i].err)
			info.Disabled = outages[i].disabled()
		} else {
			d.Unmatched = append(d.Unmatched, s.unmatched(srv)...)
		}
		d.Servers = append(d.Servers, info)
	}
	return d, nil
}
