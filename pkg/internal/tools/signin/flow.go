package signin

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/tools/signin/link"
)

// clientLife is how long a person's next links use the same client.
const clientLife = time.Hour

// Ask is a wait for one person to sign in to one server.
type Ask struct {
	Person       conversation.Person
	Name         string
	Server       *config.Server
	Conversation conversation.ID
	Wait         int
}

// linkSecrets is what a link keeps sealed.
type linkSecrets struct {
	Key      string `json:"key"`
	Client   client `json:"client"`
	Verifier string `json:"verifier"`
}

func linkPath(user, id string) string { return space(user) + "/link/" + id }

// Prepare does the slow part of making a link. That way, a server that cannot be signed in to is found out before
// the person is asked to.
func (a *Accounts) Prepare(ctx context.Context, user, name string, server *config.Server) error {
	_, err := a.clientFor(ctx, user, name, server)
	return err
}

func (a *Accounts) clientFor(ctx context.Context, user, name string, server *config.Server) (c client, _ error) {
	rowName := clientRow + keyOf(server) + "/" + name
	rowPath := space(user) + "/" + rowName
	row, err := a.p.Store.Row(ctx, space(user), rowName)
	if err != nil && !errors.Is(err, state.ErrNotFound) {
		return c, err
	}
	sealed, _ := base64.StdEncoding.DecodeString(row.Value) // A broken value fails to open below.
	err = a.open(ctx, rowPath, sealed, &c)
	if err != nil && !errors.Is(err, errUnreadable) {
		return c, err
	}
	if err == nil && a.reusable(c, server) {
		return c, nil
	}
	if c, err = a.enrol(ctx, name, server); err != nil {
		return c, err
	}
	if sealed, err = a.seal(ctx, rowPath, c); err != nil {
		return c, err
	}
	return c, a.p.Store.PutRow(ctx, state.Row{
		Space: space(user), Name: rowName, Value: base64.StdEncoding.EncodeToString(sealed),
		Expires: c.Made.Add(clientLife),
	})
}

// reusable reports whether a stored client is recent, and has the secret that the config names now.
func (a *Accounts) reusable(c client, server *config.Server) bool {
	secretChanged := c.Preset && c.Secret != string(server.OAuth.ClientSecret)
	return a.p.Now().Sub(c.Made) < clientLife && !secretChanged
}

// Link returns a new single-use URL. Only its hash is stored.
func (a *Accounts) Link(ctx context.Context, ask Ask) (string, error) {
	user := ask.Person.ID
	key := keyOf(ask.Server)
	c, err := a.clientFor(ctx, user, ask.Name, ask.Server)
	if err != nil {
		return "", err
	}
	secret := a.p.NewID() + a.p.NewID()
	verifier := link.Hash(a.p.NewID() + a.p.NewID() + a.p.NewID() + a.p.NewID())
	l := link.Link{
		ID: link.Hash(secret), Person: ask.Person, Server: ask.Name, Conversation: ask.Conversation, Wait: ask.Wait,
		Issuer: c.Issuer, NamesIssuer: c.NamesIssuer,
		Secure: strings.HasPrefix(a.origin(), "https:"), Expires: a.p.Now().Add(link.Life),
	}
	request := oauth2.Config{
		ClientID: c.ID, Endpoint: oauth2.Endpoint{AuthURL: c.AuthURL}, RedirectURL: c.RedirectURL, Scopes: c.Scopes,
	}
	l.AuthURL = request.AuthCodeURL(l.ID, oauth2.S256ChallengeOption(verifier),
		oauth2.SetAuthURLParam("resource", c.Resource))
	l.Sealed, err = a.seal(ctx, linkPath(user, l.ID), linkSecrets{key, c, verifier})
	if err != nil {
		return "", err
	}
	waiter := state.Row{
		Space: space(user), Name: waiterRow + key + "/" + l.ID,
		Value: fmt.Sprint(ask.Conversation, " ", ask.Wait), Expires: l.Expires.Add(ask.Server.OAuth.Expires),
	}
	if err := a.p.Store.PutRow(ctx, waiter); err != nil {
		return "", err
	}
	return a.origin() + link.StartPath + secret, link.Create(ctx, a.p.Store, l)
}

// Finish acts on a link's answer, and tells whatever waits for it. After an error it is to be called again. The link is
// deleted last, so a repeat picks up where a crash left off.
func (a *Accounts) Finish(ctx context.Context, user, id string) error {
	l, err := link.Load(ctx, a.p.Store, id)
	switch {
	case errors.Is(err, link.ErrGone):
		return nil
	case err != nil:
		return err
	case l.Person.ID != user || !l.Answered():
		return nil
	}
	var key string
	if l.Refusal != "" {
		err = &refusal{l.Refusal}
	} else {
		key, err = a.connect(ctx, l)
	}
	_, refused := errors.AsType[*refusal](err)
	switch {
	case err == nil:
		err = a.resumeAll(ctx, user, key, id)
	case l.Refusal == "access_denied":
		err = a.endWait(ctx, l.Person.ID, l.Conversation, l.Wait, wait.End{Ending: wait.Denied, By: user})
	case refused || a.p.Now().After(l.Expires):
		a.p.Logger(ctx).Warn("sign-in failed", "user", user, "server", l.Server, "error", err)
		why := "the sign-in could not be completed in time"
		if refused {
			why = err.Error()
		}
		err = a.abandon(ctx, l, why)
	}
	if err != nil {
		return err
	}
	return link.Delete(ctx, a.p.Store, id)
}

// abandon ends a link's wait as failed. The client may be to blame, so the next try gets a new one.
func (a *Accounts) abandon(ctx context.Context, l link.Link, why string) error {
	var p linkSecrets
	if a.open(ctx, linkPath(l.Person.ID, l.ID), l.Sealed, &p) == nil {
		if err := a.p.Store.DeleteRow(ctx, space(l.Person.ID), clientRow+p.Key+"/"+l.Server); err != nil {
			return err
		}
	}
	return a.endWait(ctx, l.Person.ID, l.Conversation, l.Wait, wait.End{Ending: wait.Broken, Text: why})
}

// connect trades a link's code for tokens and stores them, unless it has already. It returns the server's key.
func (a *Accounts) connect(ctx context.Context, l link.Link) (string, error) {
	var p linkSecrets
	if err := a.open(ctx, linkPath(l.Person.ID, l.ID), l.Sealed, &p); err != nil {
		return "", err
	}
	acc, err := a.load(ctx, l.Person.ID, p.Key)
	if err != nil && !errors.Is(err, ErrUnlinked) {
		return p.Key, err
	}
	if acc.Link == l.ID { // An earlier try got this far.
		return p.Key, err
	}
	// A code works once, so the request is seen through even if the slice is ending.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestLimit)
	defer cancel()
	t, err := a.trade(ctx, p.Client, url.Values{
		"grant_type": {"authorization_code"}, "code": {l.Code},
		"code_verifier": {p.Verifier}, "redirect_uri": {p.Client.RedirectURL},
	})
	if err != nil {
		return "", err
	}
	acc = account{Server: l.Server, Link: l.ID, Since: a.p.Now(), user: acc.user, key: acc.key, stamp: acc.stamp}
	acc.Sealed, err = a.seal(context.WithoutCancel(ctx), acc.rowPath(), t)
	if err != nil {
		return "", err
	}
	// A conflict means that the old account was refreshed meanwhile. This one replaces it all the same.
	for err = a.save(ctx, &acc); errors.Is(err, state.ErrConflict); err = a.save(ctx, &acc) {
		current, err := a.load(ctx, acc.user, acc.key)
		if err != nil && !errors.Is(err, ErrUnlinked) {
			return "", err
		}
		acc.stamp = current.stamp
	}
	if err == nil {
		a.p.Logger(ctx).Info("account linked", "user", acc.user, "server", acc.Server)
	}
	return p.Key, err
}

// resumeAll ends every wait for this person and server, and the other links that were sent for them.
func (a *Accounts) resumeAll(ctx context.Context, user, key, used string) error {
	prefix := waiterRow + key + "/"
	rows, err := a.p.Store.ListRows(ctx, space(user), prefix, prefix+state.LastName)
	if err != nil {
		return err
	}
	for _, row := range rows {
		id, number, _ := strings.Cut(row.Value, " ")
		waitID, _ := strconv.Atoi(number) // We wrote it.
		err := a.endWait(ctx, user, conversation.ID(id), waitID, wait.End{Ending: wait.Done, By: user})
		if other := strings.TrimPrefix(row.Name, prefix); err == nil && other != used {
			err = link.Delete(ctx, a.p.Store, other)
		}
		if err == nil {
			err = a.p.Store.DeleteRow(ctx, row.Space, row.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// endWait uses one mail id for every link of a wait, so only the first outcome counts.
func (a *Accounts) endWait(ctx context.Context, user string, id conversation.ID, waitID int, end wait.End) error {
	return a.p.Deliver(ctx, id, conversation.Mail{
		ID: wait.SignInID(waitID), Kind: mail.KindEndWait,
		SentAt: conversation.At(a.p.Now()), From: string(ident.Home(user)),
		EndWait: &wait.EndRequest{Wait: waitID, End: end},
	})
}
