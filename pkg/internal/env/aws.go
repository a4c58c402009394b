package env

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

const fetchLimit = 2 * time.Second

func loadAWS(ctx context.Context) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return cfg, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if cfg.BaseEndpoint != nil {
		cfg.HTTPClient = plainBodies{&http.Client{Transport: http.DefaultTransport}}
	}
	return cfg, nil
}

// plainBodies hides a request body's WriteTo method. With it, an emulator that answers very fast can make the SDK
// repeat a write that succeeded.
type plainBodies struct{ aws.HTTPClient }

func (c plainBodies) Do(req *http.Request) (*http.Response, error) {
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = struct{ io.ReadCloser }{req.Body}
	}
	return c.HTTPClient.Do(req)
}

// New builds a platform on AWS, or on the emulator that cfg names. Logs and metrics go to out.
func New(cfg aws.Config, getenv func(string) string, out io.Writer) (*Platform, error) {
	if err := required(getenv, "BATON_TABLE", "BATON_QUEUE_URL", "BATON_BUCKET"); err != nil {
		return nil, err
	}
	vault := secrets.New(source(cfg, getenv))
	return &Platform{
		Store:   state.NewAWS(cfg, getenv("BATON_TABLE"), getenv("BATON_BUCKET")),
		Queue:   wake.NewSQS(cfg, getenv("BATON_QUEUE_URL")),
		Secrets: vault,
		Log:     NewLog(out, vault),
		Metrics: metrics.New(out, cmp.Or(getenv("BATON_STACK"), "local")),
		Now:     time.Now,
		NewID:   newID,
		Getenv:  getenv,
		AWS:     cfg,
		Config:  configAt(getenv("BATON_CONFIG")),
	}, nil
}

// source reads Secrets Manager if BATON_SECRETS lists anything, and then never the environment.
func source(cfg aws.Config, getenv func(string) string) secrets.Source {
	ids := strings.FieldsFunc(getenv("BATON_SECRETS"), func(r rune) bool { return r == ',' || r == ' ' })
	if len(ids) == 0 {
		return func(_ context.Context, name string) (string, error) { return getenv(name), nil }
	}
	client := secretsmanager.NewFromConfig(cfg)
	return secrets.Cached(ids, func(ctx context.Context, id string) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, fetchLimit)
		defer cancel()
		out, err := client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
		if _, unset := errors.AsType[*types.ResourceNotFoundException](err); unset {
			return "{}", nil // A new stack's secrets have no value yet.
		}
		if err != nil {
			return "", err
		}
		return cmp.Or(aws.ToString(out.SecretString), "{}"), nil
	})
}
