package conversation

import (
	"fmt"
	"slices"
)

// Errand is something to do for another conversation or table. Each may be repeated without harm.
// One of Letter, Listing and Visit is set.
type Errand struct {
	ID      int      `json:"id"`
	Letter  *Letter  `json:"letter,omitempty"`
	Listing *Listing `json:"listing,omitempty"`
	Visit   *Visit   `json:"visit,omitempty"`

	QueuedAt Time `json:"queuedAt,omitempty"`
	// Trouble is set on the first errand for a destination that is failing.
	Trouble Trouble `json:"trouble,omitzero"`
}

// The destinations that are not conversations.
const (
	ToListings = "the list of schedules"
	ToHome     = "App Home"
	ToAudit    = "the audit"
)

// Destination is where an errand goes. Those for one destination are done in order, and hold up no others.
func (e Errand) Destination() string {
	switch {
	case e.Letter != nil:
		return string(e.Letter.To)
	case e.Listing != nil:
		return ToListings
	}
	return ToHome
}

// What names the kind of errand, for an operator.
func (e Errand) What() string {
	switch {
	case e.Letter != nil:
		return mailWords(e.Letter.Mail.Kind)
	case e.Listing != nil:
		return "an update"
	}
	return "a visit"
}

func mailWords(kind MailKind) string { return string(kind) + " mail" }

// errandLines returns copies of the errands, in one line for each destination.
func (s *State) errandLines() (lines [][]Errand) {
	place := map[string]int{}
	for _, e := range s.Errands {
		to := e.Destination()
		if _, known := place[to]; !known {
			place[to] = len(lines)
			lines = append(lines, nil)
		}
		lines[place[to]] = append(lines[place[to]], e)
	}
	return lines
}

// Letter is mail to another conversation. To is empty while a schedule's run has no thread yet.
type Letter struct {
	To   ID   `json:"to,omitempty"`
	Mail Mail `json:"mail"`
}

// Visit is a person's look at the app's own page in Slack.
type Visit struct {
	// Tab is "home" or "messages", and Channel their direct message.
	Tab     string `json:"tab"`
	Channel string `json:"channel,omitempty"`
	// Unlink names an account to forget first.
	Unlink string `json:"unlink,omitempty"`
	// Link is the id of a sign-in link whose callback has come, to be seen through first.
	Link string `json:"link,omitempty"`
}

// Retry is the timer of something that failed and is to be tried again.
type Retry struct {
	At    Time `json:"at,omitempty"`
	Tries int  `json:"tries,omitempty"`
}

// ErrandQueued adds an errand.
type ErrandQueued struct {
	Errand
	// Spawns is set for the letter that opens a child.
	Spawns bool `json:"spawns,omitempty"`
}

func (ev *ErrandQueued) apply(s *State, _ *Entry) error {
	s.Errands, s.Last.Errand = append(s.Errands, ev.Errand), ev.ID
	if ev.Letter != nil {
		s.Last.Letter = ev.Letter.Mail.SentAt
		s.trackChild(ev)
	}
	return nil
}

func (d *decision) errand(e Errand) {
	e.ID, e.QueuedAt = d.s.Last.Errand+1, d.Now
	d.emit(&ErrandQueued{Errand: e, Spawns: e.Letter != nil && e.Letter.Mail.Kind == MailTask})
}

// send queues a letter. Its id makes a repeat harmless, and its time keeps our letters in order whatever the clocks say.
func (d *decision) send(to ID, m Mail) {
	m.ID, m.SentAt = fmt.Sprintf("l:%s-%d", Digest(d.ID), d.s.Last.Errand+1), max(d.Now, d.s.Last.Letter+1)
	if m.From == "" {
		m.From = string(d.ID)
	}
	d.errand(Errand{Letter: &Letter{To: to, Mail: m}})
}

// maxLines is how many destinations one [RunErrands] serves.
const maxLines = 16

// RunErrands does errands and writes audit records. The lines run side by side, and each stops at its first failure.
type RunErrands struct {
	Lines [][]Errand
	Audit []Record
}

// Key implements [Effect].
func (RunErrands) Key() Key { return keyErrands }

func (d *decision) runErrands() {
	d.boundErrands()
	var e RunErrands
	for _, line := range d.s.errandLines() {
		if !line[0].homeless() && d.reached(line[0].Trouble.At) {
			e.Lines = append(e.Lines, line)
		}
	}
	// Those that have failed least go first, so that many failing destinations cannot crowd out a sound one.
	slices.SortStableFunc(e.Lines, func(a, b []Errand) int { return a[0].Trouble.Tries - b[0].Trouble.Tries })
	e.Lines = e.Lines[:min(len(e.Lines), maxLines)]
	if d.auditIsDue() {
		e.Audit = slices.Clip(d.s.Audit[:min(len(d.s.Audit), auditBatch)])
	}
	if len(e.Lines)+len(e.Audit) > 0 && d.mayAct() {
		d.perform(e)
	}
}

// auditIsDue holds records back while a turn is taking steps, until there is a batch, so that a step costs one write.
func (d *decision) auditIsDue() bool {
	t := d.s.current()
	stepping := t != nil && t.Attempt.RetryAt == 0 && !d.Rules.Paused
	if len(d.s.Audit) == 0 || stepping && len(d.s.Audit) < auditBatch {
		return false
	}
	return d.reached(d.s.AuditTrouble.At)
}

// keptGivenUp is how many of the things that were given up stay in the state, for an operator to see.
const keptGivenUp = 20

// ErrandsDone says what has become of errands and audit records.
type ErrandsDone struct {
	// Errand and Record say up to which number all have ended. Also has the later errands that have.
	Errand int   `json:"errand,omitempty"`
	Record int   `json:"record,omitempty"`
	Also   []int `json:"also,omitempty"`
	// GivenUp is set if they ended without being done.
	GivenUp *GivenUp `json:"givenUp,omitempty"`
	Delayed []Delay  `json:"delayed,omitempty"`
	// Failed is only read. The first release wrote it, and had one timer for all errands.
	Failed bool `json:"failed,omitempty"`
}

// finish returns the event that ends some errands. A release that reads only Errand repeats the others, without harm.
func (s *State) finish(ids []int) *ErrandsDone {
	if len(ids) == 0 {
		return &ErrandsDone{}
	}
	ev := &ErrandsDone{Errand: s.Last.Errand}
	if left := find(s.Errands, func(e *Errand) bool { return !slices.Contains(ids, e.ID) }); left != nil {
		ev.Errand = left.ID - 1
	}
	ev.Also = slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id int) bool { return id <= ev.Errand })
	return ev
}

func (ev *ErrandsDone) apply(s *State, e *Entry) error {
	s.Errands = slices.DeleteFunc(s.Errands, func(e Errand) bool { return e.ID <= ev.Errand || slices.Contains(ev.Also, e.ID) })
	s.Audit = slices.DeleteFunc(slices.Clone(s.Audit), func(r Record) bool { return r.N <= ev.Record })
	if ev.Record != 0 {
		s.AuditTrouble = Trouble{}
	}
	for _, delay := range ev.Delayed {
		if delay.Errand == 0 {
			s.AuditTrouble = delay.Trouble
		} else if errand := find(s.Errands, func(e *Errand) bool { return e.ID == delay.Errand }); errand != nil {
			errand.Trouble = delay.Trouble
		}
	}
	if ev.GivenUp != nil {
		s.GivenUp = append(s.GivenUp[max(len(s.GivenUp)-keptGivenUp+1, 0):], *ev.GivenUp)
	}
	if tries := s.ErrandRetry.Tries + 1; ev.Failed {
		s.ErrandRetry = Retry{At: e.At.Add(backoff(tries)), Tries: tries}
	} else {
		s.ErrandRetry = Retry{}
	}
	return nil
}
