package page

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"time"
)

const (
	maxBody = 1 << 20
	// callLimit bounds the wait for AWS.
	callLimit = 30 * time.Second
)

// refusal is an error that has its own status.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// endpoint answers in JSON. An error is told in full, since the reader is the operator whose credentials met it.
type endpoint func(*http.Request) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), callLimit)
	defer cancel()
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	answer, err := e(r.WithContext(ctx))
	status := http.StatusOK
	if err != nil {
		answer = map[string]string{"error": err.Error()}
		status = http.StatusBadGateway
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		status = refused.status
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // It fails only if the client has left.
}

// command takes only JSON. A form cannot send that, and another site's script would need a CORS header that is never
// sent.
func command[T any](do func(*http.Request, T) (any, error)) endpoint {
	return func(r *http.Request) (any, error) {
		if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
			return nil, refuse(http.StatusUnsupportedMediaType, "the Content-Type must be application/json")
		}
		var body T
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil {
			return nil, refuse(http.StatusBadRequest,
				"the body must be a JSON object of up to %d bytes: %v", maxBody, err)
		}
		return do(r, body)
	}
}
