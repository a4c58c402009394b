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
	// connectTool ends the name of the tool that signs a person in, as in "crm_connect".
	connectTool = "connect"
	// maxRejections bounds the tries at one request, when other workers keep replacing the token.
	maxRejections = 3
)

var errImpersonal = errors.New("it acts only for a person")

// serversFor returns the servers as an actor uses them. Each one that people sign in to is replaced by the actor's own.
func (s *Session) serversFor(ctx context.Context, actor conversation.Actor, servers []*server) []*server {
	theirs := slices.Clone(servers)
	var asking sync.WaitGroup
	for i, srv := range servers {
		if srv.config.Personal() {
			asking.Go(func() { theirs[i] = s.personalServer(ctx, actor, srv) })
		}
	}
	asking.Wait()
	return theirs
}

// personalServer returns a server with the actor's own token. It loads the account each time, since a person may sign
// in or unlink in the middle of a slice. A connection is kept for one sign-in of one person, so no two people ever
// share a token, a session or a list of tools.
func (s *Session) personalServer(ctx context.Context, actor conversation.Actor, srv *server) *server {
	own := &server{
		name: srv.name, config: srv.config, user: actor.ID, ready: make(chan struct{}),
		client: mcp.New(srv.config, s.opts.Secrets, s.opts.HTTPClient, s.gate),
	}
	unavailable := func(err error) *server {
		own.start.Do(func() { s.finishDiscovery(own, nil, err) })
		return own
	}
	if actor.Impersonal || actor.ID == "" || s.opts.Accounts == nil {
		return unavailable(errImpersonal)
	}
	// A cached server with no link records an earlier failure to get this person's token.
	if failed := s.cached(own); failed != nil {
		return failed
	}
	grant, err := s.opts.Accounts.Token(ctx, actor.ID, srv.config, "")
	if err != nil {
		if errors.Is(err, signin.ErrUnlinked) || ctx.Err() != nil {
			return unavailable(err)
		}
		// The failure is cached, so that an issuer that hangs delays a slice once, and not at every step.
		return s.cache(unavailable(err))
	}
	own.link = grant.Link
	own = s.cache(own)
	own.client.SetBearer(grant.Token)
	return own
}

// cached returns the session's server with the same name, person and sign-in, or nil.
func (s *Session) cached(like *server) *server {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.personal, like.sameSignIn); i >= 0 {
		return s.personal[i]
	}
	return nil
}

// cache adds a person's server to the session, and returns it. If the session has one like it, that is returned
// instead.
func (s *Session) cache(srv *server) *server {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.personal, srv.sameSignIn); i >= 0 {
		return s.personal[i]
	}
	s.personal = append(s.personal, srv)
	return srv
}

func (srv *server) sameSignIn(other *server) bool {
	return other.name == srv.name && other.user == srv.user && other.link == srv.link
}

// withRenewal makes a request, and makes it again with a new token if the server rejected the person's token.
func withRenewal[T any](ctx context.Context, s *Session, srv *server, request func() (T, error)) (T, error) {
	for try := 1; ; try++ {
		value, err := request()
		rejected, ok := errors.AsType[*mcp.Unauthorized](err)
		if !ok || try == maxRejections {
			return value, err
		}
		grant, err := s.renewToken(ctx, srv, rejected.Token, try > 1)
		if err != nil {
			return value, &mcp.Error{Reason: "the person's token could not be renewed", Err: err}
		}
		srv.client.SetBearer(grant.Token)
	}
}

// renewToken replaces a rejected token. If that token was itself a replacement, the account is first given up.
func (s *Session) renewToken(ctx context.Context, srv *server, rejected string, wasNew bool) (signin.Grant, error) {
	if wasNew {
		if err := s.opts.Accounts.GiveUp(ctx, srv.user, srv.config, rejected); err != nil {
			return signin.Grant{}, err
		}
	}
	return s.opts.Accounts.Token(ctx, srv.user, srv.config, rejected)
}

// connector returns the tool that signs a person in to a server.
func (s *Session) connector(srv *server) *knownTool {
	none, _ := compileOnce([]byte(`{"type": "object", "properties": {}}`)) // It is a valid schema.
	return knownTool{
		name: s.nameFor(srv.name, connectTool), configName: connectTool,
		source: "mcp:" + srv.name, server: srv, connects: true, schema: none,
		base: config.Policy{Approval: config.Never, Replay: config.Safe}, timeout: defaultTimeout,
		description: fmt.Sprintf("Connects the requester's own %[1]s account, by sending them a private link to sign in. "+
			"The tools of %[1]s are offered only after that. Call it when the request needs them.", srv.name),
	}.forAgent(s.opts.Config, s.agent)
}

// connectorFor returns the connect tool that answers a call, or nil. It answers a call to itself, and a call to any
// tool of a server that the person has to sign in to first. Such a call may have been approved while their token still
// worked.
func (s *Session) connectorFor(servers []*server, name string) *knownTool {
	for _, srv := range servers {
		if !srv.config.Personal() {
			continue
		}
		if t := s.connector(srv); srv.unlinked || t.name == name {
			return t
		}
	}
	return nil
}

// loggedAsConnect reports whether a call was logged with the connect tool's replay policy, and would now run a real
// tool that has another. It must not run, because after a crash the log would say that it is safe to repeat.
func (t *knownTool) loggedAsConnect(c conversation.Call) bool {
	realPersonalTool := t.server != nil && t.server.config.Personal() && !t.connects
	if !realPersonalTool || c.Replay == "" {
		return false
	}
	return string(c.Replay) != t.Replay || c.BackgroundMs != t.background.Milliseconds()
}

// connect runs the connect tool, under the name that the model called.
func (s *Session) connect(ctx context.Context, t *knownTool, called string) conversation.ToolReturned {
	if !t.server.unlinked {
		return conversation.ToolReturned{
			Result: conversation.Result{Text: "The account is connected already, and its tools are offered."},
		}
	}
	out := s.signIn(ctx, t.server)
	if out.Wait != nil && called == t.name {
		out.Result.Text = "The server's tools will be offered once they have."
	}
	return out
}

// signIn returns a wait for the person to sign in, or a refusal if signing in cannot be started.
func (s *Session) signIn(ctx context.Context, srv *server) conversation.ToolReturned {
	if err := s.opts.Accounts.Prepare(ctx, srv.user, srv.name, srv.config); err != nil {
		if ctx.Err() == nil {
			s.log.Error("MCP server cannot be signed in to",
				"agent", s.agentName, "server", srv.name, "error", s.errorText(err))
			s.opts.Metrics.Count(metrics.MCPUnavailable, 1)
		}
		return refused(fmt.Sprintf("Not run. The person has to sign in to %s, and that could not be started: %s.",
			srv.name, s.errorText(err)))
	}
	return conversation.ToolReturned{
		Wait: &wait.Wait{Detail: &wait.SignIn{Server: srv.name}, Timeout: srv.config.OAuth.Expires},
	}
}

// describePersonal checks that people could sign in. The tools differ from person to person, so none is listed.
func (s *Session) describePersonal(ctx context.Context, srv *server) (*knownTool, ServerInfo) {
	info := ServerInfo{Name: srv.name, Personal: true}
	if s.opts.Accounts != nil {
		var err error
		info.Issuer, err = s.opts.Accounts.Check(ctx, srv.config)
		if err != nil {
			info.Problem = s.errorText(err)
			info.Disabled = outage{err: err}.disabled()
		}
	}
	return s.connector(srv), info
}
