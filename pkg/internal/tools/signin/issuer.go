package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/tools/signin/link"
)

const (
	maxRedirects = 3
	// maxToken keeps a token within what servers take in a header, and an account within DynamoDB's item size.
	maxToken = 16 << 10
	// refreshEarly leaves a call time to start with the token that it was given.
	refreshEarly = time.Minute
)

// client is Baton as one issuer knows it, for one server.
type client struct {
	Resource    string   `json:"resource"`
	Scopes      []string `json:"scopes,omitempty"`
	Issuer      string   `json:"issuer"`
	NamesIssuer bool     `json:"namesIssuer,omitempty"`
	AuthURL     string   `json:"authURL"`
	TokenURL    string   `json:"tokenURL"`
	RevokeURL   string   `json:"revokeURL,omitempty"`
	RedirectURL string   `json:"redirectURL"`

	ID string `json:"id"`
	// Secret is, for a preset client, the config's template, so that a new value is used at once.
	Secret string `json:"secret,omitempty"`
	Preset bool   `json:"preset,omitempty"`
	// Basic is set if the secret goes in a header, and not in the form.
	Basic bool      `json:"basic,omitempty"`
	Made  time.Time `json:"made"`
}

// reachable reports whether a server may send us, or a person, to an address. Without this, a remote server could have
// the worker call what listens on its own machine.
func reachable(resource, address string) bool {
	return config.IsSecureURL(address) && (!config.IsLoopbackURL(address) || config.IsLoopbackURL(resource))
}

// guardedTransport is a transport that refuses each address that is not [reachable].
type guardedTransport struct {
	base     http.RoundTripper
	resource string
}

func (g guardedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !reachable(g.resource, r.URL.String()) {
		return nil, errors.New("sign-in uses only HTTPS, and loopback only for a server that is there itself")
	}
	return g.base.RoundTrip(r)
}

// httpFor returns the client for a server's sign-in. Only a GET follows redirects, since a POST carries secrets.
func (a *Accounts) httpFor(resource string) *http.Client {
	base := http.DefaultTransport
	if a.p.HTTP != nil && a.p.HTTP.Transport != nil {
		base = a.p.HTTP.Transport
	}
	return &http.Client{Transport: guardedTransport{base, resource},
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if via[0].Method != http.MethodGet || len(via) > maxRedirects {
				return http.ErrUseLastResponse
			}
			return nil
		}}
}

func (a *Accounts) secretOf(ctx context.Context, c client) (string, error) {
	if c.Preset {
		return config.Template(c.Secret).Expand(ctx, a.p.Secrets)
	}
	return c.Secret, nil
}

// refusal is an issuer's answer that asking again would not change.
type refusal struct{ code string }

func (r *refusal) Error() string { return "the authorization server answered " + r.code }

// trade exchanges a code or a refresh token for new tokens. It uses clientcredentials for both, because that is the
// only helper in oauth2 that can add the resource parameter to either.
func (a *Accounts) trade(ctx context.Context, c client, form url.Values) (tokens, error) {
	secret, err := a.secretOf(ctx, c)
	if err != nil {
		return tokens{}, err
	}
	form.Set("resource", c.Resource)
	request := clientcredentials.Config{
		ClientID: c.ID, ClientSecret: secret, TokenURL: c.TokenURL,
		EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams,
	}
	if c.Basic {
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	answer, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, a.httpFor(c.Resource)))
	if r, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return tokens{}, classify(r)
	} else if err != nil {
		return tokens{}, fmt.Errorf("ask for a token: %w", err)
	}
	t := tokens{Client: c, Access: answer.AccessToken, Refresh: cmp.Or(answer.RefreshToken, form.Get("refresh_token"))}
	a.remember(t)
	if answer.Type() != "Bearer" || !t.fitInHeader() {
		return tokens{}, &refusal{"with something other than a bearer token of up to 16 KiB"}
	}
	if !answer.Expiry.IsZero() {
		life := time.Until(answer.Expiry)
		t.Expires = a.p.Now().Add(life)
		t.Stale = t.Expires.Add(-min(refreshEarly, life/2))
	}
	return t, nil
}

func (t tokens) fitInHeader() bool {
	unprintable := func(r rune) bool { return r <= ' ' || r > '~' }
	return max(len(t.Access), len(t.Refresh)) <= maxToken && !strings.ContainsFunc(t.Access, unprintable)
}

// classify returns a [refusal], unless asking again may help.
func classify(r *oauth2.RetrieveError) error {
	status := r.Response.StatusCode
	code := link.SafeCode(r.ErrorCode)
	busy := status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
	temporary := code == "temporarily_unavailable" || code == "server_error"
	if busy || temporary || code == "" {
		return fmt.Errorf("the authorization server answered HTTP %d", status)
	}
	return &refusal{code}
}

// revoke is best effort: our copy is gone either way.
func (a *Accounts) revoke(ctx context.Context, server string, t tokens) {
	if t.Client.RevokeURL == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestLimit/2)
	defer cancel()
	if err := a.sendRevocation(ctx, t.Client, cmp.Or(t.Refresh, t.Access)); err != nil {
		a.p.Logger(ctx).Warn("could not revoke an unlinked token", "server", server, "error", err)
	}
}

func (a *Accounts) sendRevocation(ctx context.Context, c client, token string) error {
	secret, err := a.secretOf(ctx, c)
	if err != nil {
		return err
	}
	form := url.Values{"token": {token}}
	if !c.Basic {
		form.Set("client_id", c.ID)
		if secret != "" {
			form.Set("client_secret", secret)
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.RevokeURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if c.Basic {
		req.SetBasicAuth(url.QueryEscape(c.ID), url.QueryEscape(secret))
	}
	resp, err := a.httpFor(c.Resource).Do(req)
	if err != nil {
		return err
	}
	_ = resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the authorization server answered HTTP %d", resp.StatusCode)
	}
	return nil
}
