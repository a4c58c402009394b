// Package signin links a person's own account on an MCP server, and keeps its token fresh. Only the worker uses it.
package signin

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/state"
)

const (
	// accountLife is how long an account is kept after its last sign-in or refresh.
	accountLife = 180 * 24 * time.Hour
	// requestLimit is for one request to an issuer, and storeLimit for storing what it gave.
	requestLimit = 8 * time.Second
	storeLimit   = 5 * time.Second
	pollEvery    = 250 * time.Millisecond
	maxRefreshes = 1000
)

// These begin the names of the rows in a person's space. The server's key follows.
const (
	accountRow = "account/"
	clientRow  = "client/"
	waiterRow  = "waiter/"
)

// ErrUnlinked means that the person has to sign in, or to sign in again.
var ErrUnlinked = errors.New("the person has no working account on the server")

// Accounts holds everyone's linked accounts. It is safe for concurrent use.
type Accounts struct {
	p *env.Platform
	// refreshing counts the refreshes under way.
	refreshing *semaphore.Weighted
}

// New does no I/O.
func New(p *env.Platform) *Accounts {
	return &Accounts{p: p, refreshing: semaphore.NewWeighted(maxRefreshes)}
}

func space(user string) string { return "person#" + user }

// keyOf identifies a server by its address and not its name, so that no token goes to a new host under an old name.
func keyOf(s *config.Server) string {
	return ident.Digest(s.URL, s.OAuth.Issuer, s.OAuth.ClientID, s.OAuth.Scopes)
}

// account is a person's sign-in to one server.
type account struct {
	Server string `json:"server"`
	// Link is the id of the sign-in link that made the account.
	Link  string    `json:"link"`
	Since time.Time `json:"since"`
	// Sealed holds the tokens. It is empty once they have stopped working.
	Sealed []byte `json:"sealed,omitempty"`
	// Claimed is until when one worker has the right to refresh them.
	Claimed time.Time `json:"claimed,omitzero"`

	user, key, stamp string
}

// tokens are what an account keeps sealed.
type tokens struct {
	Client  client `json:"client"`
	Access  string `json:"access"`
	Refresh string `json:"refresh,omitempty"`
	// Stale is when to refresh. Both times are zero if the issuer gave none.
	Stale   time.Time `json:"stale,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
}

func (acc account) rowPath() string { return space(acc.user) + "/" + accountRow + acc.key }

// load returns [ErrUnlinked] if there is no account.
func (a *Accounts) load(ctx context.Context, user, key string) (account, error) {
	row, err := a.p.Store.Row(ctx, space(user), accountRow+key)
	acc := account{user: user, key: key, stamp: row.Stamp}
	if errors.Is(err, state.ErrNotFound) {
		return acc, ErrUnlinked
	} else if err != nil {
		return acc, err
	}
	err = json.Unmarshal([]byte(row.Value), &acc)
	return acc, err
}

// tokensOf returns [ErrUnlinked] if the account has none that this key opens.
func (a *Accounts) tokensOf(ctx context.Context, acc account) (t tokens, err error) {
	if err = a.open(ctx, acc.rowPath(), acc.Sealed, &t); errors.Is(err, errUnreadable) {
		return t, ErrUnlinked
	}
	a.remember(t)
	return t, err
}

// remember has the vault redact the tokens from now on.
func (a *Accounts) remember(t tokens) {
	a.p.Secrets.Remember(t.Access)
	a.p.Secrets.Remember(t.Refresh)
	if !t.Client.Preset {
		a.p.Secrets.Remember(t.Client.Secret)
	}
}

// save replaces the account as it was loaded, or fails with [state.ErrConflict]. It goes on if its caller gives up, and
// retries through a short outage, since what it stores may be the only copy of a token.
func (a *Accounts) save(ctx context.Context, acc *account) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeLimit)
	defer cancel()
	value, err := json.Marshal(acc)
	if err != nil {
		return err
	}
	row := state.Row{
		Space: space(acc.user), Name: accountRow + acc.key, Value: string(value),
		Stamp: a.p.NewID(), Expires: a.p.Now().Add(accountLife),
	}
	for {
		err = a.p.Store.SwapRow(ctx, row, acc.stamp)
		if err == nil {
			acc.stamp = row.Stamp
			return nil
		}
		if errors.Is(err, state.ErrConflict) || !pause(ctx) {
			return err
		}
	}
}

// pause waits before the next try. It reports false if ctx ends first.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(pollEvery):
		return true
	case <-ctx.Done():
		return false
	}
}

// Linked describes an account to its owner.
type Linked struct {
	// Handle names this very sign-in, so that a stale button cannot unlink a later one.
	Handle string
	Server string
	Since  time.Time
	// Lapsed is set if its token is known to have stopped working.
	Lapsed bool
}

// List returns a person's accounts, also those on servers that the config no longer has.
func (a *Accounts) List(ctx context.Context, user string) (all []Linked, _ error) {
	rows, err := a.p.Store.ListRows(ctx, space(user), accountRow, accountRow+state.LastName)
	for _, row := range rows {
		acc := account{user: user, key: strings.TrimPrefix(row.Name, accountRow)}
		if err := json.Unmarshal([]byte(row.Value), &acc); err != nil {
			return nil, err
		}
		_, openErr := a.tokensOf(ctx, acc)
		all = append(all, Linked{
			Handle: acc.key + "." + acc.Link, Server: acc.Server,
			Since: acc.Since, Lapsed: errors.Is(openErr, ErrUnlinked),
		})
	}
	return all, err
}

// Unlink forgets one of a person's accounts, and asks its issuer to revoke the token. A repeat does nothing.
func (a *Accounts) Unlink(ctx context.Context, user, handle string) error {
	all, err := a.List(ctx, user)
	for _, linked := range all {
		if linked.Handle != handle {
			continue
		}
		key, _, _ := strings.Cut(handle, ".")
		acc, err := a.load(ctx, user, key)
		if err != nil {
			return err
		}
		if err := a.p.Store.DeleteRow(ctx, space(user), accountRow+key); err != nil {
			return err
		}
		a.p.Logger(ctx).Info("account unlinked", "user", user, "server", acc.Server)
		if t, err := a.tokensOf(ctx, acc); err == nil {
			a.revoke(ctx, acc.Server, t)
		}
	}
	return err
}
