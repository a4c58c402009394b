// Package oauthtest is a strict OAuth authorization server, an MCP server behind it, and a browser to sign in with.
package oauthtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Secret begins every code, token and client secret, so that a test can look for a leak of any.
const Secret = "s3cr3t-"

// The client that an operator has created, if Options.PresetRedirect is set.
const (
	PresetID     = "preset client"
	PresetSecret = Secret + "preset+/="
)

// Options describes a server. The zero value registers public clients, and rotates refresh tokens.
type Options struct {
	// Life is an access token's, by default an hour.
	Life time.Duration
	// Method is the only way in which a client may authenticate, by default "none".
	Method string
	// PresetRedirect turns registration off, and is the preset client's one redirect URI.
	PresetRedirect string
	NoRefresh      bool
	// Sessions has the MCP server keep sessions, each of which is for one account.
	Sessions bool
	// Amend may change a metadata document, which is "resource" or "issuer".
	Amend func(document string, fields map[string]any)
}

// Server answers as both the MCP server, at URL, and its issuer. Its tools are whoami, and write, which is unsafe.
type Server struct {
	URL, Issuer string

	opts Options
	mux  *http.ServeMux

	mu        sync.Mutex
	serial    int
	down      bool
	clients   map[string]*client
	codes     map[string]*code
	tokens    map[string]*token
	refreshes []Refresh
	writes    []string
}

// Refresh is one presentation of a refresh token that the server once gave out.
type Refresh struct {
	Token string
	// Reused is set if it was spent, for which its whole grant was revoked.
	Reused bool
}

// New returns a server for two origins, which may be the same.
func New(origin, issuer string, opts Options) *Server {
	if opts.Life == 0 {
		opts.Life = time.Hour
	}
	if opts.Method == "" {
		opts.Method = "none"
	}
	s := &Server{
		URL: origin + "/mcp", Issuer: issuer, opts: opts, mux: http.NewServeMux(),
		clients: map[string]*client{}, codes: map[string]*code{}, tokens: map[string]*token{},
	}
	if opts.PresetRedirect != "" {
		s.clients[PresetID] = &client{secret: PresetSecret, redirects: []string{opts.PresetRedirect}}
	} else {
		s.mux.HandleFunc("POST /register", s.locked(s.register))
	}
	const metadata = "/.well-known/oauth-protected-resource/mcp"
	requireToken := auth.RequireBearerToken(s.verify,
		&auth.RequireBearerTokenOptions{ResourceMetadataURL: origin + metadata})
	s.mux.Handle("/mcp", requireToken(s.mcp()))
	s.mux.HandleFunc("GET "+metadata, s.describeResource)
	s.mux.HandleFunc("GET /.well-known/oauth-authorization-server", s.describeIssuer)
	s.mux.HandleFunc("GET /authorize", s.locked(s.authorize))
	s.mux.HandleFunc("POST /token", s.locked(s.token))
	s.mux.HandleFunc("POST /revoke", s.locked(s.revoke))
	return s
}

// Start runs a server on loopback until the test ends.
func Start(t *testing.T, opts Options) *Server {
	listener := httptest.NewUnstartedServer(nil)
	origin := "http://" + listener.Listener.Addr().String()
	s := New(origin, origin, opts)
	listener.Config.Handler = s
	listener.Start()
	t.Cleanup(listener.Close)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Server) lock() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

// locked answers into memory first, so that a slow reader does not hold the lock.
func (s *Server) locked(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		unlock := s.lock()
		if s.down {
			answer.WriteHeader(http.StatusServiceUnavailable)
		} else {
			serve(answer, r)
		}
		unlock()
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // It fails only if the client has left.
	}
}

func reply(w http.ResponseWriter, status int, fields map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(fields) // It fails only if the client has left.
}

func (s *Server) describe(w http.ResponseWriter, document string, fields map[string]any) {
	if s.opts.Amend != nil {
		s.opts.Amend(document, fields)
	}
	reply(w, http.StatusOK, fields)
}

func (s *Server) describeResource(w http.ResponseWriter, _ *http.Request) {
	s.describe(w, "resource", map[string]any{
		"resource": s.URL, "authorization_servers": []string{s.Issuer}, "scopes_supported": []string{scope},
	})
}

func (s *Server) describeIssuer(w http.ResponseWriter, _ *http.Request) {
	fields := map[string]any{
		"issuer": s.Issuer, "authorization_endpoint": s.Issuer + "/authorize",
		"token_endpoint": s.Issuer + "/token", "revocation_endpoint": s.Issuer + "/revoke",
		"response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
		"token_endpoint_auth_methods_supported":          []string{s.opts.Method},
		"authorization_response_iss_parameter_supported": true,
	}
	if s.opts.PresetRedirect == "" {
		fields["registration_endpoint"] = s.Issuer + "/register"
	}
	s.describe(w, "issuer", fields)
}

func (s *Server) verify(_ context.Context, bearer string, _ *http.Request) (*auth.TokenInfo, error) {
	defer s.lock()()
	t := s.tokens[bearer]
	if t == nil || t.refresh || t.spent || t.grant.revoked {
		return nil, auth.ErrInvalidToken
	}
	return &auth.TokenInfo{UserID: t.grant.account, Expiration: t.expires}, nil
}

func (s *Server) mcp() http.Handler {
	server := sdk.NewServer(&sdk.Implementation{Name: "personal", Version: "1"}, nil)
	for _, name := range []string{"whoami", "write"} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type": "object"}`)},
			func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				defer s.lock()()
				account := req.Extra.TokenInfo.UserID
				if name == "write" {
					s.writes = append(s.writes, account)
				}
				// It repeats the token, as a careless server would.
				text := fmt.Sprintf("%s as %s, with %s", name, account,
					strings.TrimPrefix(req.Extra.Header.Get("Authorization"), "Bearer "))
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
			})
	}
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server {
		return server
	}, &sdk.StreamableHTTPOptions{Stateless: !s.opts.Sessions, JSONResponse: true})
}

// SetDown makes the issuer answer 503.
func (s *Server) SetDown(down bool) {
	defer s.lock()()
	s.down = down
}

// ExpireAccess ends every access token before its time.
func (s *Server) ExpireAccess() {
	defer s.lock()()
	for _, t := range s.tokens {
		t.spent = t.spent || !t.refresh
	}
}

// RevokeAll ends every grant of an account.
func (s *Server) RevokeAll(account string) {
	defer s.lock()()
	for _, t := range s.tokens {
		t.grant.revoked = t.grant.revoked || t.grant.account == account
	}
}

// Grants returns, sorted, the account of each grant that has tokens and is not revoked.
func (s *Server) Grants() (accounts []string) {
	defer s.lock()()
	seen := map[*grant]bool{}
	for _, t := range s.tokens {
		if !t.grant.revoked && !seen[t.grant] {
			accounts = append(accounts, t.grant.account)
			seen[t.grant] = true
		}
	}
	slices.Sort(accounts)
	return accounts
}

// Refreshes returns them in order.
func (s *Server) Refreshes() []Refresh {
	defer s.lock()()
	return slices.Clone(s.refreshes)
}

// Writes returns the account of each run of the tool write.
func (s *Server) Writes() []string {
	defer s.lock()()
	return slices.Clone(s.writes)
}
