package conversation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/text/markdown"
)

// relays reports whether the conversation has no people of its own, and reaches them through its parent or its thread.
func (d *decision) relays() bool { return d.ID.Kind() == KindChild || d.ID.Kind() == KindSchedule }

func (s *State) hasHome() bool {
	return s.Origin.Parent != "" || s.Schedule.Home != "" || s.Schedule.Channel != ""
}

// home is the conversation that shows this one's waits. It is empty while a schedule's run has no thread.
func (s *State) home() ID { return cmp.Or(s.Origin.Parent, s.Schedule.Home) }

func (d *decision) sendHome(m Mail) {
	if !d.s.hasHome() {
		return
	}
	if d.s.Origin.Parent == "" {
		m.Agent = d.s.Agent
	}
	d.send(d.s.home(), m)
}

// announce says something that people must hear, wherever they are. What a past run's children still have to say goes
// to that run's thread, since the next run has another, or none yet.
func (d *decision) announce(p Post) {
	m := Mail{Kind: MailReport, Report: &Report{Notice: true, Turn: d.s.Origin.Turn, Text: p.Text, File: p.File, Mention: p.Mention}}
	switch past := find(d.s.Schedule.Runs, func(r *Run) bool { return r.Turn != 0 && r.Turn == p.Turn && r.Home != "" }); {
	case past != nil:
		m.Agent = d.s.Agent
		d.send(past.Home, m)
	case d.relays():
		d.sendHome(m)
	default:
		d.say(p)
	}
}

// relay shows the wait of a child or a schedule here, or passes it on.
func (d *decision) relay(m Mail) {
	w := m.Ask.clone()
	w.Turn, w.Call, w.Plan, w.Cards = 0, 0, 0, nil
	if w.For.ID.Kind() == KindChild {
		owner := d.s.openWait(func(o *Wait) bool { return o.Kind == WaitChild && o.Child == w.For.ID })
		if owner == nil {
			d.settleFor(w.For, Settlement{Ending: Withdrawn, Text: "its parent no longer waits for it"})
			return
		}
		w.Turn = owner.Turn
	}
	if w.Kind == WaitApproval && d.granted(&w) {
		d.settleFor(w.For, Settlement{Ending: Approved, By: w.Actor.ID})
		return
	}
	d.open(w)
}

// settleFor ends the wait of another conversation that was relayed here.
func (d *decision) settleFor(asker Ref, end Settlement) {
	d.send(asker.ID, Mail{Kind: MailSettle, Settle: &Settle{Wait: asker.Wait, Settlement: end}})
}

func (e Errand) homeless() bool { return e.Letter != nil && e.Letter.To == "" }

// findHome opens a thread in the channel for the first letter that needs one. A result is its own opening.
func (d *decision) findHome() {
	sc := &d.s.Schedule
	first := find(d.s.Errands, func(e *Errand) bool { return e.homeless() })
	if first == nil || sc.Opening != 0 {
		return
	}
	name, _ := d.ID.Configured()
	p := Post{ID: d.s.Last.Post + 1, Kind: PostNotice, Channel: sc.Channel, Text: fmt.Sprintf("The schedule `%s` needs attention.", name)}
	if r := first.Letter.Mail.Report; r != nil && r.Opened {
		p.Text = markdown.Split(r.Text, PartLimit)[0]
	}
	d.emit(&PostQueued{Post: p})
}

// opened addresses the letters that waited for a thread, or drops them if none could be opened.
func (s *State) opened(p *Post, ts string) {
	s.Schedule.Opening = 0
	if ts == "" {
		s.Errands, s.Schedule.Channel = slices.DeleteFunc(s.Errands, Errand.homeless), ""
		return
	}
	s.Schedule.Home = Thread{Channel: p.Channel, TS: ts}.ID()
	for i, e := range s.Errands {
		if e.homeless() {
			s.Errands[i].Letter = &Letter{To: s.Schedule.Home, Mail: e.Letter.Mail}
		}
	}
}

// homeLost fails a run that could not open its thread.
func (d *decision) homeLost(reason string) {
	run := d.s.Schedule.run()
	if t := d.s.Turn(run.Turn); run.open() && t != nil && t.stoppable() {
		d.fail(t, Failure{Code: CodeUndeliverable, Detail: reason})
	} else {
		d.undelivered(Receipt{Run: run.N, Reason: reason})
	}
}
