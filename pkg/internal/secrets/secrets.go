// Package secrets fetches secrets by name, and keeps them out of text.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
)

// The secrets that Baton itself uses. The config names others as ${NAME}.
//
//nolint:gosec // Names, not credentials.
const (
	SlackBotToken      = "SLACK_BOT_TOKEN"
	SlackSigningSecret = "SLACK_SIGNING_SECRET"
	AnthropicAPIKey    = "ANTHROPIC_API_KEY"
	OpenAIAPIKey       = "OPENAI_API_KEY"
	WakeKey            = "BATON_WAKE_KEY"
	PreviousWakeKey    = "BATON_WAKE_KEY_PREVIOUS"
	TokenKey           = "BATON_TOKEN_KEY"
)

// MinTokenKey is the shortest [TokenKey], in bytes.
const MinTokenKey = 32

// ErrMissing means that a secret is not set. Any other error means that it could not be fetched.
var ErrMissing = errors.New("secret is not set")

// Source looks a secret up. It returns "" for one that is not set.
type Source func(ctx context.Context, name string) (string, error)

// Vault hands secrets out, and remembers them so that it can redact them.
type Vault struct {
	source Source

	mu    sync.RWMutex
	known []string
}

// New returns a vault over a source.
func New(source Source) *Vault { return &Vault{source: source} }

// Fixed returns a vault that holds just these secrets.
func Fixed(values map[string]string) *Vault {
	return New(func(_ context.Context, name string) (string, error) { return values[name], nil })
}

// Get returns a secret, without the white space that pasting adds.
func (v *Vault) Get(ctx context.Context, name string) (string, error) {
	value, err := v.source(ctx, name)
	if err != nil {
		return "", fmt.Errorf("fetch secret %s: %w", name, err)
	}
	value = strings.TrimSpace(value)
	if value == "" {
		return "", fmt.Errorf("%s: %w", name, ErrMissing)
	}
	v.Remember(value)
	return value, nil
}
