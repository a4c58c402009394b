package conversation

import "slices"

// stop ends the turn that it names or else every turn that was asked for before it was sent, so a repeat cannot end
// a later one. A turn that has its answer is left to deliver it.
func (d *decision) stop(p *Pending) {
	d.emit(&Routed{Mail: p.ID, Route: RouteStop})
	reason := "stopped"
	if p.Operator {
		reason = "operator"
	}
	logged := len(d.plan.Events)
	for i := range d.s.Turns {
		t := &d.s.Turns[i]
		switch {
		case p.Target != "" && t.Mail != p.Target, p.Target == "" && t.AskedAt > p.SentAt:
		case t.stoppable():
			d.stopTurn(t, reason)
		default:
			d.withdrawAll(t, "it was stopped")
		}
	}
	for _, w := range slices.Clone(d.s.Waits) { // What a schedule has asked here.
		if w.End == nil && w.Turn == 0 && p.Target == "" && w.OpenedAt <= p.SentAt {
			d.endWait(w.ID, Settlement{Ending: Withdrawn, Text: "it was stopped"})
		}
	}
	if len(d.plan.Events) == logged && len(d.s.Inbox) == 0 && !d.s.Joined {
		d.whisper(p.Mail, "Nothing is running in this thread. To stop something, say stop in its own thread.")
	}
}

func (d *decision) stopTurn(t *Turn, reason string) {
	d.end(t, &TurnEnded{Ending: Stopped, AbortReason: reason})
	d.say(Post{Kind: PostNotice, Turn: t.ID, Text: "Stopped.", Buttons: []Button{resumeButton("Run again", t)}})
}
