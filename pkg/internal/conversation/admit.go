package conversation

import "slices"

// Admit looks up the sender of one stop or click, or of a message whose sender a [Read] could not look up. Each runs
// beside all else, so that no download, model call or other person holds it up.
type Admit struct {
	Mail Mail
	// Wait is the wait that a decision is about.
	Wait *Wait
}

// Key implements [Effect].
func (e Admit) Key() Key { return lookUpKey("mail", e.Mail.ID) }

// admit looks up one piece of mail of each kind for each sender at a time, so that retries do not grow with the mail.
func (d *decision) admit() {
	type lane struct {
		from string
		kind MailKind
	}
	taken, started := map[lane]bool{}, 0
	for _, p := range d.s.Inbox {
		leftToRead := p.Message != nil && !p.waitsForSender()
		if !d.unread(&p) || leftToRead || taken[lane{p.From, p.Kind}] {
			continue
		}
		taken[lane{p.From, p.Kind}] = true
		if started == maxRead || !d.reached(p.Hold.RetryAt) || !d.mayAct() {
			continue
		}
		e := Admit{Mail: p.Mail}
		if p.Kind == MailDecision {
			e.Wait = new(d.s.Wait(p.Decision.Wait).clone())
		}
		d.perform(e)
		started++
	}
}

// Admission is the outcome of [Admit]. Unless it has a failure, its reading says who the sender is.
type Admission struct {
	Reading Reading
	Failure *LookUpFailure
}

// Admitted records an [Admission].
type Admitted struct {
	Readings []Reading `json:"readings,omitempty"`
	// Mail is set with one of Hold and Sender. A message whose sender is known has yet to be read.
	Mail   string  `json:"mail,omitempty"`
	Hold   Hold    `json:"hold,omitzero"`
	Sender *Person `json:"sender,omitempty"`

	// The first release had one timer for all stops and one for all decisions, which these fields set.
	Stops  bool   `json:"stops,omitempty"`
	Until  Time   `json:"until,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func (ev *Admitted) apply(s *State, _ *Entry) error {
	s.keepReadings(ev.Readings)
	if p := s.pending(ev.Mail); p != nil {
		p.Sender = ev.Sender
		if ev.Hold.Active() {
			p.Hold = ev.Hold
		}
	}
	retry := &s.AdmitRetry
	if ev.Stops {
		retry = &s.StopRetry
	}
	if ev.Until == 0 {
		*retry = Retry{}
	} else {
		*retry = Retry{At: ev.Until, Tries: retry.Tries + 1}
	}
	return nil
}

func (o Admission) settle(d *decision) {
	switch p := d.s.pending(o.Reading.Mail); {
	case p == nil:
	case o.Failure != nil:
		d.holdMail(*p, *o.Failure)
	case p.Message != nil && o.Reading.Skip == "":
		d.emit(&Admitted{Mail: p.ID, Sender: &o.Reading.Actor.Person})
	default:
		d.emit(&Admitted{Readings: []Reading{o.Reading}})
	}
}

// holdMail keeps mail for another look-up, and gives up after a day. Nobody is admitted unchecked meanwhile.
func (d *decision) holdMail(p Pending, f LookUpFailure) {
	hold := d.prolong(p.Hold, p.SentAt, f)
	if d.Now.Sub(p.SentAt) > holdLimit {
		d.dropUnchecked(p, f.Reason)
		return
	}
	overdue := f.Permanent || d.lasted(hold, quietHold)
	hold.Passable = overdue && f.Isolated
	if overdue && p.expectsAnswer() && !hold.Told {
		hold.Told = true
		d.whisper(p.Mail, "Slack cannot tell me who you are just now, so I have not acted on that yet. I will keep trying for a day.")
	}
	d.emit(&Admitted{Mail: p.ID, Hold: hold})
}

func (d *decision) dropUnchecked(p Pending, reason string) {
	d.emit(&Routed{Mail: p.ID, Route: RouteSkip, Reason: "Slack could not say who sent it: " + reason})
	if p.expectsAnswer() {
		d.whisper(p.Mail, "Slack could not tell me who you are for a whole day, so I have not acted on what you sent. Please send it again.")
	}
	if p.Kind == MailMessage && d.s.Joined {
		d.emit(&Noted{Text: "A message from " + p.From + " is left out, because its sender could not be looked up."})
	}
}

// expectsAnswer reports whether the sender surely meant the bot.
func (p *Pending) expectsAnswer() bool { return p.Message == nil || p.addressed() }

// waitsForSender reports whether this is a message whose sender could not be looked up so far.
func (p *Pending) waitsForSender() bool {
	return p.Message != nil && p.Hold.Active() && p.Sender == nil && p.Reading == nil
}

// unread reports whether a look-up has to come before mail can be routed. A click that would be refused whoever sent it
// needs none, so that no bystander's can hold up an approver's.
func (d *decision) unread(p *Pending) bool {
	if p.Reading != nil || p.Operator {
		return false
	}
	if p.Kind == MailDecision {
		w := d.s.Wait(p.Decision.Wait)
		return w != nil && w.End == nil && w.mayName(p.From)
	}
	switch {
	case d.ID.Kind() != KindThread, p.Kind == MailDelete:
		return false
	case p.Kind == MailStop:
		return !d.s.onlyOwnWork(p.From)
	case p.Kind == MailResume:
		t := d.s.toResume(p.Turn)
		return t != nil && d.mayResume(t, p.From)
	}
	return true
}

// mayName reports whether a person is among those who decide a wait, or could be through a group.
func (w *Wait) mayName(person string) bool {
	if w.Kind == WaitSignIn {
		return person == w.Actor.ID
	}
	return slices.Contains(w.Approvers, person) || slices.ContainsFunc(w.Approvers, IsGroup)
}
