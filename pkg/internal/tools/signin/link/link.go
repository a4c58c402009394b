// Package link is the record of one sign-in link, which the worker makes and ingress moves along. It imports no OAuth
// library, and ingress can read no secret in it.
package link

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// The paths under ingress's URL. Each server has its own callback, so that one cannot pass off another's answer.
const (
	Prefix       = "/signin/"
	StartPath    = Prefix + "start/"
	CallbackPath = Prefix + "callback/"
)

// Life is how long each step may take: opening the link, consenting, and trading the code for a token.
const Life = 10 * time.Minute

// ErrGone means that a link is unknown, expired or used.
var ErrGone = errors.New("the sign-in link has expired or was already used")

// Link is one try at signing in.
type Link struct {
	// ID is the hash of the secret in the link's URL, and serves as OAuth's state.
	ID     string              `json:"id"`
	Person conversation.Person `json:"person"`
	Server string              `json:"server"`
	// Conversation and Wait are what asked for it.
	Conversation conversation.ID `json:"conversation"`
	Wait         int             `json:"wait"`
	AuthURL      string          `json:"authURL"`
	Issuer       string          `json:"issuer"`
	// NamesIssuer is set if the issuer promises to name itself in its answer.
	NamesIssuer bool `json:"namesIssuer,omitempty"`
	// Secure is set if ingress is reached over HTTPS.
	Secure  bool      `json:"secure,omitempty"`
	Expires time.Time `json:"expires"`
	// Sealed is for the worker alone. It has the PKCE verifier, without which Code is useless.
	Sealed []byte `json:"sealed"`

	// Browser is the hash of a cookie in the browser that used the link.
	Browser string `json:"browser,omitempty"`
	// Code or Refusal is the issuer's answer.
	Code    string `json:"code,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}

// Hash hides a secret that only has to be recognised.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Answered reports whether the callback has come.
func (l Link) Answered() bool { return l.Code+l.Refusal != "" }

// stamp is the row's version. It follows from how far the link has come, so a repeat of a step writes the same stamp,
// and any other step conflicts.
func (l Link) stamp() string { return ident.Digest(l.Browser, l.Code, l.Refusal) }

const rowName = "link"

func space(id string) string { return "link#" + id }

func (l Link) row() state.Row {
	value, _ := json.Marshal(l) // It has nothing that cannot be encoded.
	return state.Row{
		Space: space(l.ID), Name: rowName, Value: string(value),
		Stamp: l.stamp(), Expires: l.Expires.Add(24 * time.Hour),
	}
}

// Create stores a new link.
func Create(ctx context.Context, rows state.Rows, l Link) error {
	return rows.SwapRow(ctx, l.row(), "")
}

// Load returns a link, which may have expired, or [ErrGone].
func Load(ctx context.Context, rows state.Rows, id string) (l Link, _ error) {
	if len(id) != 2*sha256.Size {
		return l, ErrGone
	} else if _, err := hex.DecodeString(id); err != nil {
		return l, ErrGone
	}
	row, err := rows.Row(ctx, space(id), rowName)
	if errors.Is(err, state.ErrNotFound) {
		return l, ErrGone
	} else if err != nil {
		return l, err
	}
	err = json.Unmarshal([]byte(row.Value), &l)
	return l, err
}

// Advance stores a link's next step. It returns [ErrGone] if another request has moved the link on first.
func Advance(ctx context.Context, rows state.Rows, from, to Link, now time.Time) error {
	if from.stamp() == to.stamp() {
		return nil
	}
	to.Expires = now.Add(Life)
	err := rows.SwapRow(ctx, to.row(), from.stamp())
	if errors.Is(err, state.ErrConflict) {
		return ErrGone
	}
	return err
}

// Delete ends a link.
func Delete(ctx context.Context, rows state.Rows, id string) error {
	return rows.DeleteRow(ctx, space(id), rowName)
}

// SafeCode returns an OAuth error code if it looks like one. Other text from an issuer may quote a secret, or hold
// instructions for the model.
func SafeCode(code string) string {
	for _, r := range code {
		allowed := 'a' <= r && r <= 'z' || r == '_'
		if !allowed || len(code) > 40 {
			return "unrecognised_error"
		}
	}
	return code
}
