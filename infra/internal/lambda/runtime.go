package lambda

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
)

// runtimeAPI is the server side of Lambda's Runtime API, for one process.
type runtimeAPI struct {
	function string
	ready    chan struct{} // Closed when the process first asks for an event.
	once     sync.Once
	next     chan *call
	posted   chan posted
	current  atomic.Pointer[call]
}

// posted is what a process reported about one call.
type posted struct {
	result
	id string
	// crashing is set after a panic, which the Go runtime reports just before it exits.
	crashing bool
}

func newRuntimeAPI(function string) *runtimeAPI {
	return &runtimeAPI{
		function: function, ready: make(chan struct{}), next: make(chan *call), posted: make(chan posted),
	}
}

func (a *runtimeAPI) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2018-06-01/runtime/invocation/next", a.serveNext)
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/response", a.serveResponse)
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/error", a.serveError)
	return mux
}

func (a *runtimeAPI) serveNext(w http.ResponseWriter, r *http.Request) {
	a.once.Do(func() { close(a.ready) })
	select {
	case c := <-a.next:
		a.current.Store(c)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", c.id)
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(c.deadline.UnixMilli(), 10))
		w.Header().Set("Lambda-Runtime-Invoked-Function-Arn",
			"arn:aws:lambda:us-east-1:000000000000:function:"+a.function)
		_, _ = w.Write(c.event) // A process that cannot take it is dying, which the call will learn.
	case <-r.Context().Done():
	}
}

func (a *runtimeAPI) serveResponse(w http.ResponseWriter, r *http.Request) {
	if c := a.current.Load(); c != nil && c.stream != nil && r.Header.Get("Content-Type") == streamType {
		if _, err := io.Copy(ignoreErrors{c.stream}, r.Body); err == nil { // Otherwise the process died as it wrote.
			a.post(w, r, posted{})
		}
		return
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, MaxPayload+1))
	switch {
	case err != nil: // The process died as it wrote.
	case len(body) > MaxPayload:
		err = fmt.Errorf("%w: its response is over %d bytes", ErrHandler, MaxPayload)
		a.post(w, r, posted{result: result{err: err}, crashing: true})
	default:
		a.post(w, r, posted{result: result{response: body}})
	}
}

func (a *runtimeAPI) serveError(w http.ResponseWriter, r *http.Request) {
	var report struct {
		Message string            `json:"errorMessage"`
		Stack   []json.RawMessage `json:"stackTrace"`
	}
	if err := json.NewDecoder(io.LimitReader(r.Body, MaxPayload)).Decode(&report); err != nil {
		report.Message = "no reason given"
	}
	err := fmt.Errorf("%w: %s", ErrHandler, report.Message)
	a.post(w, r, posted{result: result{err: err}, crashing: len(report.Stack) > 0})
}

func (a *runtimeAPI) post(w http.ResponseWriter, r *http.Request, p posted) {
	p.id = r.PathValue("id")
	select {
	case a.posted <- p:
		w.WriteHeader(http.StatusAccepted)
	case <-r.Context().Done():
	}
}
