package conversation

import (
	"cmp"
	"slices"

	"github.com/baton-agent/baton/pkg/model"
)

// maxReport is the most of a child's answer that its parent gets, in bytes.
const maxReport = 50000

// Task is the mail that opens a child.
type Task struct {
	Text  string `json:"text"`
	Actor Actor  `json:"actor"`
	// Dollars and Tokens are its share of the parent's budget.
	Dollars float64 `json:"dollars,omitempty"`
	Tokens  int     `json:"tokens,omitempty"`
	// FanOut is the parent's, which holds for the child too.
	FanOut int `json:"fanOut,omitempty"`
}

// Origin is where a child came from.
type Origin struct {
	Parent  ID      `json:"parent"`
	Dollars float64 `json:"dollars,omitempty"`
	Tokens  int     `json:"tokens,omitempty"`
	FanOut  int     `json:"fanOut,omitempty"`
	// Reported is the spend that the parent has been told of.
	Reported Spend `json:"reported,omitzero"`
}

func (s *State) children(t *Turn) (n int) {
	for _, w := range s.Waits {
		if w.End == nil && w.Turn == t.ID && w.Kind == WaitChild {
			n++
		}
	}
	return n
}

// spawn gives a child an equal share of what is left, so that a full fan-out stays within the parent's budget.
func (d *decision) spawn(w *Wait) {
	t, caps := d.s.Turn(w.Turn), d.caps()
	shares := max(caps.FanOut, 1)
	task := &Task{
		Text: w.Task, Actor: t.Actor, FanOut: caps.FanOut,
		Dollars: max(caps.Dollars-(t.Spend.Dollars-t.Allowed.Dollars), 1e-6) / float64(shares),
		Tokens:  max((caps.Tokens-(t.Spend.Unpriced-t.Allowed.Unpriced))/shares, 1),
	}
	task.Actor.Ancestors = append(slices.Clip(t.Actor.Ancestors), d.s.Agent)
	d.send(w.Child, Mail{Kind: MailTask, Agent: w.Agent, Task: task})
}

// caps are the agent's, within a child's share.
func (d *decision) caps() Caps {
	caps := d.Rules.Caps
	if o := d.s.Origin; o.Parent != "" {
		caps.Dollars, caps.Tokens = min(caps.Dollars, o.Dollars), min(caps.Tokens, o.Tokens)
		caps.FanOut = min(caps.FanOut, cmp.Or(o.FanOut, caps.FanOut))
	}
	return caps
}

const childNote = "You are a sub-agent. Your answer goes to the agent that gave you this task, and not to a person. Make it complete."

// adopt opens a child's one turn.
func (s *State) adopt(m *Mail, e *Entry) {
	s.Origin = Origin{Parent: ID(m.From), Dollars: m.Task.Dollars, Tokens: m.Task.Tokens, FanOut: m.Task.FanOut}
	t := s.openTurn(m.Task.Actor, e)
	t.Unshown = append(t.Unshown, note(t.ID, childNote))
	t.ask(Message{Kind: Request, Mail: m.ID, From: t.Actor.Person, Place: t.Actor.Place, SentAt: m.SentAt, Parts: []model.Part{{Text: m.Task.Text}}})
}

// Reported records that a child has told its parent how it stands.
type Reported struct {
	Spend Spend `json:"spend,omitzero"`
}

func (ev *Reported) apply(s *State, _ *Entry) error {
	s.Origin.Reported = ev.Spend
	return nil
}

// report tells the parent that the turn has ended or is blocked. The status is the runtime's, whatever the model wrote.
func (d *decision) report(t *Turn) {
	end := Settlement{Ending: Broken, Failure: t.Failure, Spend: t.Spend.less(d.s.Origin.Reported), Text: shorten(t.Reply, maxReport)}
	if t.Ending == Answered || t.Ending == Silent {
		end.Ending = Done
	} else if t.Failure != nil {
		end.Text = t.Failure.Words()
	}
	d.emit(&Reported{Spend: t.Spend})
	d.send(d.s.Origin.Parent, Mail{Kind: MailSettle, Settle: &Settle{Settlement: end}})
}

// childEnded stops a child that nothing will go on with. A plan keeps one that it can resume.
func (d *decision) childEnded(w *Wait) {
	if w.Kind != WaitChild {
		return
	}
	blocked := w.End.Failure != nil && w.End.Failure.Class().Disposition == ActiveBlocked
	if w.End.Ending == Withdrawn || w.End.Ending == Expired || blocked && w.Plan == 0 {
		d.send(w.Child, Mail{Kind: MailStop})
	}
}

// relays reports whether the conversation has no people of its own, and reaches them through its parent or its thread.
func (d *decision) relays() bool { return d.ID.Kind() == KindChild || d.ID.Kind() == KindSchedule }

func (s *State) hasHome() bool {
	return s.Origin.Parent != "" || s.Schedule.Home != "" || s.Schedule.Channel != ""
}

func (d *decision) sendHome(m Mail) {
	if !d.s.hasHome() {
		return
	}
	if d.s.Origin.Parent == "" {
		m.Agent = d.s.Agent
	}
	d.send(cmp.Or(d.s.Origin.Parent, d.s.Schedule.Home), m)
}

// announce says something that people must hear, wherever they are.
func (d *decision) announce(p Post) {
	if d.relays() {
		d.sendHome(Mail{Kind: MailReport, Report: &Report{Notice: true, Text: p.Text, File: p.File, Mention: p.Mention}})
	} else {
		d.say(p)
	}
}

// relay shows the wait of a child or a schedule here, or passes it on.
func (d *decision) relay(m Mail) {
	w := m.Ask.clone()
	w.Turn, w.Call, w.Plan, w.Cards = 0, 0, 0, nil
	end := Settlement{Ending: Withdrawn, Text: "its parent no longer waits for it"}
	if w.For.ID.Kind() == KindChild {
		owner := d.s.openWait(func(o *Wait) bool { return o.Kind == WaitChild && o.Child == w.For.ID })
		if owner == nil {
			d.send(w.For.ID, Mail{Kind: MailSettle, Settle: &Settle{Wait: w.For.Wait, Settlement: end}})
			return
		}
		w.Turn = owner.Turn
	}
	if w.Kind == WaitApproval && d.s.granted(&w, w.Tool, w.Actor) {
		end = Settlement{Ending: Approved, By: w.Actor.ID}
		d.send(w.For.ID, Mail{Kind: MailSettle, Settle: &Settle{Wait: w.For.Wait, Settlement: end}})
		return
	}
	d.open(w)
}
