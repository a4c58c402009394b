package conversation

import (
	"cmp"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/model"
)

// maxReport is the most of a child's answer that its parent gets, in bytes.
const maxReport = 50000

// Task is the mail that opens a child.
type Task struct {
	Text  string `json:"text"`
	Actor Actor  `json:"actor"`
	// Turn is the parent's turn, and Share the child's part of its budget.
	Turn int `json:"turn,omitempty"`
	Share
	// FanOut is the parent's, which holds for the child too.
	FanOut int `json:"fanOut,omitempty"`
	// Unconfirmed is the parent's, so that no child repeats one of those calls unasked.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
}

// Origin is where a child came from.
type Origin struct {
	Parent ID  `json:"parent"`
	Turn   int `json:"turn,omitempty"`
	Share
	FanOut int `json:"fanOut,omitempty"`
	// Reported is the spend that the parent has been told of, and Owed holds the outcomes that it has not.
	Reported Spend    `json:"reported,omitzero"`
	Owed     []string `json:"owed,omitempty"`
}

func (s *State) children(t *Turn) (n int) {
	for _, w := range s.Waits {
		if w.End == nil && w.Turn == t.ID && w.Kind == WaitChild {
			n++
		}
	}
	return n
}

func (d *decision) spawn(w *Wait) {
	t := d.s.Turn(w.Turn)
	task := &Task{Text: w.Task, Actor: t.Actor, Turn: t.ID, Share: w.Share, FanOut: d.caps().FanOut, Unconfirmed: d.s.Unconfirmed}
	task.Actor.Ancestors = append(slices.Clip(t.Actor.Ancestors), d.presentName(d.s.agentOf(t)))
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
	s.Origin = Origin{Parent: ID(m.From), Turn: m.Task.Turn, Share: m.Task.Share, FanOut: m.Task.FanOut}
	s.distrust(m.Task.Unconfirmed...)
	t := s.openTurn(m.Task.Actor, e)
	t.Unshown = append(t.Unshown, note(t.ID, childNote))
	t.ask(Message{Kind: Request, Mail: m.ID, From: t.Actor.Person, Place: t.Actor.Place, SentAt: m.SentAt, Parts: []model.Part{{Text: m.Task.Text}}})
}

// renew gives a resumed stage its new share, in place of what it had left.
func (s *State) renew(share Share) {
	if t := s.Turn(s.Last.Turn); t != nil && s.Origin.Parent != "" {
		s.Origin.Share, t.Allowed = share, t.Spend
	}
}

// Reported records that a child has told its parent how it stands.
type Reported struct {
	Spend Spend `json:"spend,omitzero"`
}

func (ev *Reported) apply(s *State, _ *Entry) error {
	s.Origin.Reported, s.Origin.Owed = ev.Spend, nil
	return nil
}

// report tells the parent that the turn has ended or is blocked. The status is the runtime's, whatever the model wrote.
func (d *decision) report(t *Turn) {
	end := Settlement{Ending: Broken, Failure: t.Failure, Text: clip.End(t.Reply, maxReport)}
	if t.Ending == Answered || t.Ending == Silent {
		end.Ending = Done
	} else if t.Failure != nil {
		end.Text = t.Failure.Words()
	}
	d.tellParent(t, end)
}

// tellParent adds to a report what has been spent and what has come of approvals since the last.
func (d *decision) tellParent(t *Turn, end Settlement) {
	origin := d.s.Origin
	end.Spend, end.Owed = t.Spend.less(origin.Reported), origin.Owed
	end.Unconfirmed = d.s.Unconfirmed
	d.emit(&Reported{Spend: t.Spend})
	d.send(origin.Parent, Mail{Kind: MailSettle, Settle: &Settle{Turn: origin.Turn, Settlement: end}})
}

// childEnded stops a child that nothing will go on with. A plan keeps one that it can resume.
func (d *decision) childEnded(w *Wait) {
	if w.Kind != WaitChild {
		return
	}
	if f := w.End.Failure; f != nil && f.Code == CodeAgentRemoved && w.Plan == 0 { // A plan says so for its own stages.
		d.announce(Post{Kind: PostNotice, Turn: w.Turn, Text: "A sub-agent was stopped. " + f.Words()})
	}
	blocked := w.End.Failure != nil && w.End.Failure.Class().Disposition == ActiveBlocked
	if w.End.Ending == Withdrawn || w.End.Ending == Expired || blocked && w.Plan == 0 {
		d.send(w.Child, Mail{Kind: MailStop})
	}
}
