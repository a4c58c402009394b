package api

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/baton-agent/baton/pkg/internal/view/execution"
	"github.com/baton-agent/baton/pkg/internal/view/sse"
)

// keepAlive is the longest silence on a stream.
const keepAlive = 10 * time.Second

// streamWriter writes server-sent events.
type streamWriter struct {
	w     http.ResponseWriter
	wrote time.Time
	// gone is set once a write has failed.
	gone bool
}

// beginStream sends the headers, and a comment that makes every proxy pass them on.
func (e *exchange) beginStream() *streamWriter {
	e.w.Header().Set("Content-Type", "text/event-stream")
	e.w.Header().Set("X-Accel-Buffering", "no")
	e.w.WriteHeader(http.StatusOK)
	e.streaming = true
	out := &streamWriter{w: e.w}
	out.keepAlive()
	return out
}

func (s *streamWriter) printf(format string, args ...any) {
	if _, err := fmt.Fprintf(s.w, format, args...); err != nil {
		s.gone = true
	}
	if f, ok := s.w.(http.Flusher); ok { // Lambda's writer has no buffer.
		f.Flush()
	}
	s.wrote = time.Now()
}

func (s *streamWriter) keepAlive() {
	if time.Since(s.wrote) >= keepAlive {
		s.printf(": keep-alive\n\n")
	}
}

// stream sends an execution's frames from number next on, until it stops running.
func (e *exchange) stream(c *tracker, feed *sse.Feed, next int) error {
	feed.Update(c.x)
	if next > feed.Len() {
		return badRequest("The stream cannot start at frame %d, since the execution has %d so far.", next, feed.Len())
	}
	out := e.beginStream()
	broken := false
	err := c.until(e.ctx, func() bool {
		var frames []sse.Frame
		feed.Update(c.x)
		frames, broken = feed.From(next)
		for _, f := range frames {
			out.printf("id: %d\ndata: %s\n\n", f.N, f.Data)
		}
		next = feed.Len()
		out.keepAlive()
		return broken || out.gone || c.x.Status != execution.Running
	})
	switch {
	case err == nil && broken: // The last frame has told the client to reconnect.
	case err == nil:
		out.printf("data: [DONE]\n\n")
	case errors.Is(err, errForgotten):
		p := e.explain(err)
		out.printf("data: %s\n\n", feed.Failure(p.code, p.detail))
	default: // A stock client takes a stream that merely ends for a complete answer.
		why := "This connection has reached its time limit."
		if e.ctx.Err() == nil {
			why = e.explain(err).detail
		}
		out.printf("data: %s\n\n", feed.Failure(sse.CodeReconnect, why+" The execution goes on: reconnect to its stream."))
	}
	return nil
}

// startIndex is the number of the first frame that the caller wants. With both headers the later one counts, since a
// client that reconnects by itself also repeats those of its first request.
func (e *exchange) startIndex() (next int, err error) {
	// The first header names the next frame and the second the last one received, so the index is what to add.
	for after, name := range []string{"X-Stream-Start-Index", "Last-Event-ID"} {
		text := e.r.Header.Get(name)
		if text == "" {
			continue
		}
		n, err := strconv.ParseUint(text, 10, 30)
		if errors.Is(err, strconv.ErrRange) {
			return 0, badRequest("%s is past the end of the stream.", name)
		}
		if err != nil {
			return 0, badRequest("%s is %.40q, and must be a frame's number: a whole number from 0.", name, text)
		}
		next = max(next, int(n)+after)
	}
	return next, nil
}

func (e *exchange) streamExecution() error {
	c, err := e.locate(e.r.PathValue("id"))
	if err != nil {
		return err
	}
	next, err := e.startIndex()
	if err != nil {
		return err
	}
	return e.stream(c, sse.NewFeed(e.openAI(c)), next)
}
