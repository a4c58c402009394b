package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/baton-agent/baton/pkg/internal/config"
)

const (
	maxResponseBytes = 16 << 20
	maxRedirects     = 3
)

// transport adds the configured headers, keeps them on one host, bounds responses, and watches each call leave.
type transport struct {
	base    http.RoundTripper
	headers http.Header
	// endpoint follows the redirects that connecting meets, so that a call never has to.
	endpoint atomic.Pointer[url.URL]
	// bearer holds a person's token, if the client is for one, and rejected the last that was turned away.
	bearer   *atomic.Pointer[string]
	rejected atomic.Pointer[Unauthorized]
	// handshake holds the context of connecting, until that has succeeded.
	handshake atomic.Pointer[context.Context]
}

func newTransport(base http.RoundTripper, address string, headers http.Header) (*transport, error) {
	u, err := url.Parse(address)
	if err != nil || !config.IsHTTPURL(address) {
		return nil, errors.New("with its secrets filled in, the url is not an http or https URL")
	}
	t := &transport{base: base, headers: headers}
	if password, _ := u.User.Password(); u.User != nil && headers.Get("Authorization") == "" {
		(&http.Request{Header: headers}).SetBasicAuth(u.User.Username(), password)
	}
	t.endpoint.Store(u)
	return t, nil
}

func (t *transport) origin() string { return origin(t.endpoint.Load()) }

func origin(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

func neverRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	// When connecting is given up, the SDK's notice of cancellation is needless, and would race with its closing.
	if ctx := t.handshake.Load(); ctx != nil && (*ctx).Err() != nil && req.Method == http.MethodPost {
		_ = req.Body.Close()
		return nil, (*ctx).Err()
	}
	a, _ := req.Context().Value(attemptKey{}).(*attempt)
	send := t.sendOther
	// The call is its context's first POST. A notice of cancellation may follow, or a GET that resumes the answer.
	if a != nil && req.Method == http.MethodPost && a.claimFirstPost() {
		send = func(req *http.Request) (*http.Response, error) { return t.sendCall(req, a) }
	}
	resp, err := send(req)
	if err != nil {
		return nil, err
	}
	resp.Body = &boundedBody{http.MaxBytesReader(nil, resp.Body, maxResponseBytes), a}
	if strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream") {
		resp.Body = &gatedEvents{Closer: resp.Body, stream: bufio.NewReader(resp.Body), attempt: a}
		return resp, nil
	}
	// If the SDK met a read error, as it would when one call is cancelled, it would fail every call in flight.
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && a.needsGate(len(body)) {
		err = a.pass.enter()
	}
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func (t *transport) prepare(req *http.Request) *http.Request {
	out := req.Clone(req.Context())
	out.URL, out.Host = t.endpoint.Load(), t.headers.Get("Host")
	for name, values := range t.headers {
		if _, protocol := out.Header[name]; !protocol {
			out.Header[name] = values
		}
	}
	if token := t.bearer.Load(); token != nil {
		out.Header.Set("Authorization", "Bearer "+*token)
	}
	return out
}

func (t *transport) sendCall(req *http.Request, a *attempt) (*http.Response, error) {
	out := t.prepare(req)
	// Without GetBody, net/http cannot send the request again.
	out.Body, out.GetBody = &watchedBody{req.Body, a}, nil
	a.inSession.Store(req.Header.Get("Mcp-Session-Id") != "")
	resp, err := t.send(out)
	if err == nil {
		a.status.Store(int32(resp.StatusCode))
	}
	return resp, err
}

// sendOther sends a request that does no harm if it is repeated.
func (t *transport) sendOther(req *http.Request) (*http.Response, error) {
	for redirects := 0; ; redirects++ {
		out := t.prepare(req)
		if _, set := out.Header["Idempotency-Key"]; !set {
			// A nil header is not sent. It lets net/http retry on a connection that died while Lambda had us frozen.
			out.Header["Idempotency-Key"] = nil
		}
		if req.GetBody != nil {
			out.Body, _ = req.GetBody() // The SDK's bodies are in memory.
		}
		resp, err := t.send(out)
		if err != nil || resp.StatusCode/100 != 3 {
			return resp, err
		}
		_ = resp.Body.Close()
		to, err := out.URL.Parse(resp.Header.Get("Location"))
		switch {
		case err != nil || redirects == maxRedirects:
			return nil, errors.New("the server's redirects lead nowhere; check the url")
		case origin(to) != origin(out.URL):
			return nil, fmt.Errorf("the server redirects to %s, "+
				"which is not followed; if you trust it, make it the url", origin(to))
		default:
			t.endpoint.Store(to)
		}
	}
}

// attempt is what the transport saw of one try at a call.
type attempt struct {
	claimed   atomic.Bool
	inSession atomic.Bool
	body      atomic.Int32
	status    atomic.Int32
	tooLarge  atomic.Bool
	pass      *gatePass
}

// claimFirstPost reports true the first time that it is called.
func (a *attempt) claimFirstPost() bool { return a.claimed.CompareAndSwap(false, true) }

type attemptKey struct{}

func watch(ctx context.Context) (context.Context, *attempt) {
	a := new(attempt)
	return context.WithValue(ctx, attemptKey{}, a), a
}

// The states of a call's request body.
const (
	unread int32 = iota
	read
	withheld
)

// withhold reports whether no byte of the call has left, and if so makes sure that none will.
func (a *attempt) withhold() bool {
	return a.status.Load() == 0 && a.body.CompareAndSwap(unread, withheld)
}

type watchedBody struct {
	io.ReadCloser
	attempt *attempt
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.attempt.body.CompareAndSwap(unread, read)
	if b.attempt.body.Load() == withheld {
		return 0, errors.New("the call was given up")
	}
	return b.ReadCloser.Read(p)
}

type boundedBody struct {
	io.ReadCloser
	// attempt is nil outside a call.
	attempt *attempt
}

func (b *boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		if b.attempt != nil {
			b.attempt.tooLarge.Store(true)
		}
		err = fmt.Errorf("the response is over %d MiB", maxResponseBytes>>20)
	}
	return n, err
}
