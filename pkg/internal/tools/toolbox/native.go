package toolbox

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

// Caller says for whom, and in which conversation, a tool is offered or called.
type Caller struct {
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
	Offered func(Caller) bool
	// MoreDescription, if set, adds to the description.
	MoreDescription func(Caller) string
	// Wait is for a tool that does nothing but open a wait. It returns that wait, and does no I/O.
	Wait func(Caller, json.RawMessage) (*wait.Wait, error)
	// Run may be called again with the same idempotency key.
	Run func(context.Context, Caller, json.RawMessage) (conversation.ToolReturned, error)
	// Writes is set if Run changes something. Such a call never runs beside another.
	Writes bool
}

func (b *Toolbox) addNative(n *Native) error {
	s, err := compileOnce(json.RawMessage(n.Schema))
	if err != nil {
		return fmt.Errorf("tool %q: its schema %w", n.Name, err)
	}
	t := &knownTool{
		name: n.Name, configName: n.Name, source: SourceBuiltIn, description: n.Description, schema: s, native: n,
		base: config.Policy{Approval: config.Never, Replay: config.Safe}, timeout: defaultTimeout,
	}
	if n.Writes {
		t.base.Replay = string(conversation.ReplayCheck)
	}
	b.local = append(b.local, t)
	return nil
}

func (s *Session) caller(actor conversation.Actor) Caller {
	return Caller{ID: s.id, Agent: s.agentName, Settings: s.agent, Actor: actor}
}

func (s *Session) runNative(
	ctx context.Context, t *knownTool, run conversation.RunTool, args json.RawMessage,
) conversation.ToolReturned {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	caller := s.caller(run.Actor)
	caller.Key = run.IdempotencyKey
	out, err := t.native.Run(ctx, caller, args)
	switch {
	case err != nil && t.native.Writes && outcomeUnknown(err):
		s.log.Warn("tool call has no result", "tool", t.name, "turn", run.Turn, "error", s.errorText(err))
		return conversation.ToolReturned{NoResult: "my own store did not answer"}
	case err != nil:
		out.Result = conversation.Result{IsError: true, Text: s.errorText(err)}
	}
	out.Result.Text = s.fit(out.Result.Text, "")
	return out
}
