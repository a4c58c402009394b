package conversation

import (
	"fmt"
	"slices"
	"strings"
)

// keptChildren is how many children a conversation remembers until it is asked to forget, and from then on it
// remembers all. Older ones had started long before that request, so its sender finds them in the log.
const keptChildren = 100

// trackChild keeps the list of children that have yet to be told to forget.
func (s *State) trackChild(ev *ErrandQueued) {
	switch {
	case ev.Spawns && s.Forget:
		s.Children = append(s.Children, ev.Letter.To)
	case ev.Spawns:
		s.Children = append(s.Children[max(len(s.Children)-keptChildren+1, 0):], ev.Letter.To)
	case ev.Letter.Mail.Kind == MailForget:
		s.Children = slices.DeleteFunc(slices.Clone(s.Children), func(child ID) bool { return child == ev.Letter.To })
	}
}

// passForgetOn is the last thing that a conversation sends to its children, so no later letter opens them again.
func (d *decision) passForgetOn() {
	for _, child := range d.s.Children {
		d.send(child, Mail{Kind: MailForget})
	}
}

// stopForParent ends a child's work if its parent has been forgotten, since nothing will wait for it or resume it.
func (d *decision) stopForParent(forget Mail) {
	if forget.Operator || ID(forget.From) != d.s.Origin.Parent {
		return
	}
	if t := d.s.Turn(d.s.Last.Turn); t != nil && t.stoppable() {
		d.stopTurn(t, "stopped")
	}
}

// forgetLateReport forgets again if one of our children writes after we were forgotten, as its mail may quote the past.
// It is called for the mail that opens a conversation.
func (d *decision) forgetLateReport(m Mail) {
	if strings.HasPrefix(m.From, fmt.Sprintf("%s:%s.", KindChild, Digest(d.ID))) {
		d.emit(&MailTaken{Mail: Mail{ID: "forget:" + m.ID, Kind: MailForget, SentAt: d.Now, From: string(d.ID)}})
	}
}
