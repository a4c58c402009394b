package conversation

import (
	"slices"
	"time"
)

// sweepAfter says when the thread is looked at again after a post that may have been sent twice. The last look is
// after the longest life of a worker, which is how late a stalled one can send.
var sweepAfter = []time.Duration{5 * time.Second, time.Minute, 16 * time.Minute}

// maxSweepFailures bounds the extra looks at a thread that cannot be read.
const maxSweepFailures = 24

// Sweep lists the posts that may stand twice.
type Sweep struct {
	Posts []int `json:"posts,omitempty"`
	// Channel is set if they are at the top of one.
	Channel string `json:"channel,omitempty"`
	// Since is when the oldest of them was queued, and From when the newest ended.
	Since    Time `json:"since,omitempty"`
	From     Time `json:"from,omitempty"`
	At       Time `json:"at,omitempty"`
	Failures int  `json:"failures,omitempty"`
}

func (s *Sweep) add(p *Post, now Time) {
	if len(s.Posts) == 0 {
		s.Since = p.QueuedAt
	}
	s.Posts, s.Channel, s.From, s.At = append(s.Posts, p.ID), p.Channel, now, now.Add(sweepAfter[0])
}

// RemoveDuplicates deletes all but the first post with each of the tags.
type RemoveDuplicates struct {
	Thread Thread
	Tags   []string
	Since  Time
	// StartedAt is when the look was decided on.
	StartedAt Time
}

// Key implements [Effect].
func (RemoveDuplicates) Key() Key { return keySweep }

func (d *decision) sweep() {
	sweep := d.s.Sweep
	if len(sweep.Posts) == 0 || !d.reached(sweep.At) || !d.mayAct() {
		return
	}
	e := RemoveDuplicates{Thread: d.thread(sweep.Channel), Since: sweep.Since, StartedAt: d.Now}
	for _, id := range sweep.Posts {
		e.Tags = append(e.Tags, Tag(d.ID, id))
	}
	d.perform(e)
}

// Swept records a look for duplicates. It is also the outcome of [RemoveDuplicates].
type Swept struct {
	StartedAt Time `json:"startedAt"`
	Removed   int  `json:"removed,omitempty"`
	Failed    bool `json:"failed,omitempty"`
}

func (ev *Swept) settle(d *decision) { d.emit(ev) }

func (ev *Swept) apply(s *State, e *Entry) error {
	sweep := &s.Sweep
	next := slices.IndexFunc(sweepAfter, func(after time.Duration) bool { return sweep.From.Add(after) > ev.StartedAt })
	switch {
	case ev.Failed && sweep.Failures < maxSweepFailures:
		sweep.Failures++
		sweep.At = e.At.Add(backoff(sweep.Failures) * 5)
	case next >= 0:
		sweep.At = sweep.From.Add(sweepAfter[next])
	default:
		*sweep = Sweep{}
	}
	return nil
}
