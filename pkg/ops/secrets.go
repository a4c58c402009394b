package ops

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/baton-agent/baton/pkg/internal/secrets"
)

// maxSecretBytes is Secrets Manager's limit, which all of one function's secrets share.
const maxSecretBytes = 64 << 10

// CheckSecretName says why a name cannot be set. Its error does not quote the name, which may be a misplaced value.
func CheckSecretName(name string) error {
	switch {
	case !regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`).MatchString(name):
		return errorf(ErrInvalid, "a secret's name has only letters, digits and _, as in SLACK_BOT_TOKEN; its value is never an argument")
	case name == secrets.WakeKey || name == secrets.PreviousWakeKey:
		return errorf(ErrInvalid, "the wake key is generated; replace it with `baton secrets rotate-wake-key`")
	}
	return nil
}

// SetSecret stores a secret where only the function that needs it can read it, and returns that function's name. The
// function sees it within five minutes. Of two changes to one function's secrets at the same moment, one may be lost.
func (c *Client) SetSecret(ctx context.Context, name, value string) (function string, err error) {
	if err := CheckSecretName(name); err != nil {
		return "", err
	}
	value = strings.TrimSpace(value)
	switch {
	case value == "":
		return "", errorf(ErrInvalid, "the value is empty; to remove a secret, run `baton secrets unset %s`", name)
	case !utf8.ValidString(value):
		return "", errorf(ErrInvalid, "the value is not UTF-8 text")
	case name == secrets.SlackBotToken && !strings.HasPrefix(value, "xoxb-"):
		return "", errorf(ErrInvalid, "a bot token starts with xoxb-; "+
			"copy Bot User OAuth Token from the Slack app's OAuth & Permissions page")
	case name == secrets.TokenKey && len(value) < secrets.MinTokenKey:
		return "", errorf(ErrInvalid, "the key that encrypts people's tokens needs at least %d random characters", secrets.MinTokenKey)
	case name == secrets.SlackSigningSecret && (strings.HasPrefix(value, "xox") || strings.HasPrefix(value, "xapp-")):
		return "", errorf(ErrInvalid, "that is a token; copy Signing Secret from the Slack app's Basic Information page")
	}
	function, id := c.readerOf(name)
	return function, c.changeSecrets(ctx, id, func(values map[string]string) error {
		values[name] = value
		return nil
	})
}

// UnsetSecret removes a secret. It is an error if there is none of that name.
func (c *Client) UnsetSecret(ctx context.Context, name string) error {
	if err := CheckSecretName(name); err != nil {
		return err
	}
	_, id := c.readerOf(name)
	return c.unset(ctx, id, name)
}

func (c *Client) unset(ctx context.Context, id, name string) error {
	return c.changeSecrets(ctx, id, func(values map[string]string) error {
		if _, ok := values[name]; !ok {
			return errorf(ErrNotFound, "%s is not set; check its spelling", name)
		}
		delete(values, name)
		return nil
	})
}

// RotateWakeKey replaces the key that signs wakes and callback URLs. The old key is accepted until the next rotation,
// which should be at least five minutes away: until then a function may still sign with it.
func (c *Client) RotateWakeKey(ctx context.Context) error {
	return c.changeSecrets(ctx, c.wakeSecret, func(values map[string]string) error {
		values[secrets.PreviousWakeKey] = values[secrets.WakeKey]
		values[secrets.WakeKey] = rand.Text() + rand.Text()
		return nil
	})
}

// readerOf returns the function that needs a secret, and the id under which that function's secrets are stored.
func (c *Client) readerOf(name string) (function, id string) {
	if name == secrets.SlackSigningSecret {
		return "ingress", c.ingressSecret
	}
	return "worker", c.workerSecret
}

func (c *Client) readSecrets(ctx context.Context, id string) (map[string]string, error) {
	values := map[string]string{}
	out, err := secretsmanager.NewFromConfig(c.aws).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
	if errorCode(err) == "ResourceNotFoundException" { // The template gives a secret no value.
		return values, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", id, err)
	}
	// The parser's own error could quote the value.
	if json.Unmarshal([]byte(aws.ToString(out.SecretString)), &values) != nil || values == nil {
		return nil, fmt.Errorf(`%s is not a JSON object of strings, as in {"NAME": "value"}; correct it in the Secrets Manager console`, id)
	}
	return values, nil
}

func (c *Client) changeSecrets(ctx context.Context, id string, change func(map[string]string) error) error {
	values, err := c.readSecrets(ctx, id)
	if err != nil {
		return err
	}
	if err := change(values); err != nil {
		return err
	}
	data, err := json.Marshal(values)
	if err != nil {
		return err
	}
	if len(data) > maxSecretBytes {
		return errors.New("a function's secrets may total 64 KiB, and this would pass that; nothing was changed")
	}
	_, err = secretsmanager.NewFromConfig(c.aws).PutSecretValue(ctx, &secretsmanager.PutSecretValueInput{
		SecretId: &id, SecretString: new(string(data)),
	})
	if err != nil {
		return fmt.Errorf("write %s: %w", id, err)
	}
	return nil
}
