package config

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// OAuth says how people sign in to a server.
type OAuth struct {
	// Issuer is empty for the first authorization server that the server names.
	Issuer string `yaml:"issuer"`
	// ClientID is empty for a client that registers itself.
	ClientID     string   `yaml:"client_id"`
	ClientSecret Template `yaml:"client_secret"`
	// Scopes is nil for those that the server asks for.
	Scopes  []string      `yaml:"scopes"`
	Expires time.Duration `yaml:"expires" default:"24h" min:"1s" max:"720h"`
}

// Personal reports whether the server is used with each person's own account.
func (s *Server) Personal() bool { return s.Auth == "oauth" }

// SameAccount reports whether two entries sign a person in the same way.
func (s *Server) SameAccount(other *Server) bool {
	a, b := s.OAuth, other.OAuth
	return s.Auth == other.Auth && a.Issuer == b.Issuer && a.ClientID == b.ClientID && slices.Equal(a.Scopes, b.Scopes)
}

// IsLoopbackURL reports whether a URL plainly names this machine.
func IsLoopbackURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil {
		return false
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	ip, _ := netip.ParseAddr(host) // A name gives no address.
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || ip.Unmap().IsLoopback() || ip.IsUnspecified()
}

// IsSecureURL reports whether a token may be sent to a URL: it is HTTPS, or on this machine.
func IsSecureURL(text string) bool {
	return IsHTTPURL(text) && (strings.HasPrefix(strings.ToLower(text), "https:") || IsLoopbackURL(text))
}

func (d *decoder) checkOAuth(at keys, s *Server) {
	if !s.Personal() {
		if d.has(at.to("oauth")...) {
			d.reject(at.to("oauth"), "has no effect; add auth: oauth, or remove it")
		}
		return
	}
	u, err := url.Parse(string(s.URL))
	hasUserInfo := err == nil && u.User != nil
	switch {
	case len(s.URL.Names()) > 0 || hasUserInfo:
		d.reject(at.to("url"),
			"cannot hold a secret with auth: oauth, since people's browsers see it; write the address out")
	case !IsSecureURL(string(s.URL)):
		d.reject(at.to("url"), "would carry people's tokens in the clear; use https://")
	}
	for _, name := range sortedKeys(s.Headers) {
		if strings.EqualFold(name, "Authorization") {
			d.reject(at.to("headers", name),
				"is each person's own with auth: oauth; remove it, or add a second server for the shared token")
		}
	}
	o := s.OAuth
	at = at.to("oauth")
	switch {
	case o.Issuer != "" && !IsSecureURL(o.Issuer):
		d.reject(at.to("issuer"), "is not an HTTPS URL; write it in full, starting with https://")
	case strings.Contains(o.ClientID, "${"):
		d.reject(at.to("client_id"), "cannot hold a secret, since people's browsers see it; write the id out")
	case o.ClientSecret != "" && o.ClientID == "":
		d.reject(at.to("client_secret"), "belongs to no client; add client_id")
	case o.ClientSecret != "" && o.Issuer == "":
		d.reject(at.to("client_secret"), "would go to any authorization server that the server names; add issuer")
	}
	for i, scope := range o.Scopes {
		if scope == "" || strings.ContainsAny(scope, " \t\n\"\\") {
			d.reject(at.to("scopes", fmt.Sprint(i)), "is not one scope; write each as an item of its own")
		}
	}
}
