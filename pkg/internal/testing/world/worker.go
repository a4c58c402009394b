package world

import (
	"time"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/llm/catalog"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/runner/handler"
	"github.com/baton-agent/baton/pkg/internal/surface"
)

// bootWorker builds the real worker, with the test's models and tools.
func (p *Process) bootWorker() (lambda.Handler, error) {
	h, err := handler.New(p.platform, p.config, p.models(), p.gatedTools(), p.surfaces()...)
	if err != nil {
		return nil, err
	}
	open := h.Runner.Open
	h.Runner.Open = func(id conversation.ID, name string, kind ident.Kind) (runner.Agent, error) {
		agent, err := open(id, name, kind)
		return staggered{agent}, err
	}
	return h, nil
}

func (p *Process) surfaces() []surface.Surface {
	if p.world.opts.Surfaces == nil {
		return nil
	}
	return p.world.opts.Surfaces(p)
}

// Gate makes a call to a stand-in pass the process's gate, under the name op.
func (p *Process) Gate(c ctx, op string, call func() error) error {
	return write(c, p, Call{Op: op}, func(ctx) error { return call() })
}

func (p *Process) models() env.Models {
	if p.world.opts.Model != nil {
		return models{p}
	}
	on := p.platform
	return &catalog.Catalog{Config: p.config, Secrets: on.Secrets, Getenv: on.Getenv, HTTP: on.HTTP, AWS: on.AWS}
}

// staggered keeps a slice's effects from starting or ending at the same instant. On virtual time the Go scheduler
// would otherwise choose their order, and a seed would not replay.
type staggered struct{ runner.Agent }

func (s staggered) Perform(c ctx, e conversation.Effect, at runner.Place) conversation.Outcome {
	delay := time.Duration(at.Number) * time.Nanosecond
	if !Sleep(c, delay) {
		return nil // The runner drops the outcome of a cancelled effect.
	}
	defer Sleep(c, delay)
	return s.Agent.Perform(c, e, at)
}
