package intake

import (
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/access"
	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/spend"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
)

const (
	// maxRead is how many messages one [Read] covers.
	maxRead = 20
	// maxCrashes is how many workers may die on one piece of work before a simpler form of it is tried.
	maxCrashes = 2
)

// Work is the progress of the one [Read] or [Judge] that may run at a time.
type Work struct {
	Start   machine.Start `json:"start,omitzero"`
	RetryAt clock.Time    `json:"retryAt,omitempty"`
	Tries   int           `json:"tries,omitempty"`
	// Crashes counts the starts in a row that had no end.
	Crashes int `json:"lost,omitempty"`
	// Triage is set if the effect is a [Judge].
	Triage bool `json:"triage,omitempty"`
}

// Read looks up the senders of messages, and fetches their files.
type Read struct {
	Start machine.Key
	Mail  []mail.Mail
	// Senders has those who have been admitted already, by the id of their mail.
	Senders map[string]ident.Person
	// History asks for what was said in the thread before the bot joined it.
	History bool
	// Tries counts the reads of this mail that had to be repeated.
	Tries int
	// Bare leaves files and history out, since workers have died on them.
	Bare bool
}

// Key implements [machine.Effect].
func (e Read) Key() machine.Key { return e.Start }

// ReadResult is the outcome of [Read].
type ReadResult struct {
	Start machine.Key
	MailRead
	// Unknown has the first message of each sender who could not be looked up.
	Unknown []Admission
	// Clearances spare the turns that these messages open a second look-up.
	Clearances []access.Clearance
	// Missed holds replies that ingress may have dropped, as they came before the mention that made the bot join.
	Missed []mail.Mail
	// Retry, if set, is why the history could not be read for now. The whole read is then repeated.
	Retry *access.LookUpFailure
}

// Started opens a [Read] or a [Judge].
type Started struct {
	Triage bool `json:"triage,omitempty"`
}

// MailRead closes a [Read].
type MailRead struct {
	Readings []Reading `json:"readings"`
	// History is the thread so far, and People are those who spoke in it.
	History []transcript.Message `json:"history,omitempty"`
	People  []string             `json:"people,omitempty"`
}

// Delayed closes a [Read] or a [Judge] that is to be repeated.
type Delayed struct {
	Until  clock.Time `json:"until"`
	Reason string     `json:"reason"`
	// TooLong is set if a whole slice was not enough, which counts like a crash.
	TooLong bool `json:"lost,omitempty"`
	// Spend is what a [Judge] had used when it was cut.
	Spend spend.Spend `json:"spend,omitzero"`
}

// StartWork folds [Started].
func (s *State) StartWork(ev *Started, stamp machine.Stamp) {
	if s.Work.Start.Open() {
		s.Work.Crashes++
	}
	s.Work.Start = stamp.NewStart()
	s.Work.RetryAt = 0
	s.Work.Triage = ev.Triage
}

// EndRead folds the inbox's part of [MailRead].
func (s *State) EndRead(ev *MailRead) {
	s.Work = Work{}
	s.keepReadings(ev.Readings)
	for _, person := range ev.People {
		s.meet(person)
	}
}

// DelayWork folds the inbox's part of [Delayed].
func (s *State) DelayWork(ev *Delayed) {
	s.Work = Work{RetryAt: ev.Until, Tries: s.Work.Tries + 1, Crashes: s.Work.Crashes}
	if ev.TooLong {
		s.Work.Crashes++
	}
}

func (m Machine) mayStartWork() bool {
	return !m.Running(m.State.Work.Start) && m.Reached(m.State.Work.RetryAt) && m.MayAct()
}

// read starts to read the first unread messages. One that cannot wait interrupts triage.
func (m Machine) read() {
	unread := m.unread()
	if len(unread) == 0 {
		return
	}
	inTriage := m.Running(m.State.Work.Start) && m.State.Work.Triage
	if inTriage && slices.ContainsFunc(m.State.Inbox, m.urgent) {
		m.Interrupt("a message for the bot came first", false)
	}
	if !m.mayStartWork() {
		return
	}
	m.Emit(&Started{})
	read := Read{
		Start:   m.State.Work.Start.Key(),
		Senders: map[string]ident.Person{},
		History: !m.State.Joined,
		Tries:   m.State.Work.Tries,
		Bare:    m.State.Work.Crashes >= maxCrashes,
	}
	for _, it := range unread {
		read.Mail = append(read.Mail, it.Mail)
		if it.Sender != nil {
			read.Senders[it.ID] = *it.Sender
		}
	}
	m.Perform(read)
}

// unread returns the first messages that need reading, without those of a sender who could not be looked up.
func (m Machine) unread() []*Item {
	var unread []*Item
	heldSenders := map[string]bool{}
	for _, it := range m.State.Inbox {
		switch {
		case it.Message == nil, !m.needsLookUp(it), heldSenders[it.From]:
		case it.waitsForSender():
			heldSenders[it.From] = true
		case len(unread) < maxRead:
			unread = append(unread, it)
		}
	}
	return unread
}

// urgent reports whether an unread message may need no triage: a mention, an alert, or more from someone with work
// under way.
func (m Machine) urgent(it *Item) bool {
	if it.Message == nil || it.Reading != nil || it.waitsForSender() {
		return false
	}
	return it.Message.Addressed || it.Message.Bot != "" || m.Host.HasWork(it.From)
}

// Interrupt gives up the running work, which starts again when it can. tooLong is set if it had a whole slice.
func (m Machine) Interrupt(reason string, tooLong bool) {
	m.Emit(&Delayed{Until: m.Now, Reason: reason, TooLong: tooLong, Spend: m.Spent[m.State.Work.Start.Key()]})
}

// HandleRead takes the outcome of [Read]. It reports false if that is no longer wanted, or is to be repeated.
func (m Machine) HandleRead(result ReadResult) bool {
	if !m.State.Work.Start.Is(result.Start) {
		return false
	}
	if f := result.Retry; f != nil {
		m.Emit(&Delayed{Until: m.RetryAt(m.State.Work.Tries, f.RetryAfter), Reason: f.Reason})
		return false
	}
	m.Emit(&result.MailRead)
	for _, unknown := range result.Unknown {
		m.HandleAdmission(unknown)
	}
	return true
}
