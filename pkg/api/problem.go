package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// retryHeader, set to false, keeps OpenAI's clients from repeating a request that has started an execution.
const retryHeader = "X-Should-Retry"

// problem is an error that the caller is told in full.
type problem struct {
	status       int
	code, detail string
}

func (p *problem) Error() string { return p.detail }

func refuse(status int, code, format string, args ...any) error {
	return &problem{status: status, code: code, detail: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "bad_request", format, args...)
}

func notFound(what string) error {
	return refuse(http.StatusNotFound, "not_found", "This key has no such %s.", what)
}

// explain logs an error, and returns what the caller may know of it.
func (e *exchange) explain(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		e.log.Info("request refused", "status", p.status, "code", p.code)
		return p
	}
	if e.r.Context().Err() == nil {
		e.log.Error("request failed", "error", err)
		e.p.Metrics.Count(metrics.APIErrors, 1)
	}
	if state.Unreadable(err) {
		const detail = "The conversation's log cannot be read. The API function's log says why."
		return &problem{http.StatusServiceUnavailable, "unreadable", detail}
	}
	return &problem{http.StatusServiceUnavailable, "unavailable", "The store or the secrets could not be reached. Try again."}
}

func (e *exchange) fail(err error) {
	p, h := e.explain(err), e.w.Header()
	switch {
	case e.streaming:
		return
	case p.status == http.StatusUnauthorized:
		h.Set("WWW-Authenticate", "Bearer")
	case p.status == http.StatusTooManyRequests, p.status == http.StatusServiceUnavailable:
		h.Set("Retry-After", "2")
	}
	e.send(p.status, "application/problem+json", map[string]any{
		"title": http.StatusText(p.status), "status": p.status, "code": p.code, "detail": p.detail,
		"error": map[string]string{"code": p.code, "message": p.detail}, // Where OpenAI's clients look.
	})
}

func (e *exchange) reply(status int, body any) { e.send(status, "application/json", body) }

func (e *exchange) send(status int, mediaType string, body any) {
	e.w.Header().Set("Content-Type", mediaType)
	e.w.WriteHeader(status)
	_ = json.NewEncoder(e.w).Encode(body) // Nobody is left to tell.
}
