package signin

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/secrets"
)

// errUnreadable means that a value was sealed under another key or for another row, or has been altered.
var errUnreadable = errors.New("it was not sealed with this key")

// cipherFor derives a key from a row's path, so a value that is copied to another person's row cannot be opened there.
func (a *Accounts) cipherFor(ctx context.Context, rowPath string) (cipher.AEAD, error) {
	secret, err := a.p.Secrets.Get(ctx, secrets.TokenKey)
	if err != nil {
		return nil, err
	} else if len(secret) < secrets.MinTokenKey {
		return nil, fmt.Errorf("%s is too short; set it to at least %d random characters",
			secrets.TokenKey, secrets.MinTokenKey)
	}
	key, err := hkdf.Key(sha256.New, []byte(secret), nil, "baton-token-v1 "+rowPath, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (a *Accounts) seal(ctx context.Context, rowPath string, v any) ([]byte, error) {
	aead, err := a.cipherFor(ctx, rowPath)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(v)
	return aead.Seal(nil, nil, plain, nil), err //nolint:gosec // This cipher draws its own nonce.
}

func (a *Accounts) open(ctx context.Context, rowPath string, sealed []byte, v any) error {
	aead, err := a.cipherFor(ctx, rowPath)
	if err != nil {
		return err
	}
	plain, err := aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return errUnreadable
	}
	return json.Unmarshal(plain, v)
}
