package conversation

import (
	"errors"
	"strings"

	"github.com/baton-agent/baton/pkg/model"
)

// Prepare checks that a schedule's owner is still there, and finds where a run's result can go.
type Prepare struct {
	Run        int
	Definition Definition
}

// Key implements [Effect].
func (Prepare) Key() Key { return keyPrepare }

func (d *decision) prepare() {
	if sc := &d.s.Schedule; sc.Definition == nil {
		d.endRun(RunSkipped, "the schedule was deleted")
	} else if _, barred := d.Rules.Policy.Admit(Actor{Place: sc.Definition.Owner.Place}); barred != "" {
		d.endRun(RunSkipped, barred)
	} else if d.mayAct() {
		d.perform(Prepare{Run: sc.run().N, Definition: *sc.Definition})
	}
}

// Prepared is the outcome of [Prepare].
type Prepared struct {
	Run int
	// Gone, if set, says why the owner may no longer use the agent. Nowhere says why the result has no place to go.
	Gone, Nowhere string
	Home          ID
	Place         Place
}

func (o Prepared) settle(d *decision) {
	sc := &d.s.Schedule
	switch run := sc.run(); {
	case run.N != o.Run || !run.open() || run.Turn != 0 || sc.Definition == nil:
	case o.Gone != "":
		d.endRun(RunSkipped, o.Gone)
		d.changeSchedule(&ScheduleChanged{Order: Order{Action: OrderDelete}, Reason: o.Gone})
	case o.Nowhere != "":
		d.endRun(RunFailed, o.Nowhere)
	default:
		d.emit(&RunPrepared{Home: o.Home, Place: o.Place})
	}
}

// RunPrepared opens a run's turn, on an empty transcript.
type RunPrepared struct {
	// Home is empty if the run is to open a thread in its place.
	Home  ID    `json:"home,omitempty"`
	Place Place `json:"place,omitzero"`
}

const (
	runNote   = "This is a scheduled run, and nobody is waiting for it. Your answer is posted as its result. If there is nothing worth posting, answer " + NoReply + "."
	checkNote = "Go through this checklist. Report only what needs attention. If nothing does, answer " + AllClear + ".\n\n"
)

func (ev *RunPrepared) apply(s *State, e *Entry) error {
	sc := &s.Schedule
	if sc.Definition == nil || !sc.run().open() {
		return errors.New("no run is open")
	}
	if sc.Home = ev.Home; ev.Home == "" {
		sc.Channel = ev.Place.Channel
	}
	actor, text := sc.Definition.Owner, sc.Definition.Prompt
	if actor.Place, actor.Via = ev.Place, ViaSchedule; sc.Definition.CheckIn {
		text = strings.TrimSpace(text + "\n\n" + checkNote + sc.Definition.Checklist)
	}
	s.Transcript, s.Aside, s.Measured = nil, nil, Measure{}
	s.Unconfirmed = nil // Each run is meant to do its work again.
	t := s.openTurn(actor, e)
	t.Unshown, sc.run().Turn = append(t.Unshown, note(t.ID, runNote)), t.ID
	t.ask(Message{Kind: Request, From: actor.Person, Place: actor.Place, SentAt: e.At, Parts: []model.Part{{Text: text}}})
	return nil
}
