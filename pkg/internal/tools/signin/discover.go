package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/tools/signin/link"
)

const (
	// maxMetadata bounds, in bytes, the metadata of a server that is kept.
	maxMetadata = 16 << 10

	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
)

// Check finds out whether people could sign in to a server, and returns its issuer. It registers nothing.
func (a *Accounts) Check(ctx context.Context, server *config.Server) (issuer string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	c, _, err := a.discover(ctx, server)
	return c.Issuer, err
}

// discover follows the MCP specification from a server to its issuer. The client has no id yet, unless it is preset.
func (a *Accounts) discover(ctx context.Context, server *config.Server) (c client, meta *oauthex.AuthServerMeta, err error) {
	c = client{
		ID: server.OAuth.ClientID, Secret: string(server.OAuth.ClientSecret), Preset: server.OAuth.ClientID != "",
	}
	if _, err := a.secretOf(ctx, c); err != nil {
		return c, nil, err
	}
	challenge, err := a.challenge(ctx, server)
	if err != nil {
		return c, nil, err
	}
	resource, err := a.resourceMetadata(ctx, string(server.URL), challenge["resource_metadata"])
	if err != nil {
		return c, nil, err
	}
	issuer := cmp.Or(server.OAuth.Issuer, resource.AuthorizationServers[0])
	meta, err = auth.GetAuthServerMetadata(ctx, issuer, a.httpFor(resource.Resource))
	switch {
	case err != nil:
		return c, nil, fmt.Errorf("read the metadata of %s: %w", issuer, err)
	case meta == nil:
		return c, nil, fmt.Errorf("%s publishes no OAuth metadata; "+
			"check that the server uses OAuth, or set oauth.issuer", issuer)
	case !slices.Contains(meta.CodeChallengeMethodsSupported, "S256"):
		return c, nil, fmt.Errorf("%s does not support PKCE with S256", issuer)
	case !reachable(resource.Resource, meta.AuthorizationEndpoint) || !reachable(resource.Resource, meta.TokenEndpoint):
		return c, nil, fmt.Errorf("%s names no authorization and token endpoints that may be used; "+
			"they must be HTTPS, and not on loopback", issuer)
	case !c.Preset && meta.RegistrationEndpoint == "":
		return c, nil, fmt.Errorf("%s does not register clients; create one there, and set oauth.client_id", issuer)
	}
	c.Resource = resource.Resource
	c.Issuer = meta.Issuer
	c.NamesIssuer = meta.AuthorizationResponseIssParameterSupported
	c.AuthURL = meta.AuthorizationEndpoint
	c.TokenURL = meta.TokenEndpoint
	c.RevokeURL = meta.RevocationEndpoint
	c.Basic = c.Secret != "" && secretMethod(meta) == methodBasic
	c.Scopes = server.OAuth.Scopes
	if c.Scopes == nil {
		c.Scopes = strings.Fields(cmp.Or(challenge["scope"], strings.Join(resource.ScopesSupported, " ")))
		c.Scopes = withOfflineAccess(c.Scopes, meta.ScopesSupported)
	}
	return c, meta, nil
}

// withOfflineAccess adds the scope without which some issuers give no refresh token.
func withOfflineAccess(scopes, supported []string) []string {
	const offline = "offline_access"
	if len(scopes) > 0 && slices.Contains(supported, offline) && !slices.Contains(scopes, offline) {
		return append(scopes, offline)
	}
	return scopes
}

func secretMethod(meta *oauthex.AuthServerMeta) string {
	if slices.Contains(meta.TokenEndpointAuthMethodsSupported, methodPost) {
		return methodPost
	}
	return methodBasic
}

// challenge asks the server without a token, and returns the parameters of its refusal, if it has any.
func (a *Accounts) challenge(ctx context.Context, server *config.Server) (map[string]string, error) {
	ping := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, string(server.URL), ping)
	if err != nil {
		return nil, err
	}
	for name, template := range server.Headers {
		value, err := template.Expand(ctx, a.p.Secrets)
		if err != nil {
			return nil, err
		}
		req.Header.Set(name, value)
	}
	req.Host = req.Header.Get("Host")
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	resp, err := a.httpFor(string(server.URL)).Do(req)
	if err != nil {
		return nil, err
	}
	_ = resp.Body.Close()
	if resp.StatusCode >= http.StatusInternalServerError {
		return nil, fmt.Errorf("the server answered HTTP %d", resp.StatusCode)
	}
	// If the header cannot be read, the metadata is looked for at the well-known addresses.
	challenges, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate"))
	for _, c := range challenges {
		if c.Scheme == "bearer" {
			return c.Params, nil
		}
	}
	return nil, nil
}

// resourceMetadata returns a server's metadata. That has to be about this very server, or it could be given tokens that
// are meant for another. A server with no metadata is its own issuer, as in the specification's first version.
func (a *Accounts) resourceMetadata(ctx context.Context, address, named string) (*oauthex.ProtectedResourceMetadata, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	origin := u.Scheme + "://" + u.Host
	root := origin + "/.well-known/oauth-protected-resource"
	path := strings.TrimSuffix(u.EscapedPath(), "/")
	candidates := []string{named}
	if named == "" {
		candidates = slices.Compact([]string{root + path, root})
	}
	var first error
	for _, candidate := range candidates {
		for _, resource := range slices.Compact([]string{address, origin + path, origin, origin + "/"}) {
			meta, err := oauthex.GetProtectedResourceMetadata(ctx, candidate, resource, a.httpFor(address))
			if err == nil && len(meta.AuthorizationServers) > 0 {
				return meta, nil
			}
			first = cmp.Or(first, err, errors.New("the server's metadata names no authorization server"))
		}
	}
	if named != "" {
		return nil, first
	}
	return &oauthex.ProtectedResourceMetadata{Resource: address, AuthorizationServers: []string{origin}}, nil
}

// enrol returns a client for one sign-in. Unless the config names one, it registers a new one each time. An issuer that
// has dropped a client tells only the browser, so a stored client could lock everyone out for good.
func (a *Accounts) enrol(ctx context.Context, name string, server *config.Server) (client, error) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	origin := a.origin()
	if origin == "" {
		return client{}, errors.New("BATON_PUBLIC_URL is not set, so there is no address to come back to")
	}
	c, meta, err := a.discover(ctx, server)
	c.RedirectURL = origin + link.CallbackPath + name
	c.Made = a.p.Now()
	if err == nil && !c.Preset {
		err = a.register(ctx, &c, meta)
	}
	if err == nil && len(fmt.Sprint(c)) > maxMetadata {
		err = errors.New("the server's OAuth metadata is over 16 KiB")
	}
	return c, err
}

func (a *Accounts) origin() string { return strings.TrimSuffix(a.p.Getenv("BATON_PUBLIC_URL"), "/") }

func (a *Accounts) register(ctx context.Context, c *client, meta *oauthex.AuthServerMeta) error {
	wanted := &oauthex.ClientRegistrationMetadata{
		ClientName: "Baton", RedirectURIs: []string{c.RedirectURL},
		Scope: strings.Join(c.Scopes, " "), TokenEndpointAuthMethod: secretMethod(meta),
		GrantTypes:    []string{"authorization_code", "refresh_token"},
		ResponseTypes: []string{"code"}, ApplicationType: "web",
	}
	if slices.Contains(meta.TokenEndpointAuthMethodsSupported, methodNone) {
		wanted.TokenEndpointAuthMethod = methodNone
	}
	if len(meta.GrantTypesSupported) > 0 && !slices.Contains(meta.GrantTypesSupported, "refresh_token") {
		wanted.GrantTypes = wanted.GrantTypes[:1]
	}
	if config.IsLoopbackURL(c.RedirectURL) {
		wanted.ApplicationType = "native"
	}
	got, err := oauthex.RegisterClient(ctx, meta.RegistrationEndpoint, wanted, a.httpFor(c.Resource))
	if r, refused := errors.AsType[*oauthex.ClientRegistrationError](err); refused {
		return fmt.Errorf("%s would not register a client (%s); create one there, and set oauth.client_id",
			c.Issuer, link.SafeCode(r.ErrorCode))
	} else if err != nil { // The error is left out, as it quotes the answer, which may hold the client's secret.
		return fmt.Errorf("%s gave no usable answer when asked to register a client", c.Issuer)
	}
	c.ID, c.Secret = got.ClientID, got.ClientSecret
	c.Basic = c.Secret != "" && cmp.Or(got.TokenEndpointAuthMethod, wanted.TokenEndpointAuthMethod) == methodBasic
	return nil
}
