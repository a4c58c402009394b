package conversation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/model"
)

// Mark is a reaction on a request.
type Mark string

// The marks.
const (
	MarkWorking  Mark = "eyes"
	MarkAnswered Mark = "white_check_mark"
)

const (
	// maxMarks is how many of a turn's messages get a mark.
	maxMarks = 10
	// longestSlice is how long a lost worker may have gone without painting, and how late a stalled one may still paint.
	longestSlice = 16 * time.Minute
	// maxPaintTries gives up after about a day.
	maxPaintTries = 32
)

// Look is all the decoration that a thread should show. It follows from the state, so any worker can restore it.
type Look struct {
	// Marks is by the message's timestamp.
	Marks map[string]Mark
	// Stage is the lifecycle of Turn, the foremost one. Busy is set while a worker will go on by itself.
	Stage Stage
	Turn  int
	Busy  bool
	Title string
	// Progress is the one quiet line.
	Progress string
	// LineSince is a time before the line was posted.
	LineSince Time
	// StreamsFrom is the first model call whose streamed text should still stand.
	StreamsFrom Key
	// Orphan is set at the start of a slice if the last one may have left a stream open.
	Orphan bool
}

func (t *Turn) marked() (timestamps []string) {
	for _, m := range t.Requests {
		if m.Kind == Request && m.TS != "" && len(timestamps) < maxMarks {
			timestamps = append(timestamps, m.TS)
		}
	}
	return timestamps
}

// Look returns the thread's decoration. streams says whether answers are streamed.
func (s *State) Look(streams bool) Look {
	l := Look{Marks: map[string]Mark{}}
	for i := range s.Turns {
		t := &s.Turns[i]
		for _, ts := range t.marked() {
			if t.working() {
				l.Marks[ts] = MarkWorking
			} else if t.Ending == Answered {
				l.Marks[ts] = MarkAnswered
			}
		}
		if t.Report != nil {
			continue
		}
		if t.HadLine && l.LineSince == 0 {
			l.LineSince = t.OpenedAt
		}
		if line := s.progress(t); line != "" && (l.Progress == "" || t.working()) {
			l.Progress = line
		}
		if !l.Busy && (l.Stage != Waiting && l.Stage != Blocked || t.Phase != PhaseEnded) {
			l.Stage, l.Turn = t.Lifecycle().Stage, t.ID
			l.Busy = t.working() || t.Phase == PhaseWaiting && t.Stuck == nil && s.openWait((*Wait).ForPeople) == nil
		}
		if l.Title == "" && len(t.Requests) > 0 {
			l.Title = clip.End(leadingMention.ReplaceAllString(model.Text(t.Requests[len(t.Requests)-1].Parts), ""), 80)
		}
	}
	if l.Busy { // Slack has one status for all the stages of work.
		l.Stage = Preparing
	}
	if t := s.current(); streams {
		if l.StreamsFrom = Key(s.Last.Start + 1); t != nil && (t.Attempt.Start.open() || t.Attempt.Answer != nil || t.Phase == PhaseCompleting) {
			l.StreamsFrom = Key(t.LastModelStart)
		}
	}
	return l
}

func (s *State) progress(t *Turn) string {
	var names []string
	for _, w := range s.Waits {
		if w.End == nil && w.Turn == t.ID && w.own() && (w.Kind == WaitBackground || w.Kind == WaitChild) {
			names = append(names, "`"+w.Tool+"`")
		}
	}
	switch {
	case t.Phase == PhaseWaiting && len(names) > 0:
		return fmt.Sprintf("Waiting for %s. I will report back here.", strings.Join(slices.Compact(names), " and "))
	case t.working():
		return t.Progress
	}
	return ""
}

func (l Look) same(o Look) bool {
	return maps.Equal(l.Marks, o.Marks) && l.Stage == o.Stage && l.Turn == o.Turn && l.Progress == o.Progress &&
		l.StreamsFrom == o.StreamsFrom && l.Orphan == o.Orphan
}

// Repaint is set while Slack may not show what the state says: after a crash, or a call that failed.
type Repaint struct {
	Retry
	// Since is the time from which changes are in doubt. Until is when the last stray call can have landed.
	Since Time `json:"since,omitempty"`
	Until Time `json:"until,omitempty"`
}

// doubt asks for a repaint at a time.
func (s *State) doubt(at Time, strays bool) {
	r := &s.Repaint
	if r.At == 0 {
		for _, t := range s.Turns {
			r.Since = max(r.Since, t.UpdatedAt.Add(-2*longestSlice))
		}
	}
	if r.At = at; strays {
		r.Until = at.Add(longestSlice)
	}
}

// Paint brings Slack from one look to another. Doubt, if set, lists what has to be set whatever Shown says.
type Paint struct {
	Shown, Want Look
	Doubt       *Doubt
}

// Doubt is the decoration that a crash or a failure may have left wrong.
type Doubt struct {
	Since    Time
	Marks    []string
	Progress bool
}

// Key implements [Effect].
func (Paint) Key() Key { return keyPaint }

// paint costs no write unless something goes wrong: a slice that releases has painted all that it logged.
func (d *decision) paint() {
	if d.ID.Kind() != KindThread {
		return
	}
	e := Paint{Shown: d.plan.Memo.Shown, Want: d.s.Look(d.Rules.Stream)}
	switch r := d.s.Repaint; {
	case r.At != 0 && d.reached(r.At) && d.mayAct():
		e.Doubt = &Doubt{Since: r.Since}
		for i := range d.s.Turns {
			if t := &d.s.Turns[i]; t.Phase != PhaseEnded || t.UpdatedAt >= r.Since {
				e.Doubt.Marks, e.Doubt.Progress = append(e.Doubt.Marks, t.marked()...), e.Doubt.Progress || t.HadLine
				e.Doubt.Since = min(e.Doubt.Since, t.OpenedAt)
			}
		}
		d.perform(e)
	case e.Shown.same(e.Want):
	case d.Closed:
		PaintResult{Look: e.Want, Failed: true}.settle(d)
	default:
		d.perform(e)
	}
}

// PaintResult is the outcome of [Paint].
type PaintResult struct {
	Look Look
	// Whole is set if it had a Doubt. Failed is set if something may be left stuck, and Unsure if a call may land late.
	Whole, Failed, Unsure bool
	RetryAfter            time.Duration
}

// Painted records a repaint, or the need for one.
type Painted struct {
	// RetryAt is set if it failed.
	RetryAt Time `json:"retryAt,omitempty"`
	Unsure  bool `json:"unsure,omitempty"`
}

func (ev *Painted) apply(s *State, e *Entry) error {
	switch r := &s.Repaint; {
	case ev.RetryAt != 0 && r.Tries < maxPaintTries:
		s.doubt(ev.RetryAt, ev.Unsure)
		r.Tries++
	case ev.RetryAt == 0 && e.At < r.Until:
		r.At = r.Until
	default:
		*r = Repaint{}
	}
	return nil
}

func (o PaintResult) settle(d *decision) {
	d.plan.Memo.Shown = o.Look
	if o.Failed {
		wait := min(max(2*time.Second<<min(d.s.Repaint.Tries, 12), o.RetryAfter), time.Hour)
		d.emit(&Painted{RetryAt: d.Now.Add(d.jitter(wait)), Unsure: o.Unsure})
	} else if o.Whole {
		d.emit(&Painted{})
	}
}
