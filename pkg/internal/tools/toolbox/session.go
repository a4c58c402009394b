package toolbox

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/tools/mcp"
	"github.com/baton-agent/baton/pkg/model"
)

// closeLimit is how long Close waits for servers to end their sessions.
const closeLimit = 500 * time.Millisecond

// Session is one slice's view of an agent's tools. Each server is asked for its tools once, so the view holds still
// until the next slice. It is safe for concurrent use.
type Session struct {
	opts      *Options
	log       *slog.Logger
	id        conversation.ID
	agentName string
	agent     *config.Agent
	local     []*entry
	servers   []*server
	gate      *mcp.Gate

	mu sync.Mutex
	// personal has the views of servers that people have signed in to.
	personal []*server

	// life ends at Close.
	life context.Context
	end  context.CancelFunc
}

// Open starts a session, and does no I/O. An agent that the config does not have gets no tools.
func (b *Toolbox) Open(agent string, id conversation.ID) *Session {
	s := &Session{
		opts: &b.opts, log: b.opts.Log.With("conversation", string(id)), id: id, agentName: agent, agent: b.opts.Config.Agents[agent],
		gate: mcp.NewGate(),
	}
	s.life, s.end = context.WithCancel(context.Background())
	if s.agent == nil {
		return s
	}
	for _, e := range b.local {
		s.local = append(s.local, e.with(s.opts.Config, s.agent))
	}
	for _, name := range slices.Sorted(maps.Keys(s.agent.MCP)) {
		c := s.agent.MCP[name]
		s.servers = append(s.servers, &server{
			name: name, config: c, client: mcp.New(c, b.opts.Secrets, b.opts.HTTPClient, s.gate), ready: make(chan struct{}),
		})
	}
	return s
}

// Offer returns the tools that the model may call, in a stable order, and notes for it about servers that are out.
func (s *Session) Offer(ctx context.Context, actor conversation.Actor) (tools []model.Tool, notes []string) {
	if actor.Place.Shared && !s.opts.Config.Slack.SharedChannelTools {
		return nil, []string{"You have none, because this channel is shared with people outside the organisation. If the request needs them, say so."}
	}
	entries, troubles := s.survey(ctx, s.views(ctx, actor, s.servers))
	for _, e := range entries {
		if s.barred(ctx, e, actor) != "" {
			continue
		}
		t := model.Tool{Name: e.name, Description: e.description, Schema: e.schema.offered}
		if e.native != nil && e.native.More != nil {
			t.Description += e.native.More(s.scope(actor))
		}
		tools = append(tools, t)
	}
	for _, t := range troubles {
		notes = append(notes, t.note())
	}
	return tools, notes
}

// survey returns the local tools and then those of the servers, which it asks side by side.
func (s *Session) survey(ctx context.Context, servers []*server) (entries []*entry, troubles []trouble) {
	for _, srv := range servers {
		srv.start.Do(func() { go s.discover(ctx, srv) })
	}
	entries = slices.Clone(s.local)
	for _, srv := range servers {
		if !srv.await(ctx) {
			troubles = append(troubles, trouble{srv.name, fmt.Errorf("gave up waiting: %w", ctx.Err())})
			continue
		}
		if srv.err != nil {
			troubles = append(troubles, trouble{srv.name, srv.err})
		}
		for _, e := range srv.entries {
			if find(entries, e.name) != nil {
				twin := *e
				twin.unusable = "another tool has the same name"
				e = &twin
			}
			entries = append(entries, e)
		}
	}
	return entries, troubles
}

// Close ends the servers' sessions, and cancels calls that are still running.
func (s *Session) Close() {
	s.end()
	if len(s.servers) == 0 {
		return
	}
	var closing sync.WaitGroup
	s.mu.Lock()
	for _, srv := range slices.Concat(s.servers, s.personal) {
		closing.Go(srv.client.Close)
	}
	s.mu.Unlock()
	if s.opts.Accounts != nil {
		defer s.opts.Accounts.Drain()
	}
	ctx, closed := context.WithTimeout(context.Background(), closeLimit)
	defer closed()
	go func() {
		closing.Wait()
		closed()
	}()
	<-ctx.Done()
}
