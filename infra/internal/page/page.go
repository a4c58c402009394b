// Package page serves the page: a chat with the Slack stand-in, and each conversation's timeline. It is plain
// JavaScript with no build step; package.json is for its checks alone.
package page

import (
	"crypto/subtle"
	"embed"
	"net/http"
	"os"

	"github.com/baton-agent/baton/infra/internal/loopback"
	"github.com/baton-agent/baton/pkg/ops"
)

//go:embed assets
var assets embed.FS

// policy allows the page's own files and nothing else. With Trusted Types and no policy, no string can become HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Options says what the page shows.
type Options struct {
	// Title names the stack.
	Title string
	Ops   *ops.Client
	// Key, if set, must come with every call, which keeps out the machine's other users.
	Key string
	// Chat is nil without the stand-in.
	Chat *Chat
	// Busy lists the workers that may be killed. It is nil for a deployed stack.
	Busy func() []*os.Process
}

// setup tells the browser which parts there are.
type setup struct {
	Title  string   `json:"title"`
	Chat   bool     `json:"chat"`
	Local  bool     `json:"local"`
	Stages []string `json:"stages"`
}

// New returns the handler of / and all below /page/.
func New(opts Options) http.Handler {
	api := http.NewServeMux()
	api.Handle("GET /page/api/setup", endpoint(func(*http.Request) (any, error) {
		return setup{Title: opts.Title, Chat: opts.Chat != nil, Local: opts.Busy != nil, Stages: ops.Stages()}, nil
	}))
	o := operator{opts.Ops, opts.Chat}
	api.Handle("GET /page/api/conversations", endpoint(o.list))
	api.Handle("GET /page/api/timeline", endpoint(o.timeline))
	api.Handle("POST /page/api/steer", command(o.steer))
	if c := opts.Chat; c != nil {
		api.Handle("GET /page/api/thread", endpoint(c.thread))
		api.Handle("POST /page/api/say", command(c.say))
		api.Handle("POST /page/api/click", command(c.click))
		api.Handle("POST /page/api/stop", command(c.stop))
	}
	if opts.Busy != nil {
		k := &killer{busy: opts.Busy}
		api.Handle("GET /page/api/workers", endpoint(k.workers))
		api.Handle("POST /page/api/kill", command(k.kill))
	}

	mux := http.NewServeMux()
	mux.Handle("/page/api/", requireKey(opts.Key, api))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/index.html")
	})
	mux.Handle("GET /page/assets/{file}", http.StripPrefix("/page/", http.FileServerFS(assets)))
	return withSecurityHeaders(loopback.Guard(mux))
}

func withSecurityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// requireKey requires the key in a header. A cookie would also be sent to every other port of this machine.
func requireKey(key string, next http.Handler) http.Handler {
	if key == "" {
		return next
	}
	refused := endpoint(func(*http.Request) (any, error) {
		return nil, refuse(http.StatusUnauthorized, "open the address that `baton console` printed, with its key")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+key)) == 1 {
			next.ServeHTTP(w, r)
		} else {
			refused.ServeHTTP(w, r)
		}
	})
}
