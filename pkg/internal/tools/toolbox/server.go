package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/internal/tools/mcp"
	"github.com/baton-agent/baton/pkg/internal/tools/signin"
	"github.com/baton-agent/baton/pkg/tool"
)

const (
	maxNameBytes        = 64
	maxDescriptionBytes = 8000
)

// server is an MCP server, as one session knows it.
type server struct {
	name   string
	config *config.Server
	client *mcp.Client
	// user and link are set in one person's view of a server that people sign in to. link is empty if their token could not be had.
	user, link string

	start sync.Once
	// ready is closed once entries or err is set.
	ready   chan struct{}
	entries []*entry
	err     error
	// unlinked means that the person has to sign in, so the only entry is the connect tool.
	unlinked bool
}

// await reports whether the server's tools, or its trouble, became known before ctx ended.
func (srv *server) await(ctx context.Context) bool {
	select {
	case <-srv.ready:
	case <-ctx.Done():
	}
	select {
	case <-srv.ready:
		return true
	default:
		return false
	}
}

// trouble is why a server has no tools.
type trouble struct {
	server string
	err    error
}

func (t trouble) disabled() bool { return errors.Is(t.err, secrets.ErrMissing) }

// note is for the model. It leaves the error out, so that it stays the same from slice to slice.
func (t trouble) note() string {
	why := "could not be reached just now"
	if t.disabled() {
		why = "is disabled until an operator sets its secret"
	} else if errors.Is(t.err, errImpersonal) {
		why = "works only with a person's own account, and no person made this request"
	}
	return fmt.Sprintf("The MCP server %q %s, so its tools (%s_*) are unavailable. If the request needs them, say so.",
		t.server, why, t.server)
}

// discover lists a server's tools. It outlives the caller that started it, since others may be waiting too.
func (s *Session) discover(caller context.Context, srv *server) {
	limit := srv.config.ConnectTimeout
	if deadline, ok := caller.Deadline(); ok { // Or a hung server would use up every short slice.
		limit = min(limit, time.Until(deadline)/2)
	}
	tools, err := authorized(s.life, s, srv, func() ([]mcp.Tool, error) {
		end := time.Now().Add(limit)
		ctx, cancel := context.WithDeadline(s.life, end)
		defer cancel()
		tools, err := guard(ctx, func() ([]mcp.Tool, error) { return srv.client.Tools(ctx) })
		if err != nil && !time.Now().Before(end) { // Not ctx.Err, since the client's own timer may fire first.
			err = fmt.Errorf("no list of tools within %s; if the server is only slow, raise its connect_timeout", limit.Round(time.Millisecond))
		}
		return tools, err
	})
	s.discovered(srv, tools, err)
}

func (s *Session) discovered(srv *server, tools []mcp.Tool, err error) {
	defer close(srv.ready)
	if srv.unlinked = errors.Is(err, signin.ErrUnlinked); srv.unlinked {
		srv.entries = []*entry{s.connector(srv)}
		return
	}
	if srv.err = err; err != nil && s.life.Err() == nil && !errors.Is(err, errImpersonal) {
		msg := "MCP server is unavailable"
		if (trouble{err: err}).disabled() {
			msg = "MCP server is disabled: a secret is not set"
		}
		s.log.Error(msg, "agent", s.agentName, "server", srv.name, "error", s.errorText(err))
		s.opts.Metrics.Count(metrics.MCPUnavailable, 1)
	}
	for _, t := range tools {
		srv.entries = append(srv.entries, s.remote(srv, t))
	}
	slices.SortStableFunc(srv.entries, byName)
	if err == nil {
		s.logUnmatched(srv)
	}
}

func (s *Session) remote(srv *server, t mcp.Tool) *entry {
	e := entry{
		name: s.nameFor(srv.name, t.Name), ownName: t.Name, source: "mcp:" + srv.name,
		description: clip.End(s.clean(t.Description), maxDescriptionBytes),
		base:        config.Policy{Approval: config.Always, Replay: config.Never}, timeout: srv.config.Timeout, server: srv, readOnly: t.ReadOnly,
	}
	if srv.config.Personal() && t.Name == connectTool { // That name is the connect tool's.
		e.name = s.nameFor(srv.name, t.Name+".")
	}
	background := srv.config.Tools.For(t.Name).Background
	if background != nil {
		e.background, t.Schema = background.Timeout, without(t.Schema, background.CallbackArg)
	}
	e.run = func(ctx context.Context, call tool.Call, args json.RawMessage) (mcp.Result, error) {
		if background != nil {
			args = with(args, background.CallbackArg, call.CallbackURL)
		}
		result, err := authorized(ctx, s, srv, func() (mcp.Result, error) { return srv.client.Call(ctx, t.Name, args) })
		result.Started = background != nil
		return result, err
	}
	if strings.TrimSpace(e.description) == "" { // Bedrock refuses an empty one.
		e.description = "A tool of the MCP server " + srv.name + "."
	}
	var err error
	if !srv.config.Allows(t.Name) {
		e.unusable = "the server's allow and deny lists leave it out"
	} else if e.schema, err = compile(json.RawMessage(s.clean(string(t.Schema)))); err != nil {
		e.unusable = "its schema " + s.errorText(err)
		s.log.Warn("MCP tool is unusable", "server", srv.name, "tool", e.name, "error", e.unusable)
	}
	return e.with(s.opts.Config, s.agent)
}

// nameFor returns the model's name for a server's tool: <server>_<tool>, with a hash added if that had to be altered or
// could be another tool's. It does not depend on what any server lists, so a logged call never comes to mean another tool.
func (s *Session) nameFor(serverName, toolName string) string {
	name := serverName + "_" + toolName
	fitted := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	claimed := find(s.local, name) != nil || slices.ContainsFunc(s.servers, func(other *server) bool {
		return len(other.name) > len(serverName) && mayOwn(other.name, name)
	})
	if fitted == name && len(name) <= maxNameBytes && !claimed {
		return name
	}
	suffix := "_" + ident.Digest(serverName, toolName)[:8]
	return fitted[:min(len(fitted), maxNameBytes-len(suffix))] + suffix
}

func mayOwn(server, tool string) bool { return strings.HasPrefix(tool, server+"_") }
