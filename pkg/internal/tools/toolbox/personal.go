package toolbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/tools/mcp"
	"github.com/baton-agent/baton/pkg/internal/tools/signin"
)

const (
	// connectTool follows a server's name in that of the tool that signs a person in.
	connectTool = "connect"
	// maxRejections bounds the tries at one request, when other workers keep replacing the token.
	maxRejections = 3
)

var errImpersonal = errors.New("it acts only for a person")

// views replaces each personal server with the actor's own view of it.
func (s *Session) views(ctx context.Context, actor conversation.Actor, servers []*server) []*server {
	views := slices.Clone(servers)
	var asking sync.WaitGroup
	for i, srv := range servers {
		if srv.config.Personal() {
			asking.Go(func() { views[i] = s.view(ctx, actor, srv) })
		}
	}
	asking.Wait()
	return views
}

// view looks the account up each time, since a person may sign in or unlink in the middle of a slice. A connection is
// kept for one sign-in of one person, so no two ever share a token, a session or a list of tools.
func (s *Session) view(ctx context.Context, actor conversation.Actor, srv *server) *server {
	view := &server{
		name: srv.name, config: srv.config, user: actor.ID, ready: make(chan struct{}),
		client: mcp.New(srv.config, s.opts.Secrets, s.opts.HTTPClient, s.gate),
	}
	without := func(err error) *server {
		view.start.Do(func() { s.discovered(view, nil, err) })
		return view
	}
	if actor.Impersonal || actor.ID == "" || s.opts.Accounts == nil {
		return without(errImpersonal)
	}
	if failed := s.kept(view, false); failed != nil {
		return failed
	}
	grant, err := s.opts.Accounts.Token(ctx, actor.ID, srv.config, "")
	switch {
	case errors.Is(err, signin.ErrUnlinked) || err != nil && ctx.Err() != nil:
		return without(err)
	case err != nil: // An issuer that hangs holds a slice up once, and not at every step.
		return s.kept(without(err), true)
	}
	view.link = grant.Link
	view = s.kept(view, true)
	view.client.SetBearer(grant.Token)
	return view
}

// kept returns the session's view for the same server, person and sign-in. If it has none, it adds this one or returns nil.
func (s *Session) kept(view *server, add bool) *server {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.personal, func(o *server) bool { return o.name == view.name && o.user == view.user && o.link == view.link }); i >= 0 {
		return s.personal[i]
	} else if !add {
		return nil
	}
	s.personal = append(s.personal, view)
	return view
}

// authorized makes a request, and makes it again with a new token if the server turned the person's away.
func authorized[T any](ctx context.Context, s *Session, srv *server, request func() (T, error)) (T, error) {
	for try := 1; ; try++ {
		value, err := request()
		rejected, ok := errors.AsType[*mcp.Unauthorized](err)
		if !ok || try == maxRejections {
			return value, err
		}
		var grant signin.Grant
		if err = nil; try > 1 {
			err = s.opts.Accounts.GiveUp(ctx, srv.user, srv.config, rejected.Token)
		}
		if err == nil {
			grant, err = s.opts.Accounts.Token(ctx, srv.user, srv.config, rejected.Token)
		}
		if err != nil {
			return value, &mcp.Error{Reason: "the person's token could not be renewed", Err: err}
		}
		srv.client.SetBearer(grant.Token)
	}
}

// connector returns the tool that signs a person in to a server.
func (s *Session) connector(srv *server) *entry {
	none, _ := compileOnce([]byte(`{"type": "object", "properties": {}}`)) // It is a valid schema.
	return entry{
		name: s.nameFor(srv.name, connectTool), ownName: connectTool, source: "mcp:" + srv.name, server: srv, connects: true, schema: none,
		base: config.Policy{Approval: config.Never, Replay: config.Safe}, timeout: defaultTimeout,
		description: fmt.Sprintf("Connects the requester's own %[1]s account, by sending them a private link to sign in. "+
			"The tools of %[1]s are offered only after that. Call it when the request needs them.", srv.name),
	}.with(s.opts.Config, s.agent)
}

// standIn returns the connect tool for a call that it answers: one to itself, or to any tool of a server that the person
// has to sign in to first. That may be a call that was planned or approved while their token still worked.
func (s *Session) standIn(views []*server, name string) *entry {
	for _, srv := range views {
		if !srv.config.Personal() {
			continue
		}
		if e := s.connector(srv); srv.unlinked || e.name == name {
			return e
		}
	}
	return nil
}

// outgrew reports whether a call was logged as the connect tool's, and would now be a real one of another class. A crash
// would then be taken for harmless.
func (e *entry) outgrew(c conversation.Call) bool {
	return e.server != nil && e.server.config.Personal() && !e.connects && c.Replay != "" &&
		(string(c.Replay) != e.Replay || c.BackgroundMs != e.background.Milliseconds())
}

// connect runs the connect tool, under the name that the model called.
func (s *Session) connect(ctx context.Context, e *entry, called string) conversation.ToolReturned {
	if !e.server.unlinked {
		return conversation.ToolReturned{Result: conversation.Result{Text: "The account is connected already, and its tools are offered."}}
	}
	out := s.signIn(ctx, e.server)
	if out.Wait != nil && called == e.name {
		out.Result.Text = "The server's tools will be offered once they have."
	}
	return out
}

// signIn parks the turn until the person has signed in, if they can.
func (s *Session) signIn(ctx context.Context, srv *server) conversation.ToolReturned {
	if err := s.opts.Accounts.Prepare(ctx, srv.user, srv.name, srv.config); err != nil {
		if ctx.Err() == nil {
			s.log.Error("MCP server cannot be signed in to", "agent", s.agentName, "server", srv.name, "error", s.errorText(err))
			s.opts.Metrics.Count(metrics.MCPUnavailable, 1)
		}
		return refused(fmt.Sprintf("Not run. The person has to sign in to %s, and that could not be started: %s.", srv.name, s.errorText(err)))
	}
	return conversation.ToolReturned{Wait: &wait.Wait{Detail: &wait.SignIn{Server: srv.name}, Timeout: srv.config.OAuth.Expires}}
}

// describePersonal checks that people could sign in. The tools differ from person to person, so none is listed.
func (s *Session) describePersonal(ctx context.Context, srv *server) (*entry, ServerInfo) {
	info := ServerInfo{Name: srv.name, Personal: true}
	if s.opts.Accounts != nil {
		var err error
		if info.Issuer, err = s.opts.Accounts.Check(ctx, srv.config); err != nil {
			info.Trouble, info.Disabled = s.errorText(err), trouble{err: err}.disabled()
		}
	}
	return s.connector(srv), info
}
