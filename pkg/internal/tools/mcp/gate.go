package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"sync"
)

// largeBytes is the size from which a message waits at the gate.
const largeBytes = 1 << 20

// Gate lets the clients that share it decode one large message at a time. The SDK holds several copies of a message
// while it decodes it, so a round of parallel calls could otherwise fill the worker's memory.
//
// A slow server holds up no other. A message comes to the gate only when all of it has arrived. An answer keeps the
// gate until its call returns, which follows at once, and any other message only until the SDK reads on.
type Gate struct{ taken chan struct{} }

// NewGate returns an open gate.
func NewGate() *Gate { return &Gate{taken: make(chan struct{}, 1)} }

// gatePass is one call's use of a gate.
type gatePass struct {
	gate *Gate
	call context.Context

	mu     sync.Mutex
	inside bool
}

// newPass returns a pass that leaves the gate, at the latest, when the call's context ends.
func (g *Gate) newPass(call context.Context) *gatePass {
	p := &gatePass{gate: g, call: call}
	context.AfterFunc(call, p.leave)
	return p
}

// enter waits until the call has the gate.
func (p *gatePass) enter() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inside {
		return nil
	}
	if err := p.call.Err(); err != nil { // Nothing would free the gate again.
		return err
	}
	select {
	case p.gate.taken <- struct{}{}:
		p.inside = true
		return nil
	case <-p.call.Done():
		return p.call.Err()
	}
}

func (p *gatePass) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inside {
		p.inside = false
		<-p.gate.taken
	}
}

// needsGate reports whether a message of that size has to wait at the gate. Outside a call, the attempt is nil.
func (a *attempt) needsGate(size int) bool { return a != nil && size >= largeBytes }

// gatedEvents passes a stream on in whole events, and holds each large one back until the call has the gate.
type gatedEvents struct {
	io.Closer
	stream  *bufio.Reader
	attempt *attempt

	// event is what is left of the present event, and err what follows it.
	event []byte
	err   error
	// leaveAfter is set if the present event has the gate and is not an answer.
	leaveAfter bool
}

func (g *gatedEvents) Read(p []byte) (int, error) {
	if len(g.event) == 0 && g.leaveAfter { // The SDK asks for more only when it has decoded the last event.
		g.leaveAfter = false
		g.attempt.pass.leave()
	}
	if len(g.event) == 0 && g.err == nil {
		g.event, g.err = g.nextEvent()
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

func (g *gatedEvents) nextEvent() ([]byte, error) {
	event, err := readEvent(g.stream)
	if !g.attempt.needsGate(len(event)) {
		return event, err
	}
	if err := g.attempt.pass.enter(); err != nil {
		return nil, err
	}
	g.leaveAfter = !isAnswer(event)
	return event, err
}

// isAnswer reports whether an event holds a JSON-RPC response, as opposed to a notification or a request.
func isAnswer(event []byte) bool {
	var lines [][]byte
	for line := range bytes.Lines(event) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			lines = append(lines, data)
		}
	}
	var data []byte
	if len(lines) == 1 {
		data = lines[0] // Not a copy, as it is large.
	} else {
		data = bytes.Join(lines, nil)
	}
	var message struct{ Result, Error present }
	return json.Unmarshal(data, &message) == nil && bool(message.Result || message.Error)
}

// present notes that a JSON field is there, without decoding it.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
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
