package world

import (
	"time"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/llm/catalog"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/runner/handler"
)

// bootWorker builds the real worker, with the test's models and tools.
func (p *Process) bootWorker() (lambda.Handler, error) {
	h, err := handler.New(p.platform, p.config, p.models(), p.gatedTools())
	if err != nil {
		return nil, err
	}
	open := h.Runner.Open
	h.Runner.Open = func(id conversation.ID, name string) runner.Agent { return staggered{open(id, name)} }
	return h, nil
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
