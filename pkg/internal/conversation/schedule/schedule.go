// Package schedule is the machine that makes work happen on time. Each schedule is a conversation of its own, and each
// occurrence is a run: one turn on an empty transcript, whose result is sent to a thread.
package schedule

import (
	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/timetable"
)

// LastActive is the channel of a schedule whose result goes to its agent's most recently active conversation.
const LastActive = "last"

// Definition is what a schedule does, when, for whom, and where its results go.
type Definition struct {
	Prompt string         `json:"prompt,omitempty"`
	When   timetable.Spec `json:"when"`
	// CheckIn is set if it goes through Checklist, and speaks only when something needs attention.
	CheckIn   bool        `json:"checkIn,omitempty"`
	Checklist string      `json:"checklist,omitempty"`
	Owner     ident.Actor `json:"owner"`
	// Thread is where it was asked for. One from the config has a Channel instead, which may be [LastActive].
	Thread  ident.ID `json:"thread,omitempty"`
	Channel string   `json:"channel,omitempty"`
	// People may see its results in a private place, besides its approvers.
	People []string `json:"people,omitempty"`
}

// Action is what an [Order] asks for.
type Action string

// The actions.
const (
	Create Action = "create"
	Pause  Action = "pause"
	Resume Action = "resume"
	RunNow Action = "run"
	Delete Action = "delete"
)

// Order is the content of mail that makes or changes a schedule.
type Order struct {
	Action     Action      `json:"action"`
	Definition *Definition `json:"definition,omitempty"`
}

// State is the machine's part of a conversation's state.
type State struct {
	// Definition is nil before the schedule is made and after it has ended.
	Definition *Definition `json:"definition,omitempty"`
	// Since is what an interval counts from.
	Since  clock.Time `json:"since,omitempty"`
	Next   clock.Time `json:"next,omitempty"`
	Paused bool       `json:"paused,omitempty"`
	// Asked is set from "run now" until that run begins.
	Asked bool `json:"asked,omitempty"`
	// Runs holds the newest runs, oldest first. Only the last can be open.
	Runs []Run `json:"runs,omitempty"`
	// Thread is that of the newest run. While it has none, Channel is where to open one, and Opening is the post that
	// will open it.
	Thread  ident.ID `json:"home,omitempty"`
	Channel string   `json:"channel,omitempty"`
	Opening int      `json:"opening,omitempty"`
	// Alerts remembers what a check-in has said in the last day.
	Alerts []Alert `json:"alerts,omitempty"`
}

// Alert is something that a check-in has said.
type Alert struct {
	Digest string     `json:"h"`
	At     clock.Time `json:"at"`
}

// Changed applies an order.
type Changed struct {
	Order
	By     string     `json:"by,omitempty"`
	Reason string     `json:"reason,omitempty"`
	Since  clock.Time `json:"since,omitempty"`
	Next   clock.Time `json:"next,omitempty"`
}

// Change folds [Changed].
func (s *State) Change(ev *Changed) {
	s.Next = ev.Next
	switch ev.Action {
	case Create:
		s.Definition = ev.Definition
		s.Since = ev.Since
	case Pause:
		s.Paused = true
	case Resume:
		s.Paused = false
	case RunNow:
		s.Asked = true
	case Delete:
		s.Definition = nil
		s.Asked = false
		s.Paused = false
	}
}

// HasPlace reports whether the newest run has a thread, or a channel in which to open one.
func (s *State) HasPlace() bool { return s.Thread != "" || s.Channel != "" }

// StartOpening folds the queuing of the post that opens the newest run's thread.
func (s *State) StartOpening(post int) { s.Opening = post }

// EndOpening folds the end of that post. The thread is empty if it could not be opened.
func (s *State) EndOpening(thread ident.ID) {
	s.Opening = 0
	if thread == "" {
		s.Channel = ""
		return
	}
	s.Thread = thread
}

// AfterLoss is for a log whose newest entries are lost. They may have made any run that was due.
func (s *State) AfterLoss(now clock.Time) {
	if s.Definition != nil && s.Definition.Thread != "" { // So that the owner can be told even before the first run.
		s.Thread = s.Definition.Thread
	}
	s.Asked = false
	if s.Next != 0 && s.Next <= now {
		s.Next = s.Definition.after(s.Since, now)
	}
}

// WithoutRuns returns the schedule as if it had never run.
func (s State) WithoutRuns() State {
	s.Runs = nil
	s.Opening = 0
	return s
}

// after returns the first occurrence after t, or zero. since is what an interval counts from.
func (def *Definition) after(since, t clock.Time) clock.Time {
	if def == nil {
		return 0
	}
	table, err := timetable.Parse(def.When, since.UTC())
	if err != nil {
		return 0
	}
	next := table.Next(t.UTC())
	if next.IsZero() {
		return 0
	}
	return clock.At(next)
}
