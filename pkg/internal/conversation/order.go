package conversation

import "slices"

// route empties the inbox in the senders' order, as far as it can. Stops and clicks wait for no message. Nothing waits
// for triage, and only a person's own messages wait for a look-up of that person which has failed.
func (d *decision) route() {
	var unjudged []Pending
	held, reading := map[string]bool{}, false
	for _, p := range slices.Clone(d.s.Inbox) {
		behindTarget := d.s.pending(p.Target) != nil
		switch {
		case p.Message == nil:
			if !behindTarget {
				d.routeControl(&p)
			}
		case held[p.From]:
		case d.unread(&p):
			held[p.From] = true
			reading = reading || !p.waitsForSender()
		case reading, behindTarget && !p.Message.Summons:
		default:
			if routed := d.routeOne(&p); !routed {
				unjudged = append(unjudged, p)
			}
		}
	}
	d.admit()
	d.read()
	d.consider(unjudged)
}

// routeControl routes a stop or a click, if it can be yet.
func (d *decision) routeControl(p *Pending) {
	switch {
	case d.unread(p) && p.Kind == MailStop:
		d.stopOwn(p)
	case !d.unread(p) && !d.s.overtakes(p):
		d.routeOne(p)
	}
}

// overtakes reports whether a click would pass an earlier stop, or an earlier click on its wait. An operator may, so that
// a wait can be decided while Slack cannot say who clicked.
func (s *State) overtakes(p *Pending) bool {
	if p.Kind == MailStop || p.Operator {
		return false
	}
	first := s.firstInLine(func(o *Pending) bool {
		sameWait := o.Kind == MailDecision && p.Kind == MailDecision && o.Decision.Wait == p.Decision.Wait
		return o.ID == p.ID || o.Kind == MailStop || sameWait
	})
	return first != nil && first.ID != p.ID
}

// firstInLine returns the first mail that matches, without that which others may pass while its sender is unknown.
func (s *State) firstInLine(match func(*Pending) bool) *Pending {
	passable := map[string]bool{}
	return find(s.Inbox, func(p *Pending) bool {
		passable[p.From] = passable[p.From] || p.Hold.Passable
		return match(p) && (p.Reading != nil || p.Operator || !passable[p.From])
	})
}

// listening reports whether the turn's actor has said something that may steer it, and is not routed yet. The turn
// waits for that.
func (d *decision) listening(t *Turn) bool {
	return d.s.stopping() || slices.ContainsFunc(d.s.Inbox, func(p Pending) bool {
		return p.From == t.Actor.ID && p.Message != nil && !p.reading().Aside
	})
}

// routeOne reports false if the mail is a message that needs triage first.
func (d *decision) routeOne(p *Pending) (routed bool) {
	if skip := p.reading().Skip; skip != "" {
		d.emit(&Routed{Mail: p.ID, Route: RouteSkip, Reason: skip})
		if p.Kind == MailDecision || p.Kind == MailResume {
			d.whisper(p.Mail, "I may not take requests from you here, so your click changed nothing. Whoever runs me can say why.")
		}
		return true
	}
	if p.addressed() {
		d.passUnjudged(p)
	}
	switch {
	case p.Target != "" && !d.s.HasTaken(p.Target) && (p.Message == nil || !p.Message.Summons):
		d.emit(&Routed{Mail: p.ID, Route: RouteEarly})
	case p.Kind == MailStop:
		d.stop(p)
	case p.Kind == MailDecision:
		d.decide(p)
	case p.Kind == MailResume:
		d.emit(&Routed{Mail: p.ID, Route: RouteResume, Turn: p.Turn})
		d.resume(p.Mail)
	case p.Kind == MailMessage:
		return d.routeMessage(p)
	default:
		d.routeRevision(p)
	}
	return true
}
