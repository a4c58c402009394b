package conversation

import (
	"fmt"
	"slices"
)

// Errand is something to do for another conversation or table. Each may be repeated without harm. One field is set.
type Errand struct {
	ID      int      `json:"id"`
	Letter  *Letter  `json:"letter,omitempty"`
	Listing *Listing `json:"listing,omitempty"`
	Visit   *Visit   `json:"visit,omitempty"`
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
}

func (ev *ErrandQueued) apply(s *State, _ *Entry) error {
	s.Errands, s.Last.Errand = append(s.Errands, ev.Errand), ev.ID
	if ev.Letter != nil {
		s.Last.Letter = ev.Letter.Mail.SentAt
	}
	return nil
}

func (d *decision) errand(e Errand) {
	e.ID = d.s.Last.Errand + 1
	d.emit(&ErrandQueued{Errand: e})
}

// send queues a letter. Its id makes a repeat harmless, and its time keeps our letters in order whatever the clocks say.
func (d *decision) send(to ID, m Mail) {
	m.ID, m.SentAt = fmt.Sprintf("l:%s-%d", Digest(d.ID), d.s.Last.Errand+1), max(d.Now, d.s.Last.Letter+1)
	if m.From == "" {
		m.From = string(d.ID)
	}
	d.errand(Errand{Letter: &Letter{To: to, Mail: m}})
}

// RunErrands does errands in order, and writes audit records.
type RunErrands struct {
	Errands []Errand
	Audit   []Record
}

// Key implements [Effect].
func (RunErrands) Key() Key { return keyErrands }

func (d *decision) runErrands() {
	e := RunErrands{Errands: d.s.Errands}
	if i := slices.IndexFunc(e.Errands, Errand.homeless); i >= 0 {
		e.Errands = e.Errands[:i]
	}
	// Records are written in batches, so that a step costs one write.
	if t := d.s.current(); t == nil || t.Attempt.RetryAt != 0 || len(d.s.Audit) >= auditBatch || d.Rules.Paused {
		e.Audit = slices.Clip(d.s.Audit[:min(len(d.s.Audit), auditBatch)])
	}
	if e.Errands = slices.Clone(e.Errands); len(e.Errands)+len(e.Audit) > 0 && d.reached(d.s.ErrandRetry.At) && d.mayAct() {
		d.perform(e)
	}
}

// ErrandsDone says up to which errand and audit record all is done. It is also the outcome of [RunErrands].
type ErrandsDone struct {
	Errand int  `json:"errand,omitempty"`
	Record int  `json:"record,omitempty"`
	Failed bool `json:"failed,omitempty"`
}

func (ev *ErrandsDone) settle(d *decision) { d.emit(ev) }

func (ev *ErrandsDone) apply(s *State, e *Entry) error {
	s.Errands = slices.DeleteFunc(s.Errands, func(e Errand) bool { return e.ID <= ev.Errand })
	s.Audit = slices.DeleteFunc(slices.Clone(s.Audit), func(r Record) bool { return r.N <= ev.Record })
	if tries := s.ErrandRetry.Tries + 1; ev.Failed {
		s.ErrandRetry = Retry{At: e.At.Add(backoff(tries)), Tries: tries}
	} else {
		s.ErrandRetry = Retry{}
	}
	return nil
}
