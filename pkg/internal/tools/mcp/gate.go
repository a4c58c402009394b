package mcp

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"sync"
)

// largeBytes is the size from which a message waits at the gate.
const largeBytes = 1 << 20

// Gate lets the clients that share it decode one large answer at a time. The SDK holds several copies of an answer
// while it decodes it, so a round of parallel calls could otherwise fill the worker's memory. An answer comes to the
// gate only when all of it has arrived, so a slow server holds up no other.
type Gate struct{ taken chan struct{} }

// NewGate returns an open gate.
func NewGate() *Gate { return &Gate{taken: make(chan struct{}, 1)} }

// entry returns a function that waits for a call's turn. The turn lasts until the context ends.
func (g *Gate) entry(call context.Context) func() error {
	return sync.OnceValue(func() error {
		select {
		case g.taken <- struct{}{}:
			context.AfterFunc(call, func() { <-g.taken })
			return nil
		case <-call.Done():
			return call.Err()
		}
	})
}

// admit returns once a message of that size may be decoded. Outside a call, the attempt is nil.
func (a *attempt) admit(size int) error {
	if a == nil || size < largeBytes {
		return nil
	}
	return a.enter()
}

// gatedEvents passes a stream on in whole events, each once it is admitted.
type gatedEvents struct {
	io.Closer
	stream  *bufio.Reader
	attempt *attempt

	// event is what is left of the present event, and err what follows it.
	event []byte
	err   error
}

func (g *gatedEvents) Read(p []byte) (int, error) {
	if len(g.event) == 0 && g.err == nil {
		g.event, g.err = readEvent(g.stream)
		if err := g.attempt.admit(len(g.event)); err != nil {
			g.event, g.err = nil, err
		}
	}
	if len(g.event) == 0 {
		return 0, g.err
	}
	n := copy(p, g.event)
	g.event = g.event[n:]
	if len(g.event) == 0 {
		g.event = nil // An empty slice would keep the whole event in memory.
	}
	return n, nil
}

// readEvent reads up to and including the next empty line.
func readEvent(stream *bufio.Reader) ([]byte, error) {
	var event []byte
	for {
		line, err := stream.ReadBytes('\n')
		if event == nil {
			event = line // Not a copy, as it may be large.
		} else {
			event = append(event, line...)
		}
		if err != nil || len(bytes.TrimRight(line, "\r\n")) == 0 {
			return event, err
		}
	}
}
