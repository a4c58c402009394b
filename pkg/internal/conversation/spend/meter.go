package spend

import (
	"fmt"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// Caps end a runaway turn.
type Caps struct {
	Steps  int
	Slices int
	// Crashes is how many takeovers without progress are survived.
	Crashes int
	// Time counts only the time spent in steps.
	Time time.Duration
	// Dollars caps the steps that have a price, and Tokens those that have none in the config.
	Dollars float64
	Tokens  int
	// Repeats is how many rounds in a row may have the same calls with the same results.
	Repeats int
	// FanOut is how many children a turn may have at once.
	FanOut int
}

// Meter holds what a turn's caps count. It is apart from the transcript, so compaction leaves it alone.
type Meter struct {
	Steps  int `json:"steps,omitempty"`
	Slices int `json:"slices,omitempty"`
	// TurnedAway counts the steps that a provider turned away, and Delays the waits that followed, each of which ends
	// a slice. The caps leave both out, or an outage would kill the turn that it should only block.
	TurnedAway int `json:"unserved,omitempty"`
	Delays     int `json:"delays,omitempty"`
	// Epoch is the slice that took the last step.
	Epoch    int64 `json:"epoch,omitempty"`
	WorkedMs int64 `json:"workedMs,omitempty"`
	Spend    Spend `json:"spend,omitzero"`
	// CountedTo keeps the time of steps that ran side by side from being counted twice.
	CountedTo clock.Time `json:"countedTo,omitempty"`
	// Allowed is what had been spent when a person last said to go on. It no longer counts against the budget.
	Allowed Spend `json:"allowed,omitzero"`
}

// StepStarted counts a step, and its slice if that is a new one.
func (m *Meter) StepStarted(stamp machine.Stamp) {
	m.Steps++
	if m.Epoch != stamp.Epoch {
		m.Epoch = stamp.Epoch
		m.Slices++
	}
}

// StepEnded counts a step's time, unless a crash hides when it stopped.
func (m *Meter) StepEnded(start machine.Start, stamp machine.Stamp) {
	if !start.Open() || start.Epoch != stamp.Epoch {
		return
	}
	from := max(start.At, m.CountedTo)
	m.WorkedMs += max(int64(stamp.At-from), 0)
	m.CountedTo = stamp.At
}

// StepTurnedAway takes a step off the count, because the provider did not serve it.
func (m *Meter) StepTurnedAway() { m.TurnedAway++ }

// Delayed takes a slice off the count, because it ended to wait for a provider.
func (m *Meter) Delayed() { m.Delays++ }

// Charge adds to what the turn has spent.
func (m *Meter) Charge(used Spend) { m.Spend = m.Spend.Add(used) }

// RenewBudget gives the turn its whole budget again.
func (m *Meter) RenewBudget() { m.Allowed = m.Spend }

// OutOfSteps reports whether the turn has taken all the steps that it may.
func (m *Meter) OutOfSteps(caps Caps) bool { return m.Steps-m.TurnedAway >= caps.Steps }

// Exhausted returns the cap on steps, slices or time that forbids another step in this slice, or nil.
func (m *Meter) Exhausted(caps Caps, epoch int64) *failure.Failure {
	switch {
	case m.OutOfSteps(caps):
		return &failure.Failure{Code: failure.StepLimit, Limit: fmt.Sprintf("%d steps", caps.Steps)}
	case m.Slices-m.Delays >= caps.Slices && m.Epoch != epoch:
		return &failure.Failure{Code: failure.SliceLimit, Limit: fmt.Sprintf("%d slices", caps.Slices)}
	case time.Duration(m.WorkedMs)*time.Millisecond >= caps.Time:
		return &failure.Failure{Code: failure.TimeLimit, Limit: caps.Time.String()}
	}
	return nil
}
