// Package callback signs and checks the URL that a background tool's system reports to. A URL can do one thing: give
// one call its result.
package callback

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/secrets"
)

// Prefix begins the path of every callback.
const Prefix = "/callbacks/"

// ErrForged means that a path is not one that we signed.
var ErrForged = errors.New("this is not a callback URL of this deployment")

func sign(key, subject string) string {
	mac := hmac.New(sha256.New, []byte(key))
	_, _ = fmt.Fprintf(mac, "baton-callback-v1\n%s", subject)
	return hex.EncodeToString(mac.Sum(nil)[:20])
}

// URL returns a call's callback under ingress's URL. The vault redacts its signature from then on.
func URL(ctx context.Context, vault *secrets.Vault, origin string, id conversation.ID, call int) (string, error) {
	if origin == "" {
		return "", errors.New("BATON_PUBLIC_URL is not set, so there is no address to call back")
	}
	key, err := vault.Get(ctx, secrets.WakeKey)
	if err != nil {
		return "", err
	}
	subject := fmt.Sprintf("%s/%d", id, call)
	signature := sign(key, subject)
	vault.Remember(signature)
	return strings.TrimSuffix(origin, "/") + Prefix + subject + "/" + signature, nil
}

// Verify returns the call that a path is for. An error other than [ErrForged] means that the keys could not be had.
func Verify(ctx context.Context, vault *secrets.Vault, path string) (conversation.ID, int, error) {
	parts := strings.Split(strings.TrimPrefix(path, Prefix), "/")
	if len(parts) != 3 {
		return "", 0, ErrForged
	}
	for _, name := range []string{secrets.WakeKey, secrets.PreviousWakeKey} {
		key, err := vault.Get(secrets.Fresh(ctx), name)
		if errors.Is(err, secrets.ErrMissing) {
			continue
		} else if err != nil {
			return "", 0, err
		}
		if hmac.Equal([]byte(sign(key, parts[0]+"/"+parts[1])), []byte(parts[2])) {
			call, err := strconv.Atoi(parts[1])
			return conversation.ID(parts[0]), call, err
		}
	}
	return "", 0, ErrForged
}
