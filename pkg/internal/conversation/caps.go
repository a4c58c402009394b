package conversation

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/model"
)

// Spend is what model calls used.
type Spend struct {
	model.Usage
	// Dollars is the cost of the calls that have a price.
	Dollars float64 `json:"dollars,omitempty"`
	// Unpriced counts the tokens of the calls that have no price in the config, with cache reads at a tenth.
	Unpriced int `json:"unpriced,omitempty"`
	// Listed and Assumed are the parts of Unpriced that Dollars covers all the same: at a price from Baton's own list,
	// and at the high one that stands in for an unknown price.
	Listed  int `json:"listed,omitempty"`
	Assumed int `json:"assumed,omitempty"`
}

// Add returns the sum.
func (s Spend) Add(o Spend) Spend {
	s.Input += o.Input
	s.Output += o.Output
	s.CacheRead += o.CacheRead
	s.CacheWrite += o.CacheWrite
	s.Dollars += o.Dollars
	s.Unpriced += o.Unpriced
	s.Listed += o.Listed
	s.Assumed += o.Assumed
	return s
}

func (s Spend) less(o Spend) Spend {
	return s.Add(Spend{
		Usage:   model.Usage{Input: -o.Input, Output: -o.Output, CacheRead: -o.CacheRead, CacheWrite: -o.CacheWrite},
		Dollars: -o.Dollars, Unpriced: -o.Unpriced, Listed: -o.Listed, Assumed: -o.Assumed,
	})
}

// Exceeds reports whether the spend has reached either cap. A zero cap is off.
func (s Spend) Exceeds(dollars float64, tokens int) bool {
	return dollars > 0 && s.Dollars >= dollars || tokens > 0 && s.Unpriced >= tokens
}

// Meter holds what a turn's caps count. It is apart from the transcript, so compaction leaves it alone.
type Meter struct {
	Steps  int `json:"steps,omitempty"`
	Slices int `json:"slices,omitempty"`
	// Unserved counts the steps that a provider turned away, and Delays the waits that followed, each of which ends a
	// slice. The caps leave both out, or an outage would kill the turn that it should only block.
	Unserved int `json:"unserved,omitempty"`
	Delays   int `json:"delays,omitempty"`
	// Epoch is the slice that took the last step.
	Epoch    int64 `json:"epoch,omitempty"`
	WorkedMs int64 `json:"workedMs,omitempty"`
	Spend    Spend `json:"spend,omitzero"`
	// CountedTo keeps steps that ran side by side from being counted twice.
	CountedTo Time `json:"countedTo,omitempty"`
	// Allowed is what had been spent when a person last said to go on.
	Allowed Spend `json:"allowed,omitzero"`
}

func (m *Meter) stepStarted(e *Entry) {
	m.Steps++
	if m.Epoch != e.Epoch {
		m.Epoch = e.Epoch
		m.Slices++
	}
}

// stepEnded counts a step's time, unless a crash hides when it stopped.
func (m *Meter) stepEnded(s Start, e *Entry) {
	if s.open() && s.Epoch == e.Epoch {
		m.WorkedMs, m.CountedTo = m.WorkedMs+max(int64(e.At-max(s.At, m.CountedTo)), 0), e.At
	}
}

// withinCaps reports whether a turn may take another step, and otherwise ends or blocks it.
func (d *decision) withinCaps(t *Turn) bool {
	caps := d.caps()
	switch {
	case t.Steps-t.Unserved >= caps.Steps:
		d.fail(t, Failure{Code: CodeStepLimit, Limit: fmt.Sprintf("%d steps", caps.Steps)})
	case t.Slices-t.Delays >= caps.Slices && t.Epoch != d.Epoch:
		d.fail(t, Failure{Code: CodeSliceLimit, Limit: fmt.Sprintf("%d slices", caps.Slices)})
	case time.Duration(t.WorkedMs)*time.Millisecond >= caps.Time:
		d.fail(t, Failure{Code: CodeTimeLimit, Limit: caps.Time.String()})
	case len(t.Calls) > 0: // Tools cost nothing, and a turn may rest only between rounds.
		return true
	case t.Repeats >= caps.Repeats:
		d.fail(t, Failure{Code: CodeLoop, Limit: fmt.Sprintf("%d times", t.Repeats)})
	case t.committed().Exceeds(caps.Dollars, caps.Tokens):
		d.block(t, d.overBudget(t))
	default:
		return true
	}
	return false
}

// overBudget names the budget that the turn has used more of.
func (d *decision) overBudget(t *Turn) Failure {
	caps, used := d.caps(), t.committed()
	if used.Dollars/caps.Dollars >= float64(used.Unpriced)/float64(caps.Tokens) {
		return Failure{Code: CodeSpendLimit, Limit: fmt.Sprintf("$%.2f", caps.Dollars)}
	}
	return Failure{Code: CodeSpendLimit, Limit: fmt.Sprintf("%d tokens", caps.Tokens)}
}

// Fenced occupies the last holder's next slot in the log, so that it can write nothing more.
type Fenced struct {
	// Crash is unset if the last holder backed off on purpose.
	Crash bool `json:"crash,omitempty"`
}

// apply counts a crash that some work can be blamed on. A step that was opened since the last fence shows one even if
// a worker has backed off in between.
func (ev *Fenced) apply(s *State, e *Entry) error {
	var starts []Start
	if len(s.Outbox) > 0 {
		starts = append(starts, s.Outbox[0].Start)
	}
	inRound := false
	if t := s.current(); t != nil {
		starts, inRound = append(starts, t.Attempt.Start), len(t.Calls) > 0
		for _, c := range t.Calls {
			starts = append(starts, c.Start)
		}
	}
	if ev.Crash && inRound || slices.ContainsFunc(starts, func(st Start) bool { return st.open() && (ev.Crash || st.Epoch >= s.FencedBy) }) {
		s.Crashes++
	}
	if s.FencedBy = e.Epoch; s.Joined {
		s.doubt(e.At, true)
	}
	return nil
}

// giveUpIfCrashing drops the work that keeps killing workers, so that the conversation can go on.
func (d *decision) giveUpIfCrashing() {
	if d.s.Crashes <= d.Rules.Caps.Crashes {
		return
	}
	switch t := d.s.current(); {
	case t != nil && t.Phase == PhaseRunning:
		d.fail(t, Failure{Code: CodeCrashLimit, Limit: fmt.Sprintf("%d times", d.s.Crashes)})
	case len(d.s.Outbox) == 0:
	case d.s.Outbox[0].Kind == PostReply && t != nil:
		d.abandon(d.s.Outbox[0], "the post crashed every worker that tried it")
		d.say(Post{Kind: PostNotice, Turn: t.ID, Text: t.Failure.Words()})
	default: // A notice is our own text, so something else is to blame.
		d.delay(&d.s.Outbox[0], PostResult{Reason: "workers keep crashing", Retry: true, Unsure: true})
	}
}
