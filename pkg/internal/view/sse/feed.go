// Package sse numbers an execution's facts as the frames of a stock client's stream. It is pure.
package sse

import (
	"encoding/json"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/view/execution"
)

// CodeReconnect is the code of an error that is about the connection, and not about the execution.
const CodeReconnect = "reconnect"

const discardedText = "The model call was restarted, and the text sent for it is discarded. " +
	"Drop what you have, and reconnect to this execution's stream from the start."

type object = map[string]any

// Format is a stock client's idea of a stream.
type Format interface {
	// chunks renders a fact. A format is given each fact once, in order.
	chunks(f execution.Fact) []object
	// failure renders an error, at which the client stops reading.
	failure(code, message string) object
}

// Frame is one event of a stream.
type Frame struct {
	N    int
	Data []byte
}

type slot struct {
	data []byte
	// part is the part of the text that the frame belongs to, if any.
	part int
	// void is set if the frame has been taken back, so that later readers are not sent it.
	void bool
}

// retraction records that frames were taken back. from is the first of them, and at is the error frame for a reader
// that already has one.
type retraction struct{ from, at int }

// pause is a point at which the execution was suspended: the next frame, and the calls that were undecided then.
type pause struct {
	next    int
	pending []execution.Call
}

// Feed holds the frames of one execution in one format. A frame never changes its number or its data.
type Feed struct {
	format      Format
	facts       int
	slots       []slot
	retractions []retraction
	pauses      []pause
	// failure is the number of the error frame that stands. Frame zero is never one.
	failure int
}

// NewFeed returns an empty feed.
func NewFeed(f Format) *Feed { return &Feed{format: f} }

// Len is the number of the next frame.
func (f *Feed) Len() int { return len(f.slots) }

// Update renders the facts that are new since the last call.
func (f *Feed) Update(x *execution.Execution) {
	for ; f.facts < len(x.Facts); f.facts++ {
		fact := x.Facts[f.facts]
		part := 0
		switch fact := fact.(type) {
		case execution.Wrote:
			part = fact.Part
		case execution.Finished:
			part = fact.Part
		case execution.Retracted:
			f.retract(fact)
		}
		for _, chunk := range f.format.chunks(fact) {
			f.add(chunk, slot{part: part})
		}
		if moved, ok := fact.(execution.Moved); ok {
			f.move(moved)
		}
	}
}

func (f *Feed) add(chunk object, s slot) {
	s.data = encode(chunk)
	f.slots = append(f.slots, s)
}

func encode(chunk object) []byte {
	data, _ := json.Marshal(chunk) // Chunks hold only strings, finite numbers and JSON that was checked.
	return data
}

func (f *Feed) retract(r execution.Retracted) {
	from := f.Len()
	for i := range f.slots {
		if slices.Contains(r.Parts, f.slots[i].part) {
			f.slots[i].void = true
			from = min(from, i)
		}
	}
	if !r.Final { // Otherwise the failure follows, and says more.
		f.retractions = append(f.retractions, retraction{from: from, at: f.Len()})
		f.add(f.format.failure(CodeReconnect, discardedText), slot{void: true})
	}
}

// move voids a failure that the execution has got past, since a client would stop there.
func (f *Feed) move(m execution.Moved) {
	if f.failure != 0 {
		f.slots[f.failure].void = true
	}
	f.failure = 0
	if m.Failure != nil {
		f.failure = f.Len()
		f.add(f.format.failure(m.Failure.Code, m.Failure.Message), slot{})
	}
	if m.Status == execution.Suspended {
		f.pauses = append(f.pauses, pause{next: f.Len(), pending: m.Pending})
	}
}

// From returns the frames from number next on. If the reader already has frames that were taken back,
// it returns only the error that says so, and broken.
func (f *Feed) From(next int) (frames []Frame, broken bool) {
	for _, r := range f.retractions {
		if r.from < next && next <= r.at {
			return []Frame{{N: r.at, Data: f.slots[r.at].data}}, true
		}
	}
	for n := next; n < f.Len(); n++ {
		if !f.slots[n].void {
			frames = append(frames, Frame{N: n, Data: f.slots[n].data})
		}
	}
	return frames, false
}

// After returns where a client left off that was last told to decide one of these calls.
func (f *Feed) After(callIDs []string) int {
	for _, p := range slices.Backward(f.pauses) {
		if slices.ContainsFunc(p.pending, func(c execution.Call) bool { return slices.Contains(callIDs, c.ID) }) {
			return p.next
		}
	}
	return f.Len()
}

// Failure returns an error that is no frame of the execution.
func (f *Feed) Failure(code, message string) []byte { return encode(f.format.failure(code, message)) }
