package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// RepairPrefix begins the id of a [MailRepair], so that a worker finds one without reading any other mail.
	RepairPrefix = "repair:"
	// perEntry is more than one entry uses of any counter, so no entry n has passed n times this.
	perEntry = 1000
	// postsPerEntry is how many posts an unreadable entry is taken to have queued, and maxSwept bounds their sum.
	postsPerEntry, maxSwept = 10, 2000
	// senderSkew is how far a sender's clock may be ahead of the worker that took its mail.
	senderSkew = 5 * time.Second

	lostWords = "part of this conversation's record was lost"
)

// Repair is an operator's leave to give up what cannot be read. It names the damage, so a copy that lingers cannot
// give up anything else.
type Repair struct {
	// Log is set if the entries after number After may be given up.
	Log   bool  `json:"log,omitempty"`
	After int64 `json:"after,omitempty"`
	// Mail has the ids of the mail that may be.
	Mail []string `json:"mail,omitempty"`
	// Fault is set if all can be read, and a [Fault] stops it. With no Mail, the work under way may be given up.
	Fault bool `json:"fault,omitempty"`
}

// Loss describes the entries from the first that cannot be folded to the log's end.
type Loss struct {
	// After is the last good entry, and Last the last of all.
	After, Last int64
	// Readable are those that can still be decoded, and Until is when the newest of the others was written.
	Readable []*Entry
	Until    Time
}

// Salvage returns the checkpoint from which a conversation goes on after a loss. s is the state at the last good
// entry, and anything that it was about to do may have been done. [Next] then ends the work that was under way.
func (s *State) Salvage(loss Loss, now Time) *Checkpoint {
	c := s.clone()
	c.Lost, c.LostUntil = int(loss.Last-loss.After), max(c.LostUntil, loss.Until.Add(senderSkew))
	c.Early, c.Intake, c.AdmitRetry, c.StopRetry, c.Crashes = nil, Intake{}, Retry{}, Retry{}, 0
	for _, n := range []*int{&c.Last.Turn, &c.Last.Call, &c.Last.Post, &c.Last.Start, &c.Last.Wait, &c.Last.Errand, &c.Last.Record} {
		*n = max(*n, int(loss.Last)*perEntry) // No tag, idempotency key or button may come to mean something else.
	}
	for _, e := range loss.Readable {
		for _, ev := range e.Events {
			if taken, ok := ev.(*MailTaken); ok {
				c.see(taken.ID, &Entry{At: now})
				c.Forget = c.Forget || taken.Kind == MailForget
			}
		}
	}
	c.Outbox = slices.DeleteFunc(c.Outbox, func(p Post) bool { return !p.findable() })
	for i := range c.Outbox {
		c.Outbox[i].Unsure = true
	}
	// A letter's recipient knows a repeat for only so long.
	c.Errands = slices.DeleteFunc(c.Errands, func(e Errand) bool { return e.Letter != nil && now.Sub(e.Letter.Mail.SentAt) > seenFor })
	for i := range c.Turns { // Their buttons may have been pressed.
		if t := &c.Turns[i]; t.Phase == PhaseEnded {
			if t.Rerun = true; t.Failure != nil {
				t.Failure = new(*t.Failure)
				t.Failure.Final = true
			}
		}
	}
	if def := c.Schedule.Definition; def != nil && def.Thread != "" { // So that its owner can be told before its first run.
		c.Schedule.Home = def.Thread
	}
	if c.Schedule.Asked = false; c.Schedule.Next != 0 && c.Schedule.Next <= now {
		c.Schedule.Next = c.Schedule.after(now)
	}
	if c.Joined {
		c.doubt(now, true)
		c.Sweep = s.sweepAfterLoss(loss, now)
	}
	return &Checkpoint{State: *c}
}

// sweepAfterLoss looks for duplicates of the posts that the lost entries may have sent, as those would have done.
func (s *State) sweepAfterLoss(loss Loss, now Time) Sweep {
	sweep := Sweep{Posts: slices.Clone(s.Sweep.Posts), Since: min(cmp.Or(s.Sweep.Since, now), s.ActiveAt), From: now, At: now.Add(sweepAfter[0])}
	for _, p := range s.Outbox {
		sweep.Posts, sweep.Since = append(sweep.Posts, p.ID), min(sweep.Since, p.QueuedAt)
	}
	last := s.Last.Post
	for _, e := range loss.Readable {
		for _, ev := range e.Events {
			if queued, ok := ev.(*PostQueued); ok {
				last = max(last, queued.ID)
			}
		}
	}
	last += postsPerEntry * (int(loss.Last-loss.After) - len(loss.Readable))
	for id := max(s.Last.Post, last-maxSwept) + 1; id <= last; id++ {
		sweep.Posts = append(sweep.Posts, id)
	}
	return sweep
}

// Repaired gives up entries, or mail, that could not be read.
type Repaired struct {
	Entries int      `json:"entries,omitempty"`
	Mail    []string `json:"mail,omitempty"`
}

func (ev *Repaired) apply(s *State, e *Entry) error {
	s.Lost, s.Faulted = 0, false
	for _, id := range ev.Mail {
		s.see(id, e)
	}
	return nil
}

// writeOff ends all that was under way at the last good entry. A turn cannot go on from there: its model would ask
// again for the calls that the lost entries made.
func (d *decision) writeOff() {
	if d.s.Lost == 0 && !d.s.Faulted {
		return
	}
	trouble := "Part of my record of this conversation could not be read, and an operator has let me go on without it."
	if d.s.Faulted {
		trouble = "A bug stopped my work in this conversation, and an operator has let me go on without that work."
	}
	if d.emit(&Repaired{Entries: d.s.Lost}); d.s.Agent == "" {
		d.emit(&Opened{Agent: d.Rules.Agent})
	}
	for _, p := range slices.Clone(d.s.Inbox) {
		d.emit(&Routed{Mail: p.ID, Route: RouteSkip, Reason: lostWords})
	}
	var open []int
	for i := range d.s.Turns {
		if t := &d.s.Turns[i]; t.Phase != PhaseEnded && !d.s.onlyDelivering(t) {
			open = append(open, t.ID)
		}
	}
	for _, w := range slices.Backward(slices.Clone(d.s.Waits)) {
		d.endWait(w.ID, Settlement{Ending: Withdrawn, Text: lostWords + ", and it may have ended otherwise there"})
	}
	for _, id := range open {
		d.writeOffTurn(d.s.Turn(id))
	}
	d.emit(&Noted{Text: "Part of this conversation's record was lost here. Requests may have been made and answered in it, and " +
		"tools may have run. Do not go on with an earlier request or repeat an action unless you are asked to."})
	if d.ID.Kind() == KindSchedule {
		d.writeOffSchedule()
		return
	}
	d.announce(Post{Kind: PostNotice, Text: trouble +
		" I may not remember all that was said or done here, and I have run nothing again. " +
		"If a request has no answer, check whether it took effect, and then ask again."})
}

func (s *State) onlyDelivering(t *Turn) bool {
	return t.Phase == PhaseCompleting && s.awaited(t) == nil && len(t.Ready)+len(t.Unshown) == 0
}

func (d *decision) writeOffTurn(t *Turn) {
	for len(t.Calls)+len(t.Ready) > 0 {
		if len(t.Calls) == 0 {
			d.emit(&CallsReadied{Turn: t.ID})
		}
		c := find(t.Calls, func(c *Call) bool { return c.Result == nil })
		d.endCall(t, c.ID, Result{IsError: true, Unknown: true, Text: "The outcome of this call is unknown, because " + lostWords + "."})
	}
	d.end(t, &TurnEnded{Ending: Failed, Failure: d.label(t, Failure{Code: CodeEntriesLost, Detail: lostWords})})
}

// writeOffSchedule pauses a schedule that a person made, since the lost entries may have paused or deleted it.
func (d *decision) writeOffSchedule() {
	sc := &d.s.Schedule
	if sc.run().open() {
		d.endRun(RunSkipped, lostWords)
	}
	if sc.Definition != nil && sc.Definition.Thread != "" {
		d.changeSchedule(&ScheduleChanged{Order: Order{Action: OrderPause}, Reason: lostWords})
		d.tellOwner("lost part of its record, so I have paused it. Resume it if it is still wanted.")
	}
}

// doubts reports whether a lost entry may have taken this mail, and acting on it twice would do harm.
func (s *State) doubts(m Mail) bool {
	return s.LostUntil != 0 && m.SentAt <= s.LostUntil && m.Kind != MailStop && m.Kind != MailForget && m.Kind != MailRepair
}

// giveUpMail gives up the mail that a repair names, unless this release can read it after all.
func (d *decision) giveUpMail(r *Repair) {
	ids := slices.DeleteFunc(slices.Clone(r.Mail), func(id string) bool {
		return d.s.HasTaken(id) || slices.ContainsFunc(d.Mail, func(m Mail) bool { return m.ID == id })
	})
	if len(ids) == 0 {
		return
	}
	d.emit(&Repaired{Mail: ids})
	what := "A message or a click"
	if len(ids) > 1 {
		what = fmt.Sprint(len(ids), " messages or clicks")
	}
	why := "could not be read"
	if r.Fault {
		why = "ran into a bug"
	}
	d.announce(Post{Kind: PostNotice, Text: what + " for this conversation " + why + ", and an operator has let me go on " +
		"regardless. If something has no answer, please send it again."})
}
