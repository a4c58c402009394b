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
	// user and link are set if the server is one person's own. link names their sign-in, and is empty without a token.
	user, link string

	start sync.Once
	// ready is closed once known or err is set.
	ready chan struct{}
	known []*knownTool
	err   error
	// unlinked means that the person has to sign in, so the server's only tool is the connect tool.
	unlinked bool
}

// await reports whether the server's tools, or its error, became known before ctx ended.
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

// outage is why a server has no tools.
type outage struct {
	server string
	err    error
}

func (o outage) disabled() bool { return errors.Is(o.err, secrets.ErrMissing) }

// note tells the model. It leaves the error out, so that the prompt stays the same from slice to slice.
func (o outage) note() string {
	why := "could not be reached just now"
	if o.disabled() {
		why = "is disabled until an operator sets its secret"
	} else if errors.Is(o.err, errImpersonal) {
		why = "works only with a person's own account, and no person made this request"
	}
	return fmt.Sprintf("The MCP server %q %s, so its tools (%s_*) are unavailable. If the request needs them, say so.",
		o.server, why, o.server)
}

// discover lists a server's tools. It outlives the caller that started it, since others may be waiting too.
func (s *Session) discover(caller context.Context, srv *server) {
	limit := srv.config.ConnectTimeout
	if deadline, ok := caller.Deadline(); ok { // Otherwise a hung server would use up every short slice.
		limit = min(limit, time.Until(deadline)/2)
	}
	tools, err := withRenewal(s.life, s, srv, func() ([]mcp.Tool, error) {
		end := time.Now().Add(limit)
		ctx, cancel := context.WithDeadline(s.life, end)
		defer cancel()
		tools, err := guard(ctx, func() ([]mcp.Tool, error) { return srv.client.Tools(ctx) })
		if err != nil && !time.Now().Before(end) { // Not ctx.Err, since the client's own timer may fire first.
			err = fmt.Errorf("no list of tools within %s; if the server is only slow, raise its connect_timeout",
				limit.Round(time.Millisecond))
		}
		return tools, err
	})
	s.finishDiscovery(srv, tools, err)
}

// finishDiscovery records a server's tools or its error, and wakes those who wait for them.
func (s *Session) finishDiscovery(srv *server, tools []mcp.Tool, err error) {
	defer close(srv.ready)
	if errors.Is(err, signin.ErrUnlinked) {
		srv.unlinked = true
		srv.known = []*knownTool{s.connector(srv)}
		return
	}
	srv.err = err
	sessionOpen := s.life.Err() == nil
	if err != nil && sessionOpen && !errors.Is(err, errImpersonal) {
		msg := "MCP server is unavailable"
		if (outage{err: err}).disabled() {
			msg = "MCP server is disabled: a secret is not set"
		}
		s.log.Error(msg, "agent", s.agentName, "server", srv.name, "error", s.errorText(err))
		s.opts.Metrics.Count(metrics.MCPUnavailable, 1)
	}
	for _, listed := range tools {
		srv.known = append(srv.known, s.remote(srv, listed))
	}
	slices.SortStableFunc(srv.known, byName)
	if err == nil {
		s.logUnmatched(srv)
	}
}

// remote makes a tool of what a server lists. Until the config says otherwise, it needs approval and is never replayed.
func (s *Session) remote(srv *server, listed mcp.Tool) *knownTool {
	t := knownTool{
		name: s.nameFor(srv.name, listed.Name), configName: listed.Name, source: "mcp:" + srv.name,
		description: clip.End(s.clean(listed.Description), maxDescriptionBytes),
		base:        config.Policy{Approval: config.Always, Replay: config.Never},
		timeout:     srv.config.Timeout, server: srv, readOnly: listed.ReadOnly,
	}
	if srv.config.Personal() && listed.Name == connectTool { // The dot makes nameFor add a hash, so the names differ.
		t.name = s.nameFor(srv.name, listed.Name+".")
	}
	background := srv.config.Tools.For(listed.Name).Background
	if background != nil {
		t.background = background.Timeout
		listed.Schema = withoutArgument(listed.Schema, background.CallbackArg)
	}
	t.run = func(ctx context.Context, call tool.Call, args json.RawMessage) (mcp.Result, error) {
		if background != nil {
			args = withArgument(args, background.CallbackArg, call.CallbackURL)
		}
		result, err := withRenewal(ctx, s, srv, func() (mcp.Result, error) {
			return srv.client.Call(ctx, listed.Name, args)
		})
		result.Started = background != nil
		return result, err
	}
	if strings.TrimSpace(t.description) == "" { // Bedrock refuses an empty one.
		t.description = "A tool of the MCP server " + srv.name + "."
	}
	if !srv.config.Allows(listed.Name) {
		t.unusable = "the server's allow and deny lists leave it out"
		return t.forAgent(s.opts.Config, s.agent)
	}
	var err error
	t.schema, err = compile(json.RawMessage(s.clean(string(listed.Schema))))
	if err != nil {
		t.unusable = "its schema " + s.errorText(err)
		s.log.Warn("MCP tool is unusable", "server", srv.name, "tool", t.name, "error", t.unusable)
	}
	return t.forAgent(s.opts.Config, s.agent)
}

// nameFor returns the model's name for a server's tool: <server>_<tool>, with a hash added if that had to be altered or
// could be another tool's. It does not depend on what any server lists, so a logged call never comes to mean another
// tool.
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
