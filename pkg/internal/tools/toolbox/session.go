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

// Session is an agent's tools during one slice. Each server is asked for its tools once, so they do not change until
// the next slice. It is safe for concurrent use.
type Session struct {
	opts      *Options
	log       *slog.Logger
	id        conversation.ID
	agentName string
	agent     *config.Agent
	local     []*knownTool
	servers   []*server
	gate      *mcp.Gate

	mu sync.Mutex
	// personal has each person's own connections to the servers that people sign in to.
	personal []*server

	// life ends at Close.
	life context.Context
	end  context.CancelFunc
}

// Open starts a session, and does no I/O. An agent that the config does not have gets no tools.
func (b *Toolbox) Open(agent string, id conversation.ID) *Session {
	s := &Session{
		opts: &b.opts, log: b.opts.Log.With("conversation", string(id)),
		id: id, agentName: agent, agent: b.opts.Config.Agents[agent],
		gate: mcp.NewGate(),
	}
	s.life, s.end = context.WithCancel(context.Background())
	if s.agent == nil {
		return s
	}
	for _, t := range b.local {
		s.local = append(s.local, t.forAgent(s.opts.Config, s.agent))
	}
	for _, name := range slices.Sorted(maps.Keys(s.agent.MCP)) {
		c := s.agent.MCP[name]
		s.servers = append(s.servers, &server{
			name: name, config: c, client: mcp.New(c, b.opts.Secrets, b.opts.HTTPClient, s.gate),
			ready: make(chan struct{}),
		})
	}
	return s
}

// Offer returns the tools that the model may call, in a stable order, and notes for it on unavailable servers.
func (s *Session) Offer(ctx context.Context, actor conversation.Actor) (tools []model.Tool, notes []string) {
	if s.noToolsFor(actor) {
		return nil, []string{
			"You have none, because this channel is shared with people outside the organisation. " +
				"If the request needs them, say so.",
		}
	}
	known, outages := s.listTools(ctx, s.serversFor(ctx, actor, s.servers))
	for _, t := range known {
		if s.whyBarred(ctx, t, actor) != "" {
			continue
		}
		offer := model.Tool{Name: t.name, Description: t.description, Schema: t.schema.offered}
		if t.native != nil && t.native.MoreDescription != nil {
			offer.Description += t.native.MoreDescription(s.caller(actor))
		}
		tools = append(tools, offer)
	}
	for _, o := range outages {
		notes = append(notes, o.note())
	}
	return tools, notes
}

// listTools returns the local tools and then those of the servers, which it asks side by side.
func (s *Session) listTools(ctx context.Context, servers []*server) (known []*knownTool, outages []outage) {
	for _, srv := range servers {
		srv.start.Do(func() { go s.discover(ctx, srv) })
	}
	known = slices.Clone(s.local)
	for _, srv := range servers {
		if !srv.await(ctx) {
			outages = append(outages, outage{srv.name, fmt.Errorf("gave up waiting: %w", ctx.Err())})
			continue
		}
		if srv.err != nil {
			outages = append(outages, outage{srv.name, srv.err})
		}
		for _, t := range srv.known {
			if find(known, t.name) != nil {
				duplicate := *t
				duplicate.unusable = "another tool has the same name"
				t = &duplicate
			}
			known = append(known, t)
		}
	}
	return known, outages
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
