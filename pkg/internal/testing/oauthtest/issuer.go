package oauthtest

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const (
	scope    = "records"
	codeLife = 10 * time.Minute
	// accountHeader stands for a browser's session with the issuer.
	accountHeader = "X-Account"
	// Nobody is the account of a person who declines.
	Nobody = "nobody"
)

type client struct {
	secret    string
	redirects []string
}

type grant struct {
	account, client string
	revoked         bool
}

type code struct {
	grant               *grant
	redirect, challenge string
	expires             time.Time
	spent               bool
}

type token struct {
	grant          *grant
	expires        time.Time
	refresh, spent bool
}

func (s *Server) mint(kind string) string {
	s.serial++
	return fmt.Sprintf("%s%s-%06d", Secret, kind, s.serial)
}

func refuse(w http.ResponseWriter, status int, code string) {
	reply(w, status, map[string]any{"error": code, "error_description": "It quotes " + Secret + "something."})
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Redirects []string `json:"redirect_uris"`
		Method    string   `json:"token_endpoint_auth_method"`
		Grants    []string `json:"grant_types"`
	}
	err := json.NewDecoder(r.Body).Decode(&in)
	refreshes := slices.Contains(in.Grants, "refresh_token")
	if err != nil || len(in.Redirects) == 0 || in.Method != s.opts.Method || !refreshes {
		refuse(w, http.StatusBadRequest, "invalid_client_metadata")
		return
	}
	id := fmt.Sprint("client-", len(s.clients)+1)
	c := &client{redirects: in.Redirects}
	fields := map[string]any{"client_id": id, "redirect_uris": in.Redirects, "token_endpoint_auth_method": in.Method}
	if in.Method != "none" {
		c.secret = s.mint("client")
		fields["client_secret"] = c.secret
	}
	s.clients[id] = c
	reply(w, http.StatusCreated, fields)
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	c := s.clients[q.Get("client_id")]
	redirect := q.Get("redirect_uri")
	if c == nil || !slices.Contains(c.redirects, redirect) {
		http.Error(w, "unknown client or redirect URI", http.StatusBadRequest)
		return
	}
	answer := url.Values{"state": {q.Get("state")}, "iss": {s.Issuer}}
	account := cmp.Or(r.Header.Get(accountHeader), "someone")
	usesPKCE := q.Get("code_challenge_method") == "S256" && len(q.Get("code_challenge")) == 43
	switch {
	case q.Get("response_type") != "code" || q.Get("state") == "" || !usesPKCE:
		answer.Set("error", "invalid_request")
	case q.Get("resource") != s.URL:
		answer.Set("error", "invalid_target")
	case q.Get("scope") != scope:
		answer.Set("error", "invalid_scope")
	case account == Nobody:
		answer.Set("error", "access_denied")
	default:
		answer.Set("code", s.mint("code"))
		s.codes[answer.Get("code")] = &code{
			grant: &grant{account: account, client: q.Get("client_id")}, redirect: redirect,
			challenge: q.Get("code_challenge"), expires: time.Now().Add(codeLife),
		}
	}
	w.Header().Set("Location", redirect+"?"+answer.Encode())
	w.WriteHeader(http.StatusFound)
}

// caller returns the id of the client that made a request, or "" unless it proved that in the one allowed way.
func (s *Server) caller(r *http.Request) string {
	id := r.PostFormValue("client_id")
	secret := r.PostFormValue("client_secret")
	method := "none"
	if user, password, basic := r.BasicAuth(); basic && secret == "" {
		id, _ = url.QueryUnescape(user)
		secret, _ = url.QueryUnescape(password)
		method = "client_secret_basic"
	} else if secret != "" {
		method = "client_secret_post"
	}
	if c := s.clients[id]; c == nil || c.secret != secret || method != s.opts.Method {
		return ""
	}
	return id
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	var g *grant
	id := s.caller(r)
	kind := r.PostFormValue("grant_type")
	switch {
	case id == "":
		refuse(w, http.StatusUnauthorized, "invalid_client")
		return
	case r.PostFormValue("resource") != s.URL:
		refuse(w, http.StatusBadRequest, "invalid_target")
		return
	case kind == "authorization_code":
		g = s.redeem(r, id)
	case kind == "refresh_token":
		g = s.rotate(r.PostFormValue("refresh_token"), id)
	}
	if g == nil || g.revoked {
		refuse(w, http.StatusBadRequest, "invalid_grant")
		return
	}
	access := s.mint("access")
	s.tokens[access] = &token{grant: g, expires: time.Now().Add(s.opts.Life)}
	fields := map[string]any{"access_token": access, "token_type": "bearer", "expires_in": int(s.opts.Life.Seconds())}
	if refresh := s.mint("refresh"); !s.opts.NoRefresh {
		s.tokens[refresh] = &token{grant: g, refresh: true}
		fields["refresh_token"] = refresh
	}
	reply(w, http.StatusOK, fields)
}

// redeem and rotate revoke a grant whose code or refresh token comes a second time, as OAuth 2.1 asks.
func (s *Server) redeem(r *http.Request, client string) *grant {
	c := s.codes[r.PostFormValue("code")]
	verifier := r.PostFormValue("code_verifier")
	sum := sha256.Sum256([]byte(verifier))
	if c == nil || c.grant.client != client || c.redirect != r.PostFormValue("redirect_uri") {
		return nil
	}
	verified := len(verifier) >= 43 && len(verifier) <= 128 &&
		c.challenge == base64.RawURLEncoding.EncodeToString(sum[:])
	if !verified || time.Now().After(c.expires) {
		return nil
	}
	c.grant.revoked = c.grant.revoked || c.spent
	c.spent = true
	return c.grant
}

func (s *Server) rotate(value, client string) *grant {
	t := s.tokens[value]
	if t == nil || !t.refresh || t.grant.client != client {
		return nil
	}
	s.refreshes = append(s.refreshes, Refresh{Token: value, Reused: t.spent})
	t.grant.revoked = t.grant.revoked || t.spent
	t.spent = true
	return t.grant
}

func (s *Server) revoke(w http.ResponseWriter, r *http.Request) {
	id := s.caller(r)
	if t := s.tokens[r.PostFormValue("token")]; id == "" {
		refuse(w, http.StatusUnauthorized, "invalid_client")
	} else if t != nil && t.grant.client == id {
		t.grant.revoked = true
	}
}
