package schedule

import (
	"errors"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// RunResult is how a run ended.
type RunResult string

// The results.
const (
	RunReported RunResult = "reported"
	RunQuiet    RunResult = "quiet"
	RunSkipped  RunResult = "skipped"
	RunExpired  RunResult = "expired"
	RunFailed   RunResult = "failed"
)

// Run is one occurrence of a schedule.
type Run struct {
	N      int        `json:"n,omitempty"`
	At     clock.Time `json:"at,omitempty"`
	Turn   int        `json:"turn,omitempty"`
	Result RunResult  `json:"result,omitempty"`
	Reason string     `json:"reason,omitempty"`
	// Thread is set once the next run has begun. Until then it is the schedule's.
	Thread ident.ID `json:"home,omitempty"`
}

// Open reports whether the run has begun and not ended.
func (r Run) Open() bool { return r.N != 0 && r.Result == "" }

// RunBegan claims an occurrence, which is what makes it run once.
type RunBegan struct {
	At   clock.Time `json:"at"`
	Next clock.Time `json:"next,omitempty"`
}

// RunPrepared opens a run's turn.
type RunPrepared struct {
	// Thread is empty if the run is to open one in its place.
	Thread ident.ID    `json:"home,omitempty"`
	Place  ident.Place `json:"place,omitzero"`
}

// RunEnded closes a run, or corrects one whose result could not be posted after all.
type RunEnded struct {
	Run    int       `json:"run"`
	Result RunResult `json:"result"`
	Reason string    `json:"reason,omitempty"`
	// Alert is a digest of what a check-in said.
	Alert string `json:"alert,omitempty"`
}

// LastRun returns the newest run, or an empty one.
func (s *State) LastRun() Run {
	if len(s.Runs) == 0 {
		return Run{}
	}
	return s.Runs[len(s.Runs)-1]
}

// PastThread returns the thread of the run that had a turn, if a later run has begun since. Otherwise it returns "".
func (s *State) PastThread(turn int) ident.ID {
	for _, run := range s.Runs {
		if turn != 0 && run.Turn == turn {
			return run.Thread
		}
	}
	return ""
}

// failures counts the failed runs in a row, up to run n. A skipped run does not break the row.
func (s *State) failures(n int) int {
	count := 0
	for _, run := range slices.Backward(s.Runs) {
		if run.N > n || run.Result == RunSkipped {
			continue
		}
		if run.Result != RunFailed {
			break
		}
		count++
	}
	return count
}

// BeginRun folds [RunBegan].
func (s *State) BeginRun(ev *RunBegan) error {
	if s.Definition == nil {
		return errors.New("there is no schedule")
	}
	if len(s.Runs) > 0 {
		s.Runs[len(s.Runs)-1].Thread = s.Thread
	}
	s.Runs = machine.AppendWithin(s.Runs, Run{N: s.LastRun().N + 1, At: ev.At}, keptRuns)
	s.Next = ev.Next
	s.Asked = false
	s.Thread = s.Definition.Thread
	s.Channel = ""
	return nil
}

// PrepareRun folds [RunPrepared], given the id of the turn that it opens. It returns that turn's actor and request.
func (s *State) PrepareRun(ev *RunPrepared, turn int) (actor ident.Actor, request string, err error) {
	if s.Definition == nil || !s.LastRun().Open() {
		return ident.Actor{}, "", errors.New("no run is open")
	}
	s.Runs[len(s.Runs)-1].Turn = turn
	s.Thread = ev.Thread
	if ev.Thread == "" {
		s.Channel = ev.Place.Channel
	}
	actor = s.Definition.Owner
	actor.Place = ev.Place
	actor.Via = ident.ViaSchedule
	return actor, s.Definition.request(), nil
}

// EndRun folds [RunEnded].
func (s *State) EndRun(ev *RunEnded, now clock.Time) error {
	i := slices.IndexFunc(s.Runs, func(run Run) bool { return run.N == ev.Run })
	if i < 0 {
		return errors.New("no such run")
	}
	s.Runs[i].Result = ev.Result
	s.Runs[i].Reason = ev.Reason

	// After a failure, nobody may have seen the earlier alerts, so they may be said again.
	failed := ev.Result == RunFailed
	s.Alerts = machine.Without(s.Alerts, func(a Alert) bool { return failed || now.Sub(a.At) >= alertMemory })
	if ev.Alert != "" {
		s.Alerts = append(s.Alerts, Alert{Digest: ev.Alert, At: now})
	}
	if failed && s.Next != 0 {
		backoff := failureBackoff[min(s.failures(ev.Run), len(failureBackoff))-1]
		s.Next = max(s.Next, now.Add(backoff))
	}
	return nil
}
