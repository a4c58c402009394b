package conversation

import (
	"errors"
	"slices"

	"github.com/baton-agent/baton/pkg/model"
)

// bytesPerToken errs on the low side, so that an estimate errs on the high side.
const bytesPerToken = 3

const lostSummary = "Earlier messages were removed to make room, and could not be summarised. " +
	"If you need something from them, say that you no longer have it."

// Measure is a model's own count of the first messages of the transcript, with the prompt and the tools.
type Measure struct {
	Messages int `json:"messages"`
	Tokens   int `json:"tokens"`
}

// tokens estimates the size of the next request.
func (s *State) tokens() int {
	counted := min(max(s.Measured.Messages, 0), len(s.Transcript))
	return s.Measured.Tokens + weight(s.Transcript[counted:])/bytesPerToken
}

// Summarise asks a model to stand in for the start of the transcript.
type Summarise struct {
	Start    Key
	Turn     int
	Actor    Actor
	Messages []Message
	// Left is the rest of the turn's budget. Once failed calls have used it, no further model is asked.
	Left Share
}

// Key implements [Effect].
func (e Summarise) Key() Key { return e.Start }

// compact starts a summary when the window is three quarters full, and once more after an overflow.
func (d *decision) compact(t *Turn) bool {
	overflowed := t.Attempt.Overflows > 0
	if t.Attempt.Compacted || !overflowed && d.s.tokens() < d.Rules.Window*3/4 {
		return false
	}
	keep := d.Rules.Window / 5 * bytesPerToken
	if overflowed { // The estimate was wrong, so keep nothing on its word.
		keep = 0
	}
	cut := cutPoint(d.s.Transcript, keep)
	if !slices.ContainsFunc(d.s.Transcript[:cut], func(m Message) bool { return !d.s.pinned(m) }) {
		return false
	}
	d.emit(&ModelStarted{Turn: t.ID, Model: d.Rules.Models[0], Compacting: cut})
	caps, used := d.caps(), t.committed()
	d.perform(Summarise{
		Start: Key(t.Attempt.Start.ID), Turn: t.ID, Actor: t.Actor, Messages: d.s.Transcript[:cut:cut],
		Left: Share{Dollars: caps.Dollars - used.Dollars, Tokens: caps.Tokens - used.Unpriced},
	})
	return true
}

// cutPoint keeps the newest messages that fit in keep bytes, and never parts calls from their results.
func cutPoint(transcript []Message, keep int) int {
	cut := len(transcript)
	for i := len(transcript) - 1; i >= 0; i-- {
		if keep -= weight(transcript[i : i+1]); keep < 0 {
			break
		}
		if transcript[i].Kind != Results {
			cut = i
		}
	}
	return cut
}

// pinned reports whether a message is a request that is still being worked on, which stays word for word.
func (s *State) pinned(m Message) bool {
	t := s.Turn(m.Turn)
	return m.Kind == Request && t != nil && t.Phase != PhaseEnded
}

// Summarised is the outcome of [Summarise]. Text is empty if no model could do it.
type Summarised struct {
	Start Key
	Text  string
	Spend Spend
}

// Compacted replaces the first Cut messages with a summary. With a Cut of zero it only records the attempt.
type Compacted struct {
	Turn    int    `json:"turn"`
	Cut     int    `json:"cut,omitempty"`
	Summary string `json:"summary,omitempty"`
	Spend   Spend  `json:"spend,omitzero"`
}

func (ev *Compacted) apply(s *State, e *Entry) error {
	if ev.Cut < 0 || ev.Cut > len(s.Transcript) {
		return errors.New("the cut is outside the transcript")
	}
	return s.change(ev.Turn, func(t *Turn) {
		s.modelCallEnded(t, ev.Spend, e)
		t.Attempt.Compacted = true
		if ev.Cut == 0 {
			return
		}
		kept := []Message{{Kind: Summary, Turn: t.ID, Parts: []model.Part{{Text: ev.Summary}}}}
		for _, m := range s.Transcript[:ev.Cut] {
			if s.pinned(m) {
				kept = append(kept, m)
			}
		}
		s.Transcript, s.Measured = slices.Concat(kept, s.Transcript[ev.Cut:]), Measure{}
	})
}

// settle keeps the history when summarising fails, until the model really cannot take it.
func (o Summarised) settle(d *decision) {
	t, _ := d.s.step(o.Start)
	if t == nil {
		return
	}
	ev := &Compacted{Turn: t.ID, Cut: t.Attempt.Compacting, Summary: o.Text, Spend: o.Spend}
	switch {
	case o.Text != "":
	case t.Attempt.Overflows > 0:
		ev.Summary = lostSummary
		if first := d.s.Transcript[0]; first.Kind == Summary && model.Text(first.Parts) != lostSummary {
			ev.Summary = model.Text(first.Parts) + "\n\n" + lostSummary
		}
	default:
		ev.Cut = 0
	}
	d.emit(ev)
}
