package job

import (
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
)

// State is the machine's part of a conversation's state.
type State struct {
	// Queue and Audit hold what has yet to be written, oldest first.
	Queue        []Job    `json:"errands,omitempty"`
	Audit        []Record `json:"audit,omitempty"`
	AuditBackoff Backoff  `json:"auditTrouble,omitzero"`
	// GivenUp holds the newest of those that never were written.
	GivenUp []GivenUp `json:"givenUp,omitempty"`
	format1Timer
}

// Queued adds a job.
type Queued struct {
	Job
	// Spawns is set for the mail that opens a child.
	Spawns bool `json:"spawns,omitempty"`
}

// Ended says what has become of jobs and audit records.
type Ended struct {
	// Job and Record say up to which number all have ended. Also has the later jobs that have.
	Job    int   `json:"errand,omitempty"`
	Record int   `json:"record,omitempty"`
	Also   []int `json:"also,omitempty"`
	// GivenUp is set if they ended without being done.
	GivenUp *GivenUp `json:"givenUp,omitempty"`
	Delayed []Delay  `json:"delayed,omitempty"`
	// Failed is only read. The first release wrote it, and had one timer for all jobs.
	Failed bool `json:"failed,omitempty"`
}

// Delay gives a job its backoff. With no job, the backoff is that of the audit records.
type Delay struct {
	Job int `json:"errand,omitempty"`
	Backoff
}

// AllWritten reports whether no job or audit record is left.
func (s *State) AllWritten() bool { return len(s.Queue) == 0 && len(s.Audit) == 0 }

// AboutToWrite reports whether anything is left that is not failing. What is failing may take days.
func (s *State) AboutToWrite() bool {
	if len(s.Audit) > 0 && !s.AuditBackoff.Failing() {
		return true
	}
	return slices.ContainsFunc(s.byDestination(), func(jobs []Job) bool { return !jobs[0].Backoff.Failing() })
}

// FirstWithoutAddress returns the oldest mail that waits for a schedule's thread to be opened, or nil.
func (s *State) FirstWithoutAddress() *Envelope {
	if i := slices.IndexFunc(s.Queue, Job.lacksAddress); i >= 0 {
		return s.Queue[i].Send
	}
	return nil
}

// byDestination returns copies of the jobs, in one list for each destination.
func (s *State) byDestination() [][]Job {
	var lists [][]Job
	index := map[string]int{}
	for _, j := range s.Queue {
		to := j.Destination()
		if _, known := index[to]; !known {
			index[to] = len(lists)
			lists = append(lists, nil)
		}
		lists[index[to]] = append(lists[index[to]], j)
	}
	return lists
}

// QueueJob folds [Queued].
func (s *State) QueueJob(ev *Queued, stamp machine.Stamp) {
	s.Queue = append(s.Queue, ev.Job)
	stamp.Last.Job = ev.ID
	if ev.Send != nil {
		stamp.Last.SentAt = ev.Send.Mail.SentAt
	}
}

// AddRecord numbers an audit record, and keeps it until it has been written.
func (s *State) AddRecord(r Record, stamp machine.Stamp) {
	stamp.Last.Record++
	r.N = stamp.Last.Record
	r.At = stamp.At
	r.Tool = clip.End(r.Tool, recordTool)
	r.Input = clip.End(r.Input, recordInput)
	r.Detail = clip.End(r.Detail, recordDetail)
	s.Audit = append(s.Audit, r)
}

// EndJobs folds [Ended].
func (s *State) EndJobs(ev *Ended, now clock.Time) {
	s.Queue = machine.Without(s.Queue, func(j Job) bool { return j.ID <= ev.Job || slices.Contains(ev.Also, j.ID) })
	s.Audit = machine.Without(s.Audit, func(r Record) bool { return r.N <= ev.Record })
	if ev.Record != 0 {
		s.AuditBackoff = Backoff{}
	}
	for _, delay := range ev.Delayed {
		if delay.Job == 0 {
			s.AuditBackoff = delay.Backoff
		} else if i := slices.IndexFunc(s.Queue, func(j Job) bool { return j.ID == delay.Job }); i >= 0 {
			s.Queue[i].Backoff = delay.Backoff
		}
	}
	if ev.GivenUp != nil {
		s.GivenUp = machine.AppendWithin(s.GivenUp, *ev.GivenUp, keptGivenUp)
	}
	s.count(ev.Failed, now)
}

// Address gives the mail that waited for a thread its address. With no thread, that mail is dropped.
func (s *State) Address(thread ident.ID) {
	if thread == "" {
		s.Queue = machine.Without(s.Queue, Job.lacksAddress)
		return
	}
	for i, j := range s.Queue {
		if j.lacksAddress() {
			s.Queue[i].Send = &Envelope{To: thread, Mail: j.Send.Mail}
		}
	}
}

// DropSentBefore drops the mail that is so old that its recipient would no longer know a repeat.
func (s *State) DropSentBefore(t clock.Time) {
	s.Queue = machine.Without(s.Queue, func(j Job) bool { return j.Send != nil && j.Send.Mail.SentAt < t })
}

// Forgotten returns what outlives forgetting: all that is still to be written, and what was given up.
func (s *State) Forgotten() State {
	return State{Queue: s.Queue, Audit: s.Audit, AuditBackoff: s.AuditBackoff, GivenUp: s.GivenUp}
}
