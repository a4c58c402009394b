package outbox

import (
	"cmp"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
)

// Sweep lists the posts that may stand twice.
type Sweep struct {
	Posts []int `json:"posts,omitempty"`
	// Channel is set if they are at the top of one.
	Channel string `json:"channel,omitempty"`
	// Since is when the oldest of them was queued, and From when the newest ended.
	Since clock.Time `json:"since,omitempty"`
	From  clock.Time `json:"from,omitempty"`
	// At is when the thread is next searched.
	At       clock.Time `json:"at,omitempty"`
	Failures int        `json:"failures,omitempty"`
}

// RemoveDuplicates deletes all but the first post with each of the tags.
type RemoveDuplicates struct {
	Thread ident.Thread
	Tags   []string
	Since  clock.Time
	// StartedAt is when the search was decided on.
	StartedAt clock.Time
}

// Key implements [machine.Effect].
func (RemoveDuplicates) Key() machine.Key { return machine.KeySweep }

// Swept records a search for duplicates. It is also the outcome of [RemoveDuplicates].
type Swept struct {
	StartedAt clock.Time `json:"startedAt"`
	Removed   int        `json:"removed,omitempty"`
	Failed    bool       `json:"failed,omitempty"`
}

func (s *Sweep) add(p *Post, now clock.Time) {
	if len(s.Posts) == 0 {
		s.Since = p.QueuedAt
	}
	s.Posts = append(s.Posts, p.ID)
	s.Channel = p.Opens()
	s.From = now
	s.At = now.Add(sweepAfter[0])
}

// EndSweep folds [Swept].
func (s *State) EndSweep(ev *Swept, now clock.Time) {
	sweep := &s.Sweep
	next := slices.IndexFunc(sweepAfter, func(after time.Duration) bool { return sweep.From.Add(after) > ev.StartedAt })
	switch {
	case ev.Failed && sweep.Failures < maxSweepFailures:
		sweep.Failures++
		sweep.At = now.Add(sweepRetry(sweep.Failures))
	case next >= 0:
		sweep.At = sweep.From.Add(sweepAfter[next])
	default:
		*sweep = Sweep{}
	}
}

// SweepAfterLoss searches for duplicates of all that lost entries may have sent: the posts in the outbox, and those
// with the given ids, which were queued after since.
func (s *State) SweepAfterLoss(ids []int, since, now clock.Time) {
	sweep := Sweep{
		Posts: s.Sweep.Posts,
		Since: min(cmp.Or(s.Sweep.Since, now), since),
		From:  now,
		At:    now.Add(sweepAfter[0]),
	}
	for _, p := range s.Posts {
		sweep.Posts = append(sweep.Posts, p.ID)
		sweep.Since = min(sweep.Since, p.QueuedAt)
	}
	sweep.Posts = append(sweep.Posts, ids...)
	s.Sweep = sweep
}

// SweepIfDue searches the thread for duplicates, if it is time to.
func (m Machine) SweepIfDue() {
	sweep := m.State.Sweep
	if len(sweep.Posts) == 0 || !m.Reached(sweep.At) || !m.MayAct() {
		return
	}
	if !m.Can.Find {
		m.Emit(&Swept{StartedAt: m.Now})
		m.SweepIfDue() // This sets the timer for the next one.
		return
	}
	remove := RemoveDuplicates{Thread: m.thread(sweep.Channel), Since: sweep.Since, StartedAt: m.Now}
	for _, id := range sweep.Posts {
		remove.Tags = append(remove.Tags, Tag(m.ID, id))
	}
	m.Perform(remove)
}
