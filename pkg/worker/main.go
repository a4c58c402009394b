// Package worker is the function that runs conversations. Each wake from the queue gives one slice.
package worker

import (
	"fmt"
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/baton-agent/baton/pkg/internal/diagnose/inspect"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/llm/catalog"
	"github.com/baton-agent/baton/pkg/internal/runner/handler"
	"github.com/baton-agent/baton/pkg/tool"
)

// Option adds something to the worker.
type Option func(*options)

type options struct{ tools []tool.Tool }

func collect(opts []Option) options {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// Tool offers a Go tool to every agent. The config can change its policy, or take it away from an agent.
func Tool(t tool.Tool) Option { return func(o *options) { o.tools = append(o.tools, t) } }

// Main runs the function. It does not return, and exits at once if the config or a tool is wrong.
//
// `baton check --worker` and its kin run the program on the operator's machine, to learn its Go tools. Main then only
// prints them, and exits.
func Main(opts ...Option) {
	if os.Getenv(inspect.ListToolsVariable) != "" {
		if err := inspect.PrintGoTools(os.Stdout, collect(opts).tools); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	lambda.Start(env.Boot(func(p *env.Platform) (lambda.Handler, error) { return New(p, opts...) }))
}

// New is for Baton's own tests, and may change: no other module can build its argument. A program calls [Main].
func New(p *env.Platform, opts ...Option) (lambda.Handler, error) {
	cfg, err := p.Config()
	if err != nil {
		return nil, err
	}
	models := &catalog.Catalog{
		Config: cfg, Secrets: p.Secrets, Getenv: p.Getenv, HTTP: p.HTTP, AWS: p.AWS, OnAWS: p.AWS.BaseEndpoint == nil,
	}
	h, err := handler.New(p, cfg, models, collect(opts).tools)
	if err != nil {
		return nil, err
	}
	return h, nil
}
