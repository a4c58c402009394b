package job

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
)

// How long jobs are tried, and how many may pile up behind a failure.
const (
	// jobLimit is less than the time for which a recipient knows a repeat.
	jobLimit = 24 * time.Hour
	// homeLimit is short, since a person is looking at the page and their next request waits behind this one.
	homeLimit = 15 * time.Minute
	// auditLimit outlasts a long weekend.
	auditLimit = 7 * 24 * time.Hour
	// leastTries spares what is old only because no worker could run.
	leastTries = 5

	maxFailingJobs    = 100
	maxFailingRecords = 500
)

func (j Job) limit() time.Duration {
	if j.Home != nil {
		return homeLimit
	}
	return jobLimit
}

func (m Machine) triedEnough(b Backoff, queuedAt clock.Time, limit time.Duration) bool {
	return b.Tries >= leastTries && m.Now.Sub(cmp.Or(queuedAt, b.Since)) >= limit
}

// bound keeps what piles up behind a failure within its limits.
func (m Machine) bound() {
	for _, jobs := range m.State.byDestination() {
		m.boundDestination(jobs)
	}
	if m.State.AuditBackoff.Failing() && len(m.State.Audit) > maxFailingRecords {
		m.giveUpRecords(len(m.State.Audit)-maxFailingRecords+auditBatch, m.State.AuditBackoff.At)
	}
}

func (m Machine) boundDestination(jobs []Job) {
	for len(jobs) > 1 && jobs[0].Backoff.Failing() {
		first := jobs[0]
		switch {
		case first.Listing != nil: // The next listing says all that this one would.
			m.Emit(m.dropping(first, first.Backoff.At))
		case len(jobs) > maxFailingJobs:
			m.giveUp(first, first.Backoff.At)
		default:
			return
		}
		jobs = jobs[1:]
		jobs[0].Backoff = first.Backoff
	}
}

// dropping returns the event that ends the first job for a destination. The next one is tried at retryAt, and takes
// over the backoff, so that the waits go on growing.
func (m Machine) dropping(first Job, retryAt clock.Time) *Ended {
	ev := m.ending([]int{first.ID})
	for _, next := range m.State.Queue {
		if next.ID > first.ID && next.Destination() == first.Destination() {
			backoff := first.Backoff
			backoff.At = retryAt
			ev.Delayed = []Delay{{Job: next.ID, Backoff: backoff}}
			break
		}
	}
	return ev
}

// giveUp ends a job, and whatever would otherwise wait for it.
func (m Machine) giveUp(j Job, retryNextAt clock.Time) {
	ev := m.dropping(j, retryNextAt)
	ev.GivenUp = &GivenUp{To: j.Destination(), What: j.What(), Count: 1, At: m.Now, Reason: j.Backoff.Reason}
	switch {
	case j.Send != nil:
		m.logAndTell(ev, mailLostWords(j.Send))
		m.Host.MailLost(j.Send)
	case j.Listing != nil:
		m.logAndTell(ev, "I could not update the list of schedules, so it may be out of date.")
	default: // A home page has no thread to say it in, and goes on showing the accounts as they are.
		m.Emit(ev)
	}
}

func mailLostWords(lost *Envelope) string {
	who := "the schedule"
	if lost.To.Kind() == ident.KindChild {
		who = "a sub-agent"
	}
	if lost.Mail.Kind == mail.KindForget {
		return "I could not tell " + who + " to forget its part of this conversation."
	}
	return "I could not get a message through to " + who + ", and have given up."
}

// giveUpOldRecords gives up those of the records up to number tried that have reached their limit.
func (m Machine) giveUpOldRecords(tried int) {
	old := 0
	for _, r := range m.State.Audit {
		if r.N > tried || !m.triedEnough(m.State.AuditBackoff, r.At, auditLimit) {
			break
		}
		old++
	}
	if old > 0 {
		m.giveUpRecords(old, m.Now)
	}
}

// giveUpRecords gives up the oldest n audit records. The others are tried at retryAt.
func (m Machine) giveUpRecords(n int, retryAt clock.Time) {
	backoff := m.State.AuditBackoff
	ev := &Ended{
		Record:  m.State.Audit[n-1].N,
		GivenUp: &GivenUp{To: ToAudit, What: "audit records", Count: n, At: m.Now, Reason: backoff.Reason},
	}
	if n < len(m.State.Audit) {
		backoff.At = retryAt
		ev.Delayed = []Delay{{Backoff: backoff}}
	}
	const words = "I could not write the audit records of some of my work here, and have given up %d of them."
	m.logAndTell(ev, fmt.Sprintf(words, n))
}

// logAndTell logs that something is given up. It tells people, unless they have heard of that destination within a day.
func (m Machine) logAndTell(ev *Ended, words string) {
	toldLately := slices.ContainsFunc(m.State.GivenUp, func(g GivenUp) bool {
		return g.To == ev.GivenUp.To && m.Now.Sub(g.At) < 24*time.Hour
	})
	// A notice from a child or a schedule is itself mail, which would go the way that has just failed.
	to := ident.ID(ev.GivenUp.To)
	leadsToPeople := to.IsThread() || to.Kind() == ident.KindAPI || to == m.Host.Parent()
	m.Emit(ev)
	if !toldLately && !leadsToPeople {
		m.Host.Complain(words + " Please tell whoever runs me.")
	}
}
