// Package worker is the function that runs conversations. Each wake from the queue gives one slice.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/baton-agent/baton/pkg/internal/diagnose/inspect"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/llm/catalog"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/runner/effect"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/internal/tools/builtin"
	"github.com/baton-agent/baton/pkg/internal/tools/signin"
	"github.com/baton-agent/baton/pkg/internal/tools/skill"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
	"github.com/baton-agent/baton/pkg/internal/wake"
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

// handler runs slices.
type handler struct {
	p      *env.Platform
	runner *runner.Runner
	self   inspect.Worker
}

// New is for Baton's own tests, and may change: no other module can build its argument. A program calls [Main].
func New(p *env.Platform, opts ...Option) (lambda.Handler, error) {
	o := collect(opts)
	cfg, configErr := p.Config()
	lease, leaseErr := p.Lease()
	retention, retentionErr := p.Retention()
	if err := errors.Join(configErr, leaseErr, retentionErr); err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		p.Log.Warn("the config has a warning", "warning", warning.String())
	}
	skills, err := skill.Load(cfg.Dir)
	if err != nil {
		return nil, err
	}
	slack := webapi.New(webapi.Options{
		APIURL: p.Getenv("SLACK_API_URL"), HTTPClient: p.HTTP, Metrics: p.Metrics, Log: p.Log,
		Token: func(ctx context.Context) (string, error) { return p.Secrets.Get(ctx, secrets.SlackBotToken) },
	})
	accounts := signin.New(p)
	tools, err := toolbox.New(toolbox.Options{
		Config: cfg, Tools: o.tools, Secrets: p.Secrets, Metrics: p.Metrics, Log: p.Log, HTTPClient: p.HTTP, Now: p.Now,
		Natives: (&builtin.Kit{Platform: p, Config: cfg, Slack: slack, Skills: skills}).Tools(),
		InGroup: slack.InGroup, GroupMembers: slack.GroupMembers, PublicURL: p.Getenv("BATON_PUBLIC_URL"), Accounts: accounts,
	})
	if err != nil {
		return nil, err
	}
	if unknown := tools.UnknownTools(); len(unknown) > 0 {
		return nil, unknown
	}
	world := &effect.World{Platform: p, Config: cfg, Tools: tools, Skills: skills, Retention: retention, Models: p.Models, Slack: slack, Accounts: accounts}
	if world.Models == nil {
		world.Models = &catalog.Catalog{Config: cfg, Secrets: p.Secrets, Getenv: p.Getenv, HTTP: p.HTTP, AWS: p.AWS, OnAWS: p.AWS.BaseEndpoint == nil}
	}
	return &handler{
		p: p, runner: &runner.Runner{Platform: p, Lease: lease, Open: world.Open, Configures: world.Configures},
		self: inspect.Worker{Platform: p, Config: cfg, Models: world.Models, Tools: o.tools},
	}, nil
}

// Invoke implements [lambda.Handler]. It takes the queue's events, and the questions of `baton doctor` and its kin.
func (h *handler) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	if request, ok := inspect.Asked(payload); ok {
		return json.Marshal(inspect.Answer(ctx, request, h.self))
	}
	var batch events.SQSEvent
	if err := json.Unmarshal(payload, &batch); err != nil {
		return nil, fmt.Errorf("the payload is not an SQS event: %w", err)
	}
	return json.Marshal(h.handleBatch(ctx, batch))
}

// handleBatch takes a batch of wakes, which the template keeps at one. It has no error, since Lambda answers a
// handler's error by slowing the whole queue; a wake that must come back is reported as an item failure.
func (h *handler) handleBatch(ctx context.Context, batch events.SQSEvent) events.SQSEventResponse {
	resp := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	for _, m := range batch.Records {
		if !h.handle(ctx, m) {
			resp.BatchItemFailures = append(resp.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId})
		}
	}
	return resp
}

func (h *handler) handle(ctx context.Context, m events.SQSMessage) (spent bool) {
	id, err := h.p.Waker().Verify(ctx, m.Body)
	switch {
	case errors.Is(err, wake.ErrRejected):
		h.p.Logger(ctx).Warn("wake rejected", "error", err)
		h.p.Metrics.Count(metrics.RejectedWakes, 1)
		return true
	case err != nil:
		h.p.Logger(ctx).Error("could not check a wake", "error", err, "hideError", h.p.Queue.Hide(ctx, m.ReceiptHandle, h.runner.Lease))
		return false
	}
	deliveries, _ := strconv.Atoi(m.Attributes["ApproximateReceiveCount"]) // Without it, this counts as the first.
	return h.runner.Run(ctx, runner.Wake{ID: id, Receipt: m.ReceiptHandle, Deliveries: deliveries})
}
