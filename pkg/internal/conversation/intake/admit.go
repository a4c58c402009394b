package intake

import (
	"github.com/baton-agent/baton/pkg/internal/conversation/access"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

// maxLookUps is how many of [Admit] run side by side.
const maxLookUps = 20

// Admit looks up the sender of one stop or click, or of a message whose sender a [Read] could not look up. Each runs
// beside all else, so that no download, model call or other person holds it up.
type Admit struct {
	Mail mail.Mail
	// Wait is the wait that a decision is about.
	Wait *wait.Wait
	// Approvers is set for a resume. The sender's groups are looked for in each of its lists.
	Approvers [][]string
}

// Key implements [machine.Effect].
func (e Admit) Key() machine.Key { return machine.LookUpKey("mail", e.Mail.ID) }

// Admission is the outcome of [Admit]. Unless it has a failure, its reading says who the sender is.
type Admission struct {
	Reading Reading
	Failure *access.LookUpFailure
}

// Admitted records an [Admission].
type Admitted struct {
	Readings []Reading `json:"readings,omitempty"`
	// Mail is set with one of Hold and Sender. A message whose sender is known has yet to be read.
	Mail   string        `json:"mail,omitempty"`
	Hold   access.Hold   `json:"hold,omitzero"`
	Sender *ident.Person `json:"sender,omitempty"`
	format1Delay
}

// Admit folds [Admitted].
func (s *State) Admit(ev *Admitted) {
	s.keepReadings(ev.Readings)
	if it := s.Item(ev.Mail); it != nil {
		it.Sender = ev.Sender
		if ev.Hold.Active() {
			it.Hold = ev.Hold
		}
	}
	s.delay(ev.format1Delay)
}

func (s *State) keepReadings(readings []Reading) {
	for _, reading := range readings {
		if it := s.Item(reading.Mail); it != nil {
			it.Reading = &reading
		}
	}
}

// admit looks up one piece of mail of each kind for each sender at a time, so that retries do not grow with the mail.
func (m Machine) admit() {
	type senderAndKind struct {
		from string
		kind mail.Kind
	}
	busy := map[senderAndKind]bool{}
	started := 0
	for _, it := range m.State.Inbox {
		key := senderAndKind{it.From, it.Kind}
		leftToRead := it.Message != nil && !it.waitsForSender()
		if !m.needsLookUp(it) || leftToRead || busy[key] {
			continue
		}
		busy[key] = true
		if started == maxLookUps || !m.Reached(it.Hold.RetryAt) || !m.MayAct() {
			continue
		}
		m.Perform(m.Host.LookUp(it))
		started++
	}
}

// HandleAdmission takes the outcome of [Admit].
func (m Machine) HandleAdmission(admission Admission) {
	it := m.State.Item(admission.Reading.Mail)
	switch {
	case it == nil:
	case admission.Failure != nil:
		m.hold(it, *admission.Failure)
	case it.Message != nil && admission.Reading.Skip == "":
		m.Emit(&Admitted{Mail: it.ID, Sender: &admission.Reading.Actor.Person})
	default:
		m.Emit(&Admitted{Readings: []Reading{admission.Reading}})
	}
}

// hold keeps mail for another look-up, and gives up after a day. Nobody is admitted unchecked meanwhile.
func (m Machine) hold(it *Item, f access.LookUpFailure) {
	hold := it.Hold.After(f, m.Pass)
	if hold.Lasted(access.HoldLimit, m.Now) {
		m.dropUnchecked(it, f.Reason)
		m.passHoldOn(it, hold)
		return
	}
	overdue := f.Permanent || hold.Lasted(access.QuietHold, m.Now)
	hold.Passable = overdue && f.Isolated
	if overdue && it.expectsAnswer() && !hold.Told {
		hold.Told = true
		m.Host.TellSender(it.Mail, m.Surface.Name()+" cannot tell me who you are just now, so I have not acted on "+
			"that yet. I will keep trying for a day.")
	}
	m.Emit(&Admitted{Mail: it.ID, Hold: hold})
}

// passHoldOn gives the hold of dropped mail to the sender's next, which has waited behind it. Otherwise each piece of
// their mail would take a day of its own.
func (m Machine) passHoldOn(dropped *Item, hold access.Hold) {
	next := machine.First(m.State.Inbox, func(it *Item) bool {
		return it.From == dropped.From && it.Kind == dropped.Kind && it.Reading == nil
	})
	if next == nil {
		return
	}
	hold.Since = max(hold.Since, next.SentAt)
	hold.RetryAt = m.Now
	m.Emit(&Admitted{Mail: next.ID, Hold: hold})
}

func (m Machine) dropUnchecked(it *Item, reason string) {
	m.Skip(it, m.Surface.Name()+" could not say who sent it: "+reason)
	if it.expectsAnswer() {
		m.Host.TellSender(it.Mail, m.Surface.Name()+" could not tell me who you are for a whole day, so I have not "+
			"acted on what you sent. Please send it again.")
	}
	if it.Kind == mail.KindMessage && m.State.Joined {
		m.Emit(&transcript.Noted{
			Text: "A message from " + it.From + " is left out, because its sender could not be looked up.",
		})
	}
}
