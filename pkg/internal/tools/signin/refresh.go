package signin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/state"
)

const (
	// claimLife outlasts a refresh and its storing, with room for clocks that differ.
	claimLife = requestLimit + storeLimit + 2*time.Second
	// tokenLimit is enough to wait out a dead worker's claim, and then refresh.
	tokenLimit = 2 * claimLife
)

// Grant is a token that works, as far as is known.
type Grant struct {
	Token string
	// Link changes when the person signs in again, perhaps to another account.
	Link string
}

// Token returns a person's token for a server, or [ErrUnlinked]. It refreshes one that is about to expire, or that is
// the one which the server has rejected. Nothing is cached, so an unlinked account is out of use at once.
//
// A refresh token may work only once, so a worker first claims the account. The others wait for what it stores.
func (a *Accounts) Token(ctx context.Context, user string, server *config.Server, rejected string) (Grant, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenLimit)
	defer cancel()
	for {
		acc, err := a.load(ctx, user, keyOf(server))
		if err != nil {
			return Grant{}, err
		}
		t, err := a.tokensOf(ctx, acc)
		if err != nil {
			return Grant{}, err
		}
		now := a.p.Now()
		grant := Grant{t.Access, acc.Link}
		expired := !t.Expires.IsZero() && !now.Before(t.Expires)
		works := t.Access != rejected && !expired
		refreshDue := t.Refresh != "" && !t.Stale.IsZero() && !now.Before(t.Stale)
		claimed := now.Before(acc.Claimed)
		switch {
		case works && (!refreshDue || claimed):
			return grant, nil
		case claimed:
			if !pause(ctx) {
				return Grant{}, fmt.Errorf("wait for another worker's refresh: %w", ctx.Err())
			}
			continue
		}
		fresh, err := a.refreshDetached(ctx, acc, t)
		switch {
		case errors.Is(err, state.ErrConflict): // Another worker changed the account first, so it is loaded again.
		case err == nil:
			return Grant{fresh, acc.Link}, nil
		case works && !errors.Is(err, ErrUnlinked):
			return grant, nil
		default:
			return Grant{}, err
		}
	}
}

// refreshDetached lets a refresh finish even if its caller gives up, since the old token may be used up by then.
func (a *Accounts) refreshDetached(ctx context.Context, acc account, t tokens) (string, error) {
	if err := a.refreshing.Acquire(ctx, 1); err != nil {
		return "", err
	}
	var access string
	done := make(chan error, 1)
	go func() {
		defer a.refreshing.Release(1)
		var err error
		access, err = a.refresh(context.WithoutCancel(ctx), acc, t)
		done <- err
	}()
	select {
	case err := <-done:
		return access, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Drain waits for the refreshes under way. A worker calls it before it returns, when Lambda would freeze them.
func (a *Accounts) Drain() {
	ctx, cancel := context.WithTimeout(context.Background(), claimLife)
	defer cancel()
	if a.refreshing.Acquire(ctx, maxRefreshes) == nil {
		a.refreshing.Release(maxRefreshes)
	}
}

// refresh claims the account, and replaces its tokens. It also takes over a claim that has run out. That is safe: if
// the claim's worker died after the issuer had answered, the new token is lost either way, and if before, the old one
// works.
func (a *Accounts) refresh(ctx context.Context, acc account, old tokens) (string, error) {
	if old.Refresh == "" {
		return "", a.lapse(ctx, acc)
	}
	// The time runs from before the claim, so that a worker that stalls sends nothing once another may have taken over.
	claim, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	acc.Claimed = a.p.Now().Add(claimLife)
	if err := a.save(ctx, &acc); err != nil {
		return "", err
	}
	acc.Claimed = time.Time{}
	fresh, err := a.trade(claim, old.Client, url.Values{
		"grant_type": {"refresh_token"}, "refresh_token": {old.Refresh},
	})
	r, refused := errors.AsType[*refusal](err)
	// A wrong secret in the config is the operator's to fix, and must cost nobody their account.
	wrongSecret := refused && r.code == "invalid_client" && old.Client.Preset
	if refused && !wrongSecret {
		return "", a.lapse(ctx, acc)
	}
	if err == nil {
		acc.Sealed, err = a.seal(ctx, acc.rowPath(), fresh)
		if err != nil {
			return "", err
		}
	}
	return fresh.Access, errors.Join(err, a.save(ctx, &acc))
}

// lapse drops an account's tokens, and returns [ErrUnlinked] once it has.
func (a *Accounts) lapse(ctx context.Context, acc account) error {
	acc.Sealed = nil
	acc.Claimed = time.Time{}
	if err := a.save(ctx, &acc); err != nil {
		return err
	}
	a.p.Logger(ctx).Info("account lapsed", "user", acc.user, "server", acc.Server)
	return ErrUnlinked
}

// GiveUp drops a token that the server rejected although it was new. It does nothing if the account has another token
// by now, or a worker is refreshing it.
func (a *Accounts) GiveUp(ctx context.Context, user string, server *config.Server, rejected string) error {
	acc, err := a.load(ctx, user, keyOf(server))
	if err != nil {
		return err
	}
	t, err := a.tokensOf(ctx, acc)
	if err != nil || t.Access != rejected || a.p.Now().Before(acc.Claimed) {
		return err
	}
	if err := a.lapse(ctx, acc); !errors.Is(err, state.ErrConflict) {
		return err
	}
	return nil
}
