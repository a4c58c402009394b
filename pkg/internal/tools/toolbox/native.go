package toolbox

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

// Scope is where, and for whom, a tool is offered or called.
type Scope struct {
	ID       conversation.ID
	Agent    string
	Settings *config.Agent
	Actor    conversation.Actor
	// Key is the call's idempotency key.
	Key string
}

// Native is a built-in tool that works on Baton itself. It has either Wait or Run.
type Native struct {
	Name, Description, Schema string
	// Offered says where the tool makes sense.
	Offered func(Scope) bool
	// More, if set, adds to the description.
	More func(Scope) string
	// Wait returns the wait that is all that the call does. It does no I/O.
	Wait func(Scope, json.RawMessage) (*wait.Wait, error)
	// Run may be repeated under one key. With Writes, it never runs beside another call.
	Run    func(context.Context, Scope, json.RawMessage) (conversation.ToolReturned, error)
	Writes bool
}

func (b *Toolbox) addNative(n *Native) error {
	s, err := compileOnce(json.RawMessage(n.Schema))
	if err != nil {
		return fmt.Errorf("tool %q: its schema %w", n.Name, err)
	}
	e := &entry{
		name: n.Name, ownName: n.Name, source: SourceBuiltIn, description: n.Description, schema: s, native: n,
		base: config.Policy{Approval: config.Never, Replay: config.Safe}, timeout: defaultTimeout,
	}
	if n.Writes {
		e.base.Replay = string(conversation.ReplayCheck)
	}
	b.local = append(b.local, e)
	return nil
}

func (s *Session) scope(actor conversation.Actor) Scope {
	return Scope{ID: s.id, Agent: s.agentName, Settings: s.agent, Actor: actor}
}

func (s *Session) runNative(ctx context.Context, e *entry, run conversation.RunTool, args json.RawMessage) conversation.ToolReturned {
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	scope := s.scope(run.Actor)
	scope.Key = run.IdempotencyKey
	out, err := e.native.Run(ctx, scope, args)
	switch {
	case err != nil && e.native.Writes && unknown(err):
		s.log.Warn("tool call has no result", "tool", e.name, "turn", run.Turn, "error", s.errorText(err))
		return conversation.ToolReturned{NoResult: "my own store did not answer"}
	case err != nil:
		out.Result = conversation.Result{IsError: true, Text: s.errorText(err)}
	}
	out.Result.Text = s.fit(out.Result.Text, "")
	return out
}
