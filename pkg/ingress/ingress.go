// Package ingress is the function behind Slack's request URLs. It stores mail and then acknowledges it, and calls
// neither Slack nor a model.
package ingress

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/slack-go/slack"

	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/platform"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/slackin"
	"github.com/baton-agent/baton/pkg/internal/state"
)

const (
	maxBody = 1 << 20
	// ackLimit leaves time to answer within Slack's three seconds, even if only with an error.
	ackLimit = 2800 * time.Millisecond
)

var routes = map[string]func([]byte) (slackin.Inbound, error){
	"/slack/events":       slackin.ParseEvent,
	"/slack/interactions": slackin.ParseInteraction,
}

// Main runs the function. It does not return.
func Main() {
	p, err := platform.FromEnv(context.Background())
	if err != nil {
		platform.Fatal(err)
	}
	h, err := New(p)
	if err != nil {
		platform.Fatal(err)
	}
	lambda.Start(h.Handle)
}

// Handler answers function URL requests.
type Handler struct{ p *platform.Platform }

// New returns the handler. It is for Baton's own tests; a program calls [Main].
func New(p *platform.Platform) (*Handler, error) { return &Handler{p: p}, nil }

// refusal is a request's fault, with the status that says so.
type refusal struct {
	status int
	why    string
}

func (r *refusal) Error() string { return r.why }

// Handle answers one request. Its error is always nil: a failure is a status, which Slack retries.
func (h *Handler) Handle(ctx context.Context, req events.LambdaFunctionURLRequest) (events.LambdaFunctionURLResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, ackLimit)
	defer cancel()
	began, log := time.Now(), h.p.Logger(ctx)
	body, err := h.serve(ctx, req, log)
	status := http.StatusOK
	if r, refused := errors.AsType[*refusal](err); refused {
		status, body = r.status, r.why
		log.Warn("request refused", "status", status, "error", err)
		h.p.Metrics.Count(metrics.RejectedRequests, 1)
	} else {
		if err != nil {
			status, body = http.StatusServiceUnavailable, "the request could not be stored; send it again"
			log.Error("request failed", "error", err)
			h.p.Metrics.Count(metrics.IngressErrors, 1)
		}
		h.p.Metrics.Duration(metrics.AckLatency, time.Since(began))
	}
	return events.LambdaFunctionURLResponse{
		StatusCode: status, Body: body,
		Headers: map[string]string{"Content-Type": "text/plain; charset=utf-8", "X-Content-Type-Options": "nosniff"},
	}, nil
}

func (h *Handler) serve(ctx context.Context, req events.LambdaFunctionURLRequest, log *slog.Logger) (string, error) {
	parse := routes[req.RawPath]
	switch {
	case parse == nil:
		return "", &refusal{http.StatusNotFound, "Slack's request URLs are /slack/events and /slack/interactions"}
	case req.RequestContext.HTTP.Method != http.MethodPost:
		return "", &refusal{http.StatusMethodNotAllowed, "only POST is allowed"}
	}
	body, err := rawBody(req)
	if err != nil {
		return "", err
	}
	if err := h.verify(ctx, req.Headers, body); err != nil {
		if _, refused := errors.AsType[*refusal](err); refused { // The secret may have just been rotated.
			err = h.verify(secrets.Fresh(ctx), req.Headers, body)
		}
		if err != nil {
			return "", err
		}
	}
	in, err := parse(body)
	if err != nil {
		return "", &refusal{http.StatusBadRequest, err.Error()}
	}
	if in.Challenge != "" {
		return in.Challenge, nil
	}
	return "", h.accept(ctx, in, log)
}

// rawBody returns the exact bytes that Slack signed.
func rawBody(req events.LambdaFunctionURLRequest) ([]byte, error) {
	body := []byte(req.Body)
	if req.IsBase64Encoded {
		var err error
		if body, err = base64.StdEncoding.DecodeString(req.Body); err != nil {
			return nil, &refusal{http.StatusBadRequest, "the body is marked as base64, and is not"}
		}
	}
	if len(body) > maxBody {
		return nil, &refusal{http.StatusRequestEntityTooLarge, "the body is over 1 MiB"}
	}
	return body, nil
}

func (h *Handler) verify(ctx context.Context, headers map[string]string, body []byte) error {
	secret, err := h.p.Secrets.Get(ctx, secrets.SlackSigningSecret)
	if errors.Is(err, secrets.ErrMissing) {
		secret, err = h.p.Secrets.Get(secrets.Fresh(ctx), secrets.SlackSigningSecret)
	}
	if err != nil {
		return err
	}
	header := http.Header{}
	for name, value := range headers {
		header.Set(name, value)
	}
	verifier, err := slack.NewSecretsVerifier(header, secret)
	if errors.Is(err, slack.ErrExpiredTimestamp) {
		return &refusal{http.StatusUnauthorized, "the request's timestamp is more than five minutes off"}
	}
	if err == nil {
		_, _ = verifier.Write(body) // A hash takes every write.
		err = verifier.Ensure()
	}
	if err != nil { // Not passed on, since it may hold the right signature.
		return &refusal{http.StatusUnauthorized, "the signature is missing, or is not from this app's signing secret"}
	}
	return nil
}

func (h *Handler) accept(ctx context.Context, in slackin.Inbound, log *slog.Logger) error {
	if in.Mail == nil {
		log.Info("ignored", "reason", in.Ignored)
		return nil
	}
	id := in.Thread.ID()
	log = log.With("conversation", id, "mail", in.Mail.ID)
	if in.IfJoined {
		if _, err := h.p.Store.Head(ctx, id); errors.Is(err, state.ErrNotFound) {
			log.Info("ignored", "reason", "not a thread that the bot has joined")
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
	}
	if err := h.p.Deliver(ctx, id, *in.Mail); err != nil {
		return fmt.Errorf("%s: %w", id, err)
	}
	log.Info("delivered", "kind", in.Mail.Kind)
	return nil
}
