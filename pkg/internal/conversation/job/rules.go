package job

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
)

const (
	// maxDestinations is how many destinations one [Run] serves.
	maxDestinations = 16
	// auditBatch is the most records in one write.
	auditBatch = 50
)

// Host is what the rules need from the rest of the conversation.
type Host interface {
	// Parent returns the conversation that started this one, if it is a child.
	Parent() ident.ID
	// MailLost ends whatever would wait for mail that has been given up.
	MailLost(lost *Envelope)
	// Complain tells people that something has been given up.
	Complain(text string)
}

// Machine has the rules.
type Machine struct {
	*machine.Pass
	State *State
	Host  Host
}

// Run does jobs and writes audit records. The lists run side by side, and each stops at its first failure.
type Run struct {
	ByDestination [][]Job
	Audit         []Record
}

// Key implements [machine.Effect].
func (Run) Key() machine.Key { return machine.KeyJobs }

// Ran is the outcome of [Run].
type Ran struct {
	// Done has the ids of the jobs that were done, and Failed the reason for each that failed.
	Done   []int
	Failed map[int]string
	// Record is the last audit record that was tried. AuditFailure says why the write failed, if it did.
	Record       int
	AuditFailure string
}

// Add queues a job.
func (m Machine) Add(j Job) {
	j.ID = m.Last.Job + 1
	j.QueuedAt = m.Now
	m.Emit(&Queued{Job: j, Spawns: j.Send != nil && j.Send.Mail.Kind == mail.KindTask})
}

// Send queues mail to another conversation. Its id makes a repeat harmless. Its time is later than that of our last
// mail, whatever the clocks say, so that the recipient takes ours in order.
func (m Machine) Send(to ident.ID, content mail.Mail) {
	content.ID = fmt.Sprintf("l:%s-%d", ident.Digest(m.ID), m.Last.Job+1)
	content.SentAt = max(m.Now, m.Last.SentAt+1)
	content.From = cmp.Or(content.From, string(m.ID))
	m.Add(Job{Send: &Envelope{To: to, Mail: content}})
}

// RunDue starts what is due. While a turn is taking steps, audit records wait until there is a whole batch, so that a
// step costs one write.
func (m Machine) RunDue(takingSteps bool) {
	m.bound()
	var run Run
	for _, jobs := range m.State.byDestination() {
		if !jobs[0].lacksAddress() && m.Reached(jobs[0].Backoff.At) {
			run.ByDestination = append(run.ByDestination, jobs)
		}
	}
	// Those that have failed least go first, so that many failing destinations cannot crowd out a sound one.
	slices.SortStableFunc(run.ByDestination, func(a, b []Job) int { return a[0].Backoff.Tries - b[0].Backoff.Tries })
	run.ByDestination = run.ByDestination[:min(len(run.ByDestination), maxDestinations)]

	records := len(m.State.Audit)
	worthAWrite := records >= auditBatch || records > 0 && !takingSteps
	if worthAWrite && m.Reached(m.State.AuditBackoff.At) {
		run.Audit = slices.Clip(m.State.Audit[:min(records, auditBatch)])
	}
	if len(run.ByDestination)+len(run.Audit) > 0 && m.MayAct() {
		m.Perform(run)
	}
}

// Handle takes the outcome of [Run].
func (m Machine) Handle(ran Ran) {
	ev := m.ending(ran.Done)
	if ran.AuditFailure == "" {
		ev.Record = ran.Record
	} else {
		ev.Delayed = append(ev.Delayed, Delay{Backoff: m.State.AuditBackoff.after(ran.AuditFailure, m.Now)})
	}
	for _, j := range m.State.Queue {
		if reason, failed := ran.Failed[j.ID]; failed {
			ev.Delayed = append(ev.Delayed, Delay{Job: j.ID, Backoff: j.Backoff.after(reason, m.Now)})
		}
	}
	m.Emit(ev)

	// Only what has just failed is given up for its age, so that everything gets a try of its own.
	for _, j := range slices.Clone(m.State.Queue) {
		if _, failed := ran.Failed[j.ID]; failed && m.triedEnough(j.Backoff, j.QueuedAt, j.limit()) {
			m.giveUp(j, m.Now)
		}
	}
	if ran.AuditFailure != "" {
		m.giveUpOldRecords(ran.Record)
	}
}

// ending returns the event that ends some jobs. A release that does not know Also repeats those, without harm.
func (m Machine) ending(ids []int) *Ended {
	if len(ids) == 0 {
		return &Ended{}
	}
	upTo := m.Last.Job
	if left := machine.Without(m.State.Queue, func(j Job) bool { return slices.Contains(ids, j.ID) }); len(left) > 0 {
		upTo = left[0].ID - 1
	}
	later := slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id int) bool { return id <= upTo })
	return &Ended{Job: upTo, Also: later}
}
