package conversation

import (
	"reflect"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/timetable"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// LastActive is the channel of a schedule whose result goes to its agent's most recently active conversation.
const LastActive = "last"

// The actions of an [Order].
const (
	OrderCreate = "create"
	OrderPause  = "pause"
	OrderResume = "resume"
	OrderRun    = "run"
	OrderDelete = "delete"
)

// Definition is what a schedule does, when, for whom, and where its results go.
type Definition struct {
	Prompt string         `json:"prompt,omitempty"`
	When   timetable.Spec `json:"when"`
	// CheckIn is set if it goes through Checklist, and speaks only when something needs attention.
	CheckIn   bool   `json:"checkIn,omitempty"`
	Checklist string `json:"checklist,omitempty"`
	Owner     Actor  `json:"owner"`
	// Thread is where it was asked for. One from the config has a Channel instead, which may be [LastActive].
	Thread  ID     `json:"thread,omitempty"`
	Channel string `json:"channel,omitempty"`
	// People may see its results in a private place, besides its approvers.
	People []string `json:"people,omitempty"`
}

// Order is mail that makes or changes a schedule.
type Order struct {
	Action     string      `json:"action"`
	Definition *Definition `json:"definition,omitempty"`
}

// Schedule is the state of a schedule's conversation.
type Schedule struct {
	// Definition is nil before the schedule is made and after it has ended.
	Definition *Definition `json:"definition,omitempty"`
	// Since is what an interval counts from.
	Since  Time `json:"since,omitempty"`
	Next   Time `json:"next,omitempty"`
	Paused bool `json:"paused,omitempty"`
	// Asked is set from "run now" until that run begins.
	Asked bool `json:"asked,omitempty"`
	// Runs holds the newest runs, oldest first. Only the last can be open.
	Runs []Run `json:"runs,omitempty"`
	// Home is the thread of the newest run. While it has none, Channel is where to open one, and Opening the post that will.
	Home    ID     `json:"home,omitempty"`
	Channel string `json:"channel,omitempty"`
	Opening int    `json:"opening,omitempty"`
	// Alerts remembers what a check-in has said in the last day.
	Alerts []Seen `json:"alerts,omitempty"`
}

// ConfiguredSchedule returns the conversation of a schedule from the config.
func ConfiguredSchedule(name string) ID { return ID(string(KindSchedule) + ":config." + name) }

// Configured returns the name of the config's schedule that the id is for, if it is for one.
func (id ID) Configured() (string, bool) {
	return strings.CutPrefix(string(id), string(ConfiguredSchedule("")))
}

// after returns the first occurrence after a time, or zero.
func (s *Schedule) after(t Time) Time {
	if s.Definition == nil {
		return 0
	}
	table, err := timetable.Parse(s.Definition.When, s.Since.UTC())
	if err != nil {
		return 0
	}
	if next := table.Next(t.UTC()); !next.IsZero() {
		return At(next)
	}
	return 0
}

// ScheduleChanged applies an order.
type ScheduleChanged struct {
	Order
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	Since  Time   `json:"since,omitempty"`
	Next   Time   `json:"next,omitempty"`
}

func (ev *ScheduleChanged) apply(s *State, _ *Entry) error {
	sc := &s.Schedule
	switch sc.Next = ev.Next; ev.Action {
	case OrderCreate:
		sc.Definition, sc.Since = ev.Definition, ev.Since
	case OrderPause, OrderResume:
		sc.Paused = ev.Action == OrderPause
	case OrderRun:
		sc.Asked = true
	default:
		sc.Definition, sc.Asked, sc.Paused = nil, false, false
	}
	return nil
}

func (d *decision) order(m Mail) {
	if (d.s.Schedule.Definition == nil) != (m.Order.Action == OrderCreate) {
		d.ignore(m, "the schedule has ended")
		return
	}
	d.changeSchedule(&ScheduleChanged{Order: *m.Order, By: m.From, Since: m.SentAt})
}

func (d *decision) changeSchedule(ev *ScheduleChanged) {
	sc := d.s.Schedule
	switch {
	case ev.Action == OrderCreate:
		sc.Definition, sc.Since = ev.Definition, ev.Since
		ev.Next = sc.after(ev.Since)
	case ev.Action == OrderResume && sc.Paused && sc.Definition.When.At == "":
		ev.Next = sc.after(d.Now)
	case ev.Action != OrderDelete:
		ev.Next = sc.Next
	}
	d.emit(ev)
	d.list(sc.Definition)
	if t := d.s.Turn(d.s.Schedule.run().Turn); ev.Action == OrderDelete && t != nil && t.stoppable() {
		d.end(t, &TurnEnded{Ending: Stopped, AbortReason: "deleted"})
	}
}

// followConfig keeps a schedule from the config as the present config has it.
func (d *decision) followConfig() {
	want, have := d.Rules.Schedule, d.s.Schedule.Definition
	switch _, configured := d.ID.Configured(); {
	case !configured || reflect.DeepEqual(want, have) && (want == nil || d.s.Agent == d.Rules.Agent):
	case want == nil:
		d.changeSchedule(&ScheduleChanged{Order: Order{Action: OrderDelete}, Reason: "it is no longer in the config"})
	default:
		since := d.Now
		if have != nil && have.When == want.When { // Or a new prompt would shift the interval, and drop a run that is due.
			since = d.s.Schedule.Since
		}
		d.emit(&Opened{Agent: d.Rules.Agent})
		ev := &ScheduleChanged{Order: Order{Action: OrderCreate, Definition: want}, Since: since, Next: d.s.Schedule.Next}
		if since != d.Now {
			d.emit(ev)
			d.list(want)
			return
		}
		d.changeSchedule(ev)
	}
}

// Listing is a schedule as lists show it. It is a hint, copied from the schedule's log.
type Listing struct {
	ID     ID     `json:"id"`
	Agent  string `json:"agent"`
	Owner  string `json:"owner"`
	Prompt string `json:"prompt"`
	// Channel is where it was made, and is empty for one from the config.
	Channel string         `json:"channel,omitempty"`
	When    timetable.Spec `json:"when"`
	Next    Time           `json:"next,omitempty"`
	Paused  bool           `json:"paused,omitempty"`
	Last    Run            `json:"last,omitzero"`
	// Gone takes it off the list.
	Gone bool `json:"gone,omitempty"`
}

// Listing describes a schedule that has not run yet.
func (def *Definition) Listing(id ID, agent string, next Time) Listing {
	return Listing{
		ID: id, Agent: agent, Owner: def.Owner.ID, Channel: def.Owner.Place.Channel, When: def.When, Next: next,
		Prompt: clip.End(strings.TrimSpace(def.Prompt+"\n"+def.Checklist), 300),
	}
}

func (d *decision) list(def *Definition) {
	if def == nil {
		return
	}
	sc := &d.s.Schedule
	l := def.Listing(d.ID, d.s.Agent, sc.Next)
	l.Paused, l.Last, l.Gone = sc.Paused, *sc.run(), sc.Definition == nil
	d.errand(Errand{Listing: &l})
}

// maxLate is how late an occurrence may still run.
const maxLate = 24 * time.Hour

// keepTime begins a run when one is due. Runs never overlap: one that is late collapses into the next.
func (d *decision) keepTime() {
	if d.ID.Kind() != KindSchedule {
		return
	}
	d.followConfig()
	sc := &d.s.Schedule
	d.findHome()
	due := sc.Next != 0 && !sc.Paused && d.reached(sc.Next)
	switch run := sc.run(); {
	case run.open() && run.Turn == 0:
		d.prepare()
	case run.open():
		if t := d.s.Turn(run.Turn); due && t.Phase == PhaseWaiting {
			d.expireRun(t)
			d.keepTime()
		}
	case sc.Definition == nil || sc.Opening != 0:
	case due || sc.Asked:
		if d.mayStep() {
			d.beginRun(due)
			d.keepTime()
		}
	case sc.Next == 0 && sc.Definition.Thread != "":
		d.changeSchedule(&ScheduleChanged{Order: Order{Action: OrderDelete}, Reason: "it has no more runs"})
	}
}
