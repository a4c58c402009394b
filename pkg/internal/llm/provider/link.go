package provider

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// maxStreamBytes bounds a response on the wire, where each token has a few hundred bytes of framing.
	maxStreamBytes = 64 << 20
	maxErrorBytes  = 64 << 10
	maxErrorText   = 2000
)

var (
	errIdle       = errors.New("the service was silent for too long")
	errUnfinished = errors.New("the stream ended without its final event")
	errTooLarge   = errors.New("the response is too large")
)

// link is the HTTP client of one call. It enforces the idle and size limits, and reads error responses itself,
// because each SDK loses some of those that a gateway writes.
type link struct {
	spec    *Spec
	key     string
	headers map[string]string
	files   []heldFile

	cancel context.CancelCauseFunc
	cause  func() error
	idle   *time.Timer
	// sent is false if the call failed on our side, where trying again cannot help.
	sent     bool
	rejected *fault
	body     io.Closer
}

func open(ctx context.Context, spec *Spec) (context.Context, *link) {
	ctx, cancel := context.WithCancelCause(ctx)
	l := &link{spec: spec, cancel: cancel, cause: func() error { return context.Cause(ctx) }}
	l.idle = time.AfterFunc(spec.IdleTimeout, func() { cancel(fmt.Errorf("%w (%s)", errIdle, spec.IdleTimeout)) })
	return ctx, l
}

func (l *link) close() {
	l.cancel(nil)
	l.idle.Stop()
	if l.body != nil {
		_ = l.body.Close() // The call's outcome is already known.
	}
}

// Do sends the call's one request.
func (l *link) Do(req *http.Request) (*http.Response, error) {
	for name, value := range l.headers {
		req.Header.Set(name, value)
	}
	if err := inlineFiles(req, l.files); err != nil {
		return nil, err
	}
	if req.Body != nil {
		// Hide the AWS SDK's WriteTo, which fails once the headers have come and takes the stream down with it.
		req.Body = struct{ io.ReadCloser }{req.Body}
	}
	l.sent = true
	resp, err := l.spec.HTTPClient.Do(req)
	if err != nil {
		return nil, err
	}
	l.body = resp.Body
	resp.Body = &watchedBody{ReadCloser: resp.Body, link: l}
	// Some gateways report a failure as a 200 whose body is JSON and no stream.
	if resp.StatusCode == http.StatusOK && !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json") {
		return resp, nil
	}
	// If the body breaks off, the status still says enough.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
	if resp.StatusCode == http.StatusOK && !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		resp.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), resp.Body)) // A stream with the wrong label.
		return resp, nil
	}
	l.rejected = responseFault(resp, body, time.Now())
	return nil, l.rejected
}

type watchedBody struct {
	io.ReadCloser
	link *link
	read int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	// The timer runs only while we wait, so that a slow consumer is not taken for a silent service.
	b.link.idle.Reset(b.link.spec.IdleTimeout)
	n, err := b.ReadCloser.Read(p)
	b.link.idle.Stop()
	if b.read += n; b.read > maxStreamBytes {
		err = fmt.Errorf("%w: over %d MiB on the wire", errTooLarge, maxStreamBytes>>20)
		b.link.cancel(err)
	}
	return n, err
}

// fault returns what the service said was wrong, if it said anything.
func (l *link) fault(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	return l.rejected
}

// explain classifies a failed call. ctx is the caller's.
func (l *link) explain(ctx context.Context, err error) *model.Error {
	if ctx.Err() != nil {
		return &model.Error{Code: model.Cancelled, Err: context.Cause(ctx)}
	}
	out := &model.Error{Code: model.ProviderUnavailable}
	f := l.fault(err)
	if cause := l.cause(); cause != nil && f == nil {
		err = cause
	}
	known, isKnown := errors.AsType[*model.Error](err)
	switch {
	case f != nil:
		out.Code, out.RetryAfter, err = f.classify(), f.retryAfter, f
		if out.Code == model.InvalidAPIKey && l.spec.API != Bedrock && len(l.secrets()) == 0 {
			out.Code = model.MissingAPIKey
		}
	case isKnown:
		out.Code, err = known.Code, known.Err
	case errors.Is(err, errTooLarge), !l.sent && !errors.Is(err, errIdle):
		out.Code = model.Unknown
	}
	out.Err = fmt.Errorf("%s %s: %s", l.spec.API, l.spec.Model, l.redact(err.Error()))
	return out
}

func (l *link) secrets() []string {
	all := append(slices.Collect(maps.Values(l.headers)), l.key)
	return slices.DeleteFunc(all, func(s string) bool { return s == "" })
}

// redact comes before the cut, which could leave a part of a key that nothing would recognize later.
func (l *link) redact(text string) string {
	vault := secrets.Fixed(nil)
	for _, secret := range l.secrets() {
		vault.Remember(secret)
		vault.Remember(strings.TrimPrefix(secret, "Bearer "))
	}
	if text = vault.Redact(text); len(text) > maxErrorText {
		text = text[:maxErrorText] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
