package wait

import (
	"errors"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/plan"
)

// State is the machine's part of a conversation's state.
type State struct {
	// List holds every open wait and the newest ended ones, oldest first.
	List   []*Wait `json:"waits,omitempty"`
	Grants []Grant `json:"grants,omitempty"`
}

// Opened starts a wait.
type Opened struct {
	Wait
}

// Ended ends a wait. Only the first ending is ever logged.
type Ended struct {
	Wait int `json:"wait"`
	End
}

// Wait returns a wait by id, or nil.
func (s *State) Wait(id int) *Wait {
	return machine.First(s.List, func(w *Wait) bool { return w.ID == id })
}

// OpenWaits returns the waits that have not ended, oldest first.
func (s *State) OpenWaits() []*Wait {
	return machine.Without(s.List, func(w *Wait) bool { return w.End != nil })
}

// FindOpen returns the oldest open wait that matches, or nil.
func (s *State) FindOpen(match func(*Wait) bool) *Wait {
	return machine.First(s.List, func(w *Wait) bool { return w.End == nil && match(w) })
}

// IfOpen returns a wait by id, or nil if it has ended.
func (s *State) IfOpen(id int) *Wait { return s.FindOpen(func(w *Wait) bool { return w.ID == id }) }

// AwaitedBy returns the open waits that a turn's own calls have opened.
func (s *State) AwaitedBy(turn int) []*Wait {
	return machine.Without(s.OpenWaits(), func(w *Wait) bool { return w.Turn != turn || !w.OpenedByCall() })
}

// Awaits reports whether a turn has such a wait.
func (s *State) Awaits(turn int) bool { return len(s.AwaitedBy(turn)) > 0 }

// RunningChildren counts the children that a turn waits for, those of its plans included.
func (s *State) RunningChildren(turn int) int {
	return machine.Count(s.OpenWaits(), func(w *Wait) bool { return w.Turn == turn && w.Kind() == KindChild })
}

// DecidedBy lists who decided the newest waits. They have taken part in the thread, though they may not have spoken.
func (s *State) DecidedBy() []string {
	var people []string
	for _, w := range s.List {
		if w.End != nil && w.End.By != "" {
			people = append(people, w.End.By)
		}
	}
	return people
}

// OpenWait folds [Opened], and returns the wait.
func (s *State) OpenWait(ev *Opened, stamp machine.Stamp) (*Wait, error) {
	if ev.Detail == nil {
		return nil, errors.New("the wait has no kind")
	}
	s.dropOldest()
	w := ev.Copy()
	w.OpenedAt = stamp.At
	stamp.Last.Wait = w.ID
	s.List = append(s.List, w)
	return w, nil
}

func (s *State) dropOldest() {
	excess := len(s.List) - len(s.OpenWaits()) - keptWaits
	s.List = machine.Without(s.List, func(w *Wait) bool {
		if w.End == nil {
			return false
		}
		excess--
		return excess >= 0
	})
}

// EndWait folds [Ended], and returns the whole wait with its end. The state keeps only enough of it to tell a late
// click who came first.
func (s *State) EndWait(ev *Ended, now clock.Time) (*Wait, error) {
	open := s.IfOpen(ev.Wait)
	if open == nil {
		return nil, errors.New("the wait is not open")
	}
	s.List[slices.Index(s.List, open)] = &Wait{
		ID: open.ID, Detail: format1Wait{Kind: open.Kind()}.detail(), Turn: open.Turn, Tool: open.Tool,
		End: &End{Ending: ev.Ending, By: ev.By, Mail: ev.Mail, At: now},
	}
	if ev.Always {
		s.grant(open)
	}
	return open.endedWith(ev.End, now), nil
}

func (w *Wait) endedWith(end End, now clock.Time) *Wait {
	ended := *w
	end.At = now
	ended.End = &end
	return &ended
}

// MoveStage folds [plan.StageMoved]. It returns the plan's wait, and where the stage stood before.
func (s *State) MoveStage(ev *plan.StageMoved) (*Wait, plan.Progress, error) {
	w := s.Wait(ev.Plan)
	if w == nil {
		return nil, plan.Progress{}, errors.New("no such plan")
	}
	before, err := w.Stages().Move(ev)
	return w, before, err
}
