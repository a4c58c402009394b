package toolbox

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/model"
)

// PresentApproval returns the approval that the present policy would ask for in place of an open one, or nil.
func (s *Session) PresentApproval(ctx context.Context, actor conversation.Actor, open *wait.Wait) (*wait.Wait, error) {
	if open.Stage == "" {
		return s.Vet(ctx, actor, model.Call{Name: open.Tool, Input: open.Input()}).Approval, nil
	}
	t := find(s.local, open.Tool)
	if t == nil {
		return nil, nil
	}
	gate := &wait.Wait{Detail: &wait.Plan{}}
	err := s.applyPolicy(ctx, t, gate)
	if errors.Is(err, errNoApprover) {
		gate.Approvers = []string{} // An empty list lets nobody approve, where nil would let the requester.
		return gate, nil
	}
	return gate, err
}

// ServersOf returns the servers of an agent that could have a tool of this name. It asks none of them.
func ServersOf(agent *config.Agent, tool string) (servers []*config.Server) {
	if agent == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(agent.MCP)) {
		if mayOwn(name, tool) {
			servers = append(servers, agent.MCP[name])
		}
	}
	return servers
}
