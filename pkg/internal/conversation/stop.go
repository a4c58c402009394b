package conversation

import "slices"

// stop ends the turn that it names or else every turn that was asked for before it was sent, so a repeat cannot end
// a later one. A turn that has its answer is left to deliver it.
func (d *decision) stop(p *Pending) {
	d.emit(&Routed{Mail: p.ID, Route: RouteStop})
	logged := len(d.plan.Events)
	d.stopTurns(p, func(*Turn) bool { return true })
	for _, w := range slices.Clone(d.s.Waits) { // What a schedule has asked here.
		if w.End == nil && w.Turn == 0 && p.Target == "" && w.OpenedAt <= p.SentAt {
			d.endWait(w.ID, Settlement{Ending: Withdrawn, Text: "it was stopped"})
		}
	}
	if len(d.plan.Events) == logged && len(d.s.Inbox) == 0 && !d.s.Joined {
		d.whisper(p.Mail, "Nothing is running in this thread. To stop something, say stop in its own thread.")
	}
}

// stopOwn ends the sender's own work while the stop waits for a look-up. Anyone may take back what they asked for.
func (d *decision) stopOwn(p *Pending) {
	d.stopTurns(p, func(t *Turn) bool { return t.Actor.ID == p.From })
}

func (d *decision) stopTurns(p *Pending, match func(*Turn) bool) {
	reason := "stopped"
	if p.Operator {
		reason = "operator"
	}
	for i := range d.s.Turns {
		t := &d.s.Turns[i]
		switch {
		case !match(t), p.Target != "" && t.Mail != p.Target, p.Target == "" && t.AskedAt > p.SentAt:
		case t.stoppable():
			d.stopTurn(t, reason)
		default:
			d.withdrawAll(t, "it was stopped")
		}
	}
}

// onlyOwnWork reports whether a person has had a turn here, and nobody else has anything that a stop would end.
func (s *State) onlyOwnWork(person string) bool {
	hadTurn := slices.ContainsFunc(s.Turns, func(t Turn) bool { return t.Actor.ID == person })
	othersWork := slices.ContainsFunc(s.Turns, func(t Turn) bool { return t.Actor.ID != person && t.Phase != PhaseEnded })
	othersWait := s.openWait(func(w *Wait) bool { return w.Actor.ID != person }) != nil
	othersAsk := slices.ContainsFunc(s.Inbox, func(p Pending) bool { return p.From != person && p.Message != nil })
	return hadTurn && !othersWork && !othersWait && !othersAsk
}

// stopping reports whether turns must stand still, because a stop waits for its sender to be looked up.
func (s *State) stopping() bool {
	return s.firstInLine(func(p *Pending) bool { return p.Kind == MailStop }) != nil
}

func (d *decision) stopTurn(t *Turn, reason string) {
	d.end(t, &TurnEnded{Ending: Stopped, AbortReason: reason})
	d.say(Post{Kind: PostNotice, Turn: t.ID, Text: "Stopped.", Buttons: []Button{resumeButton("Run again", t)}})
}
