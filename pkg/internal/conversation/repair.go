package conversation

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

const (
	// perEntry is more than one entry uses of any counter, so no counter has passed n times this by entry n.
	perEntry = 1000
	// postsPerEntry is how many posts an unreadable entry is taken to have queued, and maxSwept bounds their sum.
	postsPerEntry, maxSwept = 10, 2000
	// senderSkew is how far a sender's clock may be ahead of the worker that took its mail.
	senderSkew = 5 * time.Second

	lostWords = "part of this conversation's record was lost"
)

// Damage is what a repair has given up.
type Damage struct {
	// LostEntries counts the entries that were given up, until the work that was under way has been ended.
	LostEntries int `json:"lost,omitempty"`
	// LostUntil is the latest time at which mail can have been sent that those entries took.
	LostUntil Time `json:"lostUntil,omitempty"`
	// Faulted takes the place of LostEntries in a repair that gave up no entries, but only the work under way.
	Faulted bool `json:"faulted,omitempty"`
}

// Loss describes the entries from the first that cannot be folded to the log's end.
type Loss struct {
	// After is the last good entry, and Last the last of all.
	After, Last int64
	// Readable are those that can still be decoded, and Until is when the newest of the others was written.
	Readable []*Entry
	Until    Time
}

func (loss Loss) readableEvents() []Event {
	var events []Event
	for _, entry := range loss.Readable {
		events = append(events, entry.Events...)
	}
	return events
}

// Salvage returns the checkpoint from which a conversation goes on after a loss. s is the state at the last good
// entry, and anything that it was about to do may have been done. [Next] then ends the work that was under way.
func (s *State) Salvage(loss Loss, now Time) *Checkpoint {
	c := s.clone()
	c.LostEntries = int(loss.Last - loss.After)
	c.LostUntil = max(c.LostUntil, loss.Until.Add(senderSkew))
	c.Crashes = 0

	// No tag, idempotency key or button that the lost entries used may come to mean something else.
	last := &c.Last
	for _, n := range []*int{&last.Turn, &last.Call, &last.Post, &last.Start, &last.Wait, &last.Job, &last.Record} {
		*n = max(*n, int(loss.Last)*perEntry)
	}
	for _, ev := range loss.readableEvents() {
		if taken, ok := ev.(*MailTaken); ok {
			c.markTaken(taken.ID, now)
			c.Forget = c.Forget || taken.Kind == mail.KindForget
		}
	}
	for _, t := range c.Turns {
		if t.ended() {
			t.disableButtons()
		}
	}
	if c.Joined {
		c.Status.MarkStale(now, c.lastChange(), true)
		c.Outbox.SweepAfterLoss(s.lostPosts(loss), s.ActiveAt, now)
	}
	c.Intake.AfterLoss()
	c.Outbox.AfterLoss()
	c.Schedule.AfterLoss(now)
	c.Jobs.DropSentBefore(now.Add(-seenFor))
	return &Checkpoint{State: *c}
}

// disableButtons is for an ended turn whose Retry or Run again may have been pressed in the lost entries.
func (t *Turn) disableButtons() {
	t.Rerun = true
	if t.Failure != nil {
		t.Failure.Final = true
	}
}

// lostPosts returns the ids of the posts that the lost entries may have queued.
func (s *State) lostPosts(loss Loss) []int {
	last := s.Last.Post
	for _, ev := range loss.readableEvents() {
		if queued, ok := ev.(*outbox.PostQueued); ok {
			last = max(last, queued.ID)
		}
	}
	unreadable := int(loss.Last-loss.After) - len(loss.Readable)
	last += postsPerEntry * unreadable
	var ids []int
	for id := max(s.Last.Post, last-maxSwept) + 1; id <= last; id++ {
		ids = append(ids, id)
	}
	return ids
}

// Repaired gives up entries, or mail, that could not be read.
type Repaired struct {
	Entries int      `json:"entries,omitempty"`
	Mail    []string `json:"mail,omitempty"`
}

func (ev *Repaired) apply(s *State, stamp machine.Stamp) error {
	s.LostEntries = 0
	s.Faulted = false
	for _, id := range ev.Mail {
		s.markTaken(id, stamp.At)
	}
	return nil
}

// writeOffLostWork ends all that was under way at the last good entry. A turn cannot go on from there, since its model
// would ask again for the calls that the lost entries made.
func (d *decider) writeOffLostWork() {
	if d.s.LostEntries == 0 && !d.s.Faulted {
		return
	}
	what := "Part of my record of this conversation could not be read, and an operator has let me go on without it."
	if d.s.Faulted {
		what = "A bug stopped my work in this conversation, and an operator has let me go on without that work."
	}
	d.Emit(&Repaired{Entries: d.s.LostEntries})
	if d.s.Agent == "" {
		d.AdoptAgent()
	}
	for _, it := range d.s.Inbox {
		d.intake.Skip(it, lostWords)
	}
	unfinished := machine.Without(d.s.Turns, func(t *Turn) bool { return t.ended() || d.s.onlyDelivering(t) })
	d.waits.WithdrawNewestFirst(lostWords+", and it may have ended otherwise there", func(*wait.Wait) bool { return true })
	for _, t := range unfinished {
		d.writeOffTurn(t)
	}
	d.note("Part of this conversation's record was lost here. Requests may have been made and answered in it, and " +
		"tools may have run. Do not go on with an earlier request or repeat an action unless you are asked to.")
	if d.ID.Kind() == ident.KindSchedule {
		d.schedule.WriteOff(lostWords)
		return
	}
	d.announce(0, what+" I may not remember all that was said or done here, and I have run nothing again. "+
		"If a request has no answer, check whether it took effect, and then ask again.")
}

func (s *State) onlyDelivering(t *Turn) bool {
	return t.Phase == PhaseCompleting && !s.Waits.Awaits(t.ID) && len(t.Ready) == 0 && len(t.Unseen) == 0
}

func (d *decider) writeOffTurn(t *Turn) {
	unknown := Result{IsError: true, Unknown: true, Text: "The outcome of this call is unknown, because " + lostWords + "."}
	for len(t.Calls) > 0 || len(t.Ready) > 0 {
		if len(t.Calls) == 0 {
			d.Emit(&CallsReadied{Turn: t.ID})
		}
		d.endCall(t, t.openCalls()[0], unknown)
	}
	failed := d.failureOf(t, Failure{Code: failure.EntriesLost, Detail: lostWords})
	d.end(t, &TurnEnded{Ending: Failed, Failure: failed})
}

// mayHaveTaken reports whether a lost entry may have taken this mail, and acting on it twice would do harm.
func (s *State) mayHaveTaken(m Mail) bool {
	harmless := m.Kind == mail.KindStop || m.Kind == mail.KindForget || m.Kind == mail.KindRepair
	return s.LostUntil != 0 && m.SentAt <= s.LostUntil && !harmless
}

// giveUpMail gives up the mail that a repair names, unless this release can read it after all.
func (d *decider) giveUpMail(repair *mail.Repair) {
	ids := machine.Without(repair.Mail, func(id string) bool {
		return d.s.HasTaken(id) || slices.ContainsFunc(d.in.Mail, func(m Mail) bool { return m.ID == id })
	})
	if len(ids) == 0 {
		return
	}
	d.Emit(&Repaired{Mail: ids})
	what := "A message or a click"
	if len(ids) > 1 {
		what = fmt.Sprint(len(ids), " messages or clicks")
	}
	why := "could not be read"
	if repair.Fault {
		why = "ran into a bug"
	}
	d.announce(0, what+" for this conversation "+why+", and an operator has let me go on regardless. "+
		"If something has no answer, please send it again.")
}
