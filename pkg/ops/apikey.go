package ops

import (
	"context"
	"errors"
	"regexp"
	"strings"
)

// SetAPIKey stores one of the config's api_keys, where only the HTTP API can read it.
func (c *Client) SetAPIKey(ctx context.Context, name, value string) error {
	if err := c.checkAPIKey(name); err != nil {
		return err
	}
	value = strings.TrimSpace(value)
	if !regexp.MustCompile(`^[!-~]{16,512}$`).MatchString(value) {
		return errorf(ErrInvalid, "an API key has 16 to 512 ASCII characters and no spaces; make one with `openssl rand -hex 32`")
	}
	return c.changeSecrets(ctx, c.apiSecret, func(values map[string]string) error {
		values[name] = value
		return nil
	})
}

// UnsetAPIKey removes a key. It is an error if there is none of that name.
func (c *Client) UnsetAPIKey(ctx context.Context, name string) error {
	if err := c.checkAPIKey(name); err != nil {
		return err
	}
	return c.unset(ctx, c.apiSecret, name)
}

func (c *Client) checkAPIKey(name string) error {
	if c.apiSecret == "" {
		return errors.New("this stack has no HTTP API; deploy it with the parameter DeployApi=true")
	}
	return CheckSecretName(name)
}
