package conversation

import "slices"

// Seen remembers that a piece of mail was taken.
type Seen struct {
	Hash string `json:"h"`
	At   Time   `json:"at"`
}

// HasTaken reports whether the log already has this mail, so that its item can be deleted.
func (s *State) HasTaken(mailID string) bool {
	hash := Digest(mailID)
	return slices.ContainsFunc(s.Seen, func(seen Seen) bool { return seen.Hash == hash })
}

// MailTaken moves mail from the mailbox into the log.
type MailTaken struct {
	Mail
	// Doubted is set if an entry that was lost may have taken it already. Nothing is done about it.
	Doubted bool `json:"doubted,omitempty"`
}

func (s *State) see(mailID string, e *Entry) {
	if !s.HasTaken(mailID) {
		s.Seen = append(s.Seen, Seen{Hash: Digest(mailID), At: e.At})
	}
}

func (ev *MailTaken) apply(s *State, e *Entry) error {
	if err := ev.validate(); err != nil {
		return err
	}
	s.Seen, s.ActiveAt = append(s.Seen, Seen{Hash: Digest(ev.ID), At: e.At}), e.At
	if ev.Doubted {
		return nil
	}
	switch ev.Kind {
	case MailMessage, MailEdit, MailDelete, MailStop, MailDecision:
		s.enqueue(Pending{Mail: ev.Mail})
	case MailForget:
		s.Forget = true
	case MailResume:
		if ev.Share != nil {
			s.renew(*ev.Share)
		}
	case MailTask:
		s.adopt(&ev.Mail, e)
	case MailReport:
		s.queueReport(&ev.Mail, e)
	default:
	}
	return nil
}

func (d *decision) takeMail() {
	for _, m := range inOrder(d.Mail) {
		d.take(m)
	}
}

func (d *decision) take(m Mail) {
	if d.s.HasTaken(m.ID) {
		return
	}
	if d.s.Agent == "" {
		d.emit(&Opened{Agent: d.Rules.Agent})
		d.forgetLateReport(m)
	}
	doubted := d.s.doubts(m)
	d.emit(&MailTaken{Mail: m, Doubted: doubted})
	if doubted {
		d.ignore(m, lostWords+", and may have dealt with it")
		return
	}
	d.handle(m)
}

// handle acts on the mail that needs no routing.
func (d *decision) handle(m Mail) {
	switch m.Kind {
	case MailResume:
		if d.ID.Kind() == KindThread && !m.Operator {
			d.emit(&ResumeQueued{Mail: m})
		} else {
			d.resume(m)
		}
	case MailSettle:
		d.settle(m)
	case MailAsk:
		d.relay(m)
	case MailTask:
		if t := d.s.Turn(d.s.Last.Turn); m.SentAt <= d.s.StoppedAt {
			d.stopTurn(t, "stopped")
		}
	case MailReport:
		if m.Report.Notice {
			d.passOnNotice(m.Report)
		}
	case MailReceipt:
		d.undelivered(*m.Receipt)
	case MailOrder:
		d.order(m)
	case MailForget:
		d.stopForParent(m)
	case MailRepair:
		d.giveUpMail(m.Repair)
	case MailVisit:
		d.errand(Errand{Visit: m.Visit})
	default:
	}
}

// Ignored says why mail that needed no routing changed nothing.
type Ignored struct {
	Mail   string `json:"mail"`
	Reason string `json:"reason"`
}

func (*Ignored) apply(*State, *Entry) error { return nil }

func (d *decision) ignore(m Mail, reason string) { d.emit(&Ignored{Mail: m.ID, Reason: reason}) }
