package conversation

import (
	"cmp"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

const (
	// auditBatch is the most records in one write.
	auditBatch = 50
	// auditInput and auditDetail are how many bytes a record keeps of the arguments and of the result.
	auditInput  = 4000
	auditDetail = 500
)

// Record is the audit record of a tool call or a decision. It is kept apart from the conversation, and outlives it.
type Record struct {
	// N numbers a conversation's records.
	N     int    `json:"n"`
	At    Time   `json:"at"`
	Agent string `json:"agent"`
	Turn  int    `json:"turn,omitempty"`
	// Kind is "call", or the kind of a wait that has ended.
	Kind      string `json:"kind"`
	Requester string `json:"requester"`
	Channel   string `json:"channel,omitempty"`
	Tool      string `json:"tool"`
	Input     string `json:"input,omitempty"`
	// By is who approved or decided.
	By string `json:"by,omitempty"`
	// Outcome is a wait's ending, or for a call "ok", "error", "unknown", "started" or "not run".
	Outcome string `json:"outcome"`
	Detail  string `json:"detail,omitempty"`
}

func (s *State) audit(r Record, a Actor) {
	s.Last.Record++
	r.N, r.Agent, r.Requester, r.Channel = s.Last.Record, s.agentOf(s.Turn(r.Turn)), a.ID, a.Place.Channel
	r.Tool, r.Input, r.Detail = clip.End(r.Tool, 128), clip.End(r.Input, auditInput), clip.End(r.Detail, auditDetail)
	s.Audit = append(s.Audit, r)
}

// Outcome names a call's result in a word, unless it opened a wait.
func (c *Call) Outcome(r *Result) string {
	switch {
	case r.Unknown:
		return "unknown"
	case c.Replay == "":
		return "not run"
	case r.IsError:
		return "error"
	}
	return "ok"
}

func (s *State) auditCall(t *Turn, c *Call, at Time) {
	r := Record{At: at, Turn: t.ID, Kind: "call", Tool: c.Call.Name, Input: c.Call.Input, By: c.ApprovedBy, Outcome: c.Outcome(c.Result), Detail: c.Result.Text}
	granted := slices.ContainsFunc(s.Grants, func(g Grant) bool { return g.covers(c.Call.Name, t.Actor.ID) })
	if r.By == "" && c.Replay != "" && granted {
		r.By = t.Actor.ID // Only the requester can choose "Always allow".
	}
	switch w := s.Wait(c.Result.Wait); {
	case w != nil && w.Kind == WaitApproval: // Its decision is recorded, and then the call itself.
		return
	case w != nil && w.Kind == WaitSignIn:
		r.Outcome = "not run"
	case w != nil:
		r.Outcome = "started"
	}
	s.audit(r, t.Actor)
}

// auditWait leaves a relayed wait to the conversation that opened it.
func (s *State) auditWait(w *Wait, end *Settlement) {
	if w.For.ID == "" {
		s.audit(Record{
			At: end.At, Turn: w.Turn, Kind: string(w.Kind), Tool: w.Tool, Input: cmp.Or(w.Input, w.Task),
			By: end.By, Outcome: string(end.Ending), Detail: end.Text,
		}, w.Actor)
	}
}
