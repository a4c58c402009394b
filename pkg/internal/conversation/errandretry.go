package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// How long errands are tried, and how many may pile up behind a failure.
const (
	// errandLimit is less than [seenFor], so that a letter's recipient still knows a repeat.
	errandLimit = 24 * time.Hour
	// visitLimit is short, since a person is looking at the page and their next visit waits behind this one.
	visitLimit = 15 * time.Minute
	// auditLimit outlasts a long weekend.
	auditLimit = 7 * 24 * time.Hour
	// leastTries spares what is old only because no worker could run.
	leastTries = 5

	maxFailingErrands = 100
	maxFailingRecords = 500
)

// Trouble is why something failed, and when it is tried again. The zero value means that all is well.
type Trouble struct {
	Retry
	// Since is when the first try failed.
	Since Time `json:"since,omitempty"`
	// Reason is for operators, with secrets redacted.
	Reason string `json:"reason,omitempty"`
}

// Failing reports whether the last try failed.
func (t Trouble) Failing() bool { return t.Tries > 0 }

// after returns the trouble after one more failure.
func (t Trouble) after(reason string, now Time) Trouble {
	tries := t.Tries + 1
	return Trouble{Retry: Retry{At: now.Add(patience(tries)), Tries: tries}, Since: cmp.Or(t.Since, now), Reason: reason}
}

// outlasts reports whether something that was queued at a time has been tried for long enough.
func (t Trouble) outlasts(limit time.Duration, queuedAt, now Time) bool {
	return t.Tries >= leastTries && now.Sub(cmp.Or(queuedAt, t.Since)) >= limit
}

// Delay gives an errand its trouble. With no errand, it is that of the audit records.
type Delay struct {
	Errand int `json:"errand,omitempty"`
	Trouble
}

// GivenUp records errands or audit records that will never be done. It holds nothing that anyone said.
type GivenUp struct {
	// To is the destination, and What is the kind of errand.
	To     string `json:"to"`
	What   string `json:"what"`
	Count  int    `json:"count"`
	At     Time   `json:"at"`
	Reason string `json:"reason"`
}

// Forgets reports whether it was a request to forget, so that a child is still stored.
func (g GivenUp) Forgets() bool { return g.What == mailWords(MailForget) }

// ErrandsRan is the outcome of [RunErrands].
type ErrandsRan struct {
	// Done has the ids of the errands that were done, and Failed the reason for each that failed.
	Done   []int
	Failed map[int]string
	// Record is the last audit record that was tried. AuditFailure says why the write failed, if it did.
	Record       int
	AuditFailure string
}

func (o ErrandsRan) settle(d *decision) {
	ev := d.s.finish(o.Done)
	if o.AuditFailure == "" {
		ev.Record = o.Record
	} else {
		ev.Delayed = append(ev.Delayed, Delay{Trouble: d.s.AuditTrouble.after(o.AuditFailure, d.Now)})
	}
	for _, e := range d.s.Errands {
		if reason, failed := o.Failed[e.ID]; failed {
			ev.Delayed = append(ev.Delayed, Delay{Errand: e.ID, Trouble: e.Trouble.after(reason, d.Now)})
		}
	}
	d.emit(ev)

	// Only what has just failed is given up for its age, so everything gets a try of its own.
	for _, e := range slices.Clone(d.s.Errands) {
		if _, failed := o.Failed[e.ID]; failed && e.Trouble.outlasts(e.limit(), e.QueuedAt, d.Now) {
			d.giveUpErrand(e, d.Now)
		}
	}
	if o.AuditFailure != "" {
		d.giveUpOldRecords(o.Record)
	}
}

func (e Errand) limit() time.Duration {
	if e.Visit != nil {
		return visitLimit
	}
	return errandLimit
}

// boundErrands keeps what piles up behind a failure within its limits.
func (d *decision) boundErrands() {
	for _, line := range d.s.errandLines() {
		for len(line) > 1 && line[0].Trouble.Failing() {
			first := line[0]
			if first.Listing != nil { // The next listing says all that this one would.
				d.emit(d.s.dropFirst(first, first.Trouble.At))
			} else if len(line) > maxFailingErrands {
				d.giveUpErrand(first, first.Trouble.At)
			} else {
				break
			}
			line = line[1:]
			line[0].Trouble = first.Trouble
		}
	}
	if d.s.AuditTrouble.Failing() && len(d.s.Audit) > maxFailingRecords {
		d.giveUpRecords(len(d.s.Audit)-maxFailingRecords+auditBatch, d.s.AuditTrouble.At)
	}
}

// dropFirst returns the event that ends the first errand for a destination. The next one takes over its trouble, so
// that the waits go on growing, and is tried at retryAt.
func (s *State) dropFirst(first Errand, retryAt Time) *ErrandsDone {
	ev := s.finish([]int{first.ID})
	next := find(s.Errands, func(e *Errand) bool { return e.ID > first.ID && e.Destination() == first.Destination() })
	if next != nil {
		trouble := first.Trouble
		trouble.At = retryAt
		ev.Delayed = []Delay{{Errand: next.ID, Trouble: trouble}}
	}
	return ev
}

// giveUpErrand ends an errand, and whatever would otherwise wait for it.
func (d *decision) giveUpErrand(e Errand, retryNextAt Time) {
	ev := d.s.dropFirst(e, retryNextAt)
	ev.GivenUp = &GivenUp{To: e.Destination(), What: e.What(), Count: 1, At: d.Now, Reason: e.Trouble.Reason}
	switch {
	case e.Letter != nil:
		d.logGivenUp(ev, letterLostWords(e.Letter))
		d.letterLost(e.Letter)
	case e.Listing != nil:
		d.logGivenUp(ev, "I could not update the list of schedules, so it may be out of date.")
	default: // App Home has no thread, and goes on showing the accounts as they are.
		d.emit(ev)
	}
}

func letterLostWords(l *Letter) string {
	who := "the schedule"
	if l.To.Kind() == KindChild {
		who = "a sub-agent"
	}
	if l.Mail.Kind == MailForget {
		return "I could not tell " + who + " to forget its part of this conversation."
	}
	return "I could not get a message through to " + who + ", and have given up."
}

const undeliveredWords = "it could not be passed on"

func (d *decision) letterLost(l *Letter) {
	switch m := l.Mail; {
	case m.Kind == MailTask || m.Kind == MailResume:
		if w := d.s.openWait(func(w *Wait) bool { return w.Child == l.To }); w != nil {
			failure := d.label(d.s.Turn(w.Turn), Failure{Code: CodeStageLost, Limit: "not possible to reach the sub-agent"})
			d.endWait(w.ID, Settlement{Ending: Broken, Failure: failure, Text: failure.Words()})
			d.send(l.To, Mail{Kind: MailStop}) // A try that failed may still have stored the task.
		}
	case m.Kind == MailAsk:
		d.endWait(m.Ask.For.Wait, Settlement{Ending: Unshown, Text: undeliveredWords})
	case m.Kind == MailReport && !m.Report.Notice:
		d.undelivered(Receipt{Run: m.Report.Run, Reason: undeliveredWords})
	}
}

// giveUpOldRecords gives up those of the records up to number tried that have reached their limit.
func (d *decision) giveUpOldRecords(tried int) {
	old := 0
	for _, r := range d.s.Audit {
		if r.N > tried || !d.s.AuditTrouble.outlasts(auditLimit, r.At, d.Now) {
			break
		}
		old++
	}
	if old > 0 {
		d.giveUpRecords(old, d.Now)
	}
}

// giveUpRecords gives up the oldest n audit records. The others are tried at retryAt.
func (d *decision) giveUpRecords(n int, retryAt Time) {
	trouble := d.s.AuditTrouble
	ev := &ErrandsDone{
		Record:  d.s.Audit[n-1].N,
		GivenUp: &GivenUp{To: ToAudit, What: "audit records", Count: n, At: d.Now, Reason: trouble.Reason},
	}
	if n < len(d.s.Audit) {
		trouble.At = retryAt
		ev.Delayed = []Delay{{Trouble: trouble}}
	}
	d.logGivenUp(ev, fmt.Sprintf("I could not write the audit records of some of my work here, and have given up %d of them.", n))
}

// logGivenUp logs the event and tells people, unless they have heard of that destination within a day.
func (d *decision) logGivenUp(ev *ErrandsDone, words string) {
	to := ev.GivenUp.To
	told := slices.ContainsFunc(d.s.GivenUp, func(g GivenUp) bool { return g.To == to && d.Now.Sub(g.At) < 24*time.Hour })
	// A notice from a child or a schedule is itself a letter, which would go the way that has just failed.
	noWayHome := ID(to).Kind() == KindThread || ID(to).Kind() == KindAPI || ID(to) == d.s.Origin.Parent
	d.emit(ev)
	if !told && !noWayHome {
		d.announce(Post{Kind: PostNotice, Text: words + " Please tell whoever runs me."})
	}
}
