// Package handler puts the worker's parts together, and turns each wake from the queue into one slice.
package handler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-lambda-go/events"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/diagnose/inspect"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/runner/effect"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/surface/slack"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/internal/tools/builtin"
	"github.com/baton-agent/baton/pkg/internal/tools/signin"
	"github.com/baton-agent/baton/pkg/internal/tools/skill"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
	"github.com/baton-agent/baton/pkg/internal/wake"
	"github.com/baton-agent/baton/pkg/tool"
)

// Handler is the worker's Lambda handler.
type Handler struct {
	p      *env.Platform
	Runner *runner.Runner
	self   inspect.Worker
}

// New builds a worker that calls these models and offers these Go tools. It serves Slack, and any other surfaces.
func New(
	p *env.Platform, cfg *config.Config, models env.Models, goTools []tool.Tool, others ...surface.Surface,
) (*Handler, error) {
	lease, leaseErr := p.Lease()
	retention, retentionErr := p.Retention()
	if err := errors.Join(leaseErr, retentionErr); err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		p.Log.Warn("the config has a warning", "warning", warning.String())
	}
	skills, err := skill.Load(cfg.Dir)
	if err != nil {
		return nil, err
	}
	slackAPI := webapi.New(webapi.Options{
		APIURL: p.Getenv("SLACK_API_URL"), HTTPClient: p.HTTP, Metrics: p.Metrics, Log: p.Log,
		Token: func(ctx context.Context) (string, error) { return p.Secrets.Get(ctx, secrets.SlackBotToken) },
	})
	surfaces, err := surface.NewSet(append(others, slack.New(slackAPI, &cfg.Slack))...)
	if err != nil {
		return nil, err
	}
	accounts := signin.New(p)
	tools, err := toolbox.New(toolbox.Options{
		Config: cfg, Tools: goTools, Secrets: p.Secrets, Metrics: p.Metrics, Log: p.Log, HTTPClient: p.HTTP, Now: p.Now,
		Natives: (&builtin.Kit{Platform: p, Config: cfg, Slack: slackAPI, Skills: skills}).Tools(),
		InGroup: slackAPI.InGroup, GroupMembers: slackAPI.GroupMembers,
		PublicURL: p.Getenv("BATON_PUBLIC_URL"), Accounts: accounts,
	})
	if err != nil {
		return nil, err
	}
	if unknown := tools.UnknownTools(); len(unknown) > 0 {
		return nil, unknown
	}
	world := &effect.World{
		Platform: p, Config: cfg, Tools: tools, Skills: skills, Retention: retention, Models: models,
		Surfaces: surfaces, Accounts: accounts,
	}
	return &Handler{
		p: p, Runner: &runner.Runner{Platform: p, Lease: lease, Open: world.Open, Configures: world.Configures},
		self: inspect.Worker{Platform: p, Config: cfg, Models: models, Tools: goTools},
	}, nil
}

// Invoke takes the queue's events, and the questions of `baton doctor` and its kin.
func (h *Handler) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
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
func (h *Handler) handleBatch(ctx context.Context, batch events.SQSEvent) events.SQSEventResponse {
	resp := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	for _, m := range batch.Records {
		if !h.handle(ctx, m) {
			resp.BatchItemFailures = append(resp.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId})
		}
	}
	return resp
}

func (h *Handler) handle(ctx context.Context, m events.SQSMessage) (spent bool) {
	id, err := h.p.Waker().Verify(ctx, m.Body)
	switch {
	case errors.Is(err, wake.ErrRejected):
		h.p.Logger(ctx).Warn("wake rejected", "error", err)
		h.p.Metrics.Count(metrics.RejectedWakes, 1)
		return true
	case err != nil:
		h.p.Logger(ctx).Error("could not check a wake", "error", err, "hideError", h.p.Queue.Hide(ctx, m.ReceiptHandle, h.Runner.Lease))
		return false
	}
	deliveries, _ := strconv.Atoi(m.Attributes["ApproximateReceiveCount"]) // Without it, this counts as the first.
	return h.Runner.Run(ctx, runner.Wake{ID: id, Receipt: m.ReceiptHandle, Deliveries: deliveries})
}
