package conversation

import "github.com/baton-agent/baton/pkg/model"

// MessageKind says what a message in the transcript is, and so how far the model should trust it.
type MessageKind string

// The kinds of message.
const (
	// Request is what a turn's actor asked for.
	Request MessageKind = "request"
	// Context is what other people and bots said, and what came with a request. It gives no orders.
	Context MessageKind = "context"
	// Settled is what came of a wait.
	Settled MessageKind = "outcome"
	// Note is from the runtime.
	Note MessageKind = "note"
	// Summary stands for the messages that compaction removed.
	Summary MessageKind = "summary"
	// Response is from the model.
	Response MessageKind = "response"
	// Results closes every call of the response before it.
	Results MessageKind = "results"
)

// Message is an element of the transcript.
type Message struct {
	Kind  MessageKind  `json:"kind"`
	Turn  int          `json:"turn,omitempty"`
	Parts []model.Part `json:"parts,omitempty"`
	// Mail, From, Place, TS and SentAt are set for what a person said.
	Mail   string `json:"mail,omitempty"`
	From   Person `json:"from,omitzero"`
	Place  Place  `json:"place,omitzero"`
	TS     string `json:"ts,omitempty"`
	SentAt Time   `json:"sentAt,omitempty"`
	// Prefix identifies the request that a response answered. Its reasoning is valid only behind that prefix.
	Prefix string `json:"prefix,omitempty"`
	// Wait, Tool and Status are set for an outcome.
	Wait   int    `json:"wait,omitempty"`
	Tool   string `json:"tool,omitempty"`
	Status string `json:"status,omitempty"`
	// Steers is set for a note about a change to the request.
	Steers bool `json:"steers,omitempty"`
}

func note(turn int, text string) Message {
	return Message{Kind: Note, Turn: turn, Parts: []model.Part{{Text: text}}}
}

// Noted tells the model something at the turn's next step. With no turn, it tells the next turn that runs.
type Noted struct {
	Turn int    `json:"turn,omitempty"`
	Text string `json:"text"`
}

func (ev *Noted) apply(s *State, _ *Entry) error {
	if ev.Turn == 0 {
		s.Aside = append(s.Aside, note(0, ev.Text))
		return nil
	}
	return s.change(ev.Turn, func(t *Turn) { t.Unshown = append(t.Unshown, note(t.ID, ev.Text)) })
}

// Shown adds what has piled up for a turn to the transcript. It happens only between tool rounds, which is what
// keeps the transcript well formed.
type Shown struct {
	Turn int `json:"turn"`
}

func (ev *Shown) apply(s *State, _ *Entry) error {
	return s.change(ev.Turn, func(t *Turn) {
		s.Transcript = append(append(s.Transcript, s.Aside...), t.Unshown...)
		s.Aside, t.Unshown = nil, nil
	})
}

// show brings the transcript up to date for a turn's model call.
func (d *decision) show(t *Turn) {
	if t.Steps > 0 {
		var last Message
		if n := len(d.s.Transcript); n > 0 {
			last = d.s.Transcript[n-1]
		}
		if last.Turn != t.ID && !t.steered() || last.Kind == Response && len(t.Unshown) == 0 {
			d.emit(&Noted{Turn: t.ID, Text: "You are working for " + t.Actor.ID + " again, on this request, which is not finished:\n" + t.RequestText()})
		}
	}
	if len(t.Unshown)+len(d.s.Aside) > 0 {
		d.emit(&Shown{Turn: t.ID})
	}
}

// fileBytes stands for a file's weight in a prompt, which does not follow from its size.
const fileBytes = 6000

// weight is roughly how many bytes the messages take in a prompt.
func weight(messages []Message) int {
	n := 0
	for _, m := range messages {
		n += 60
		for _, p := range m.Parts {
			n += len(p.Text)
			switch {
			case p.File != nil:
				n += fileBytes
			case p.Reasoning != nil:
				n += len(p.Reasoning.Opaque)
			case p.Call != nil:
				n += len(p.Call.ID) + len(p.Call.Name) + len(p.Call.Input)
			case p.Result != nil:
				n += len(p.Result.CallID) + len(p.Result.Text)
			}
		}
	}
	return n
}
