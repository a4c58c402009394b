package conversation

import (
	"cmp"
	"fmt"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/access"
	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// blockedLimit is how long a turn stays blocked, from when it last made progress or its requester resumed it.
	blockedLimit = 7 * 24 * time.Hour
	// maxBacklog is how many turns may be blocked or queued in a thread before the blocked ones make room.
	maxBacklog = 20
)

// blockOrFail keeps a turn for later if its failure can be mended, and otherwise ends it.
func (d *decider) blockOrFail(t *Turn, f Failure) {
	if f.Blocks() {
		d.block(t, f)
	} else {
		d.fail(t, f)
	}
}

// nextRunRetries reports whether a failure ends a schedule's run for good, and leaves the retry to the next run. No
// later run could get past a missing agent.
func (d *decider) nextRunRetries(f Failure) bool {
	return d.ID.Kind() == ident.KindSchedule && !f.Is(failure.AgentRemoved)
}

// failureOf completes a failure with what an operator needs to find it.
func (d *decider) failureOf(t *Turn, f Failure) *Failure {
	f.Step = t.Steps
	f.Final = d.nextRunRetries(f)
	f.Ref = ident.Digest(d.ID, t.ID, d.Last.Post, t.Steps)[:8]
	return &f
}

// fail ends a turn with one visible notice, which is never an answer.
func (d *decider) fail(t *Turn, f Failure) {
	failed := d.failureOf(t, f)
	d.end(t, &TurnEnded{Ending: Failed, Failure: failed})
	d.sayWithRetry(t, failed.Words(), failed)
}

// sayWithRetry posts a notice, with a Retry button if the failure allows one.
func (d *decider) sayWithRetry(t *Turn, text string, f *Failure) {
	if f.Resumable() {
		d.say(t.ID, text, resumeButton("Retry", t))
	} else {
		d.say(t.ID, text)
	}
}

// TurnBlocked sets a turn aside until its failure can be got past.
type TurnBlocked struct {
	Turn    int     `json:"turn"`
	Failure Failure `json:"failure"`
}

func (ev *TurnBlocked) apply(s *State, stamp machine.Stamp) error {
	return s.changeTurn(ev.Turn, func(t *Turn) {
		t.enter(PhaseBlocked, stamp)
		t.Failure = &ev.Failure
		t.Attempt = Attempt{}
		t.Hold = access.Hold{}
		t.FirstBlockedAt = cmp.Or(t.FirstBlockedAt, stamp.At)
		t.Delayed()
	})
}

// block sets a turn aside and says what is wrong, unless the turn resumed by itself and has already said just that.
func (d *decider) block(t *Turn, f Failure) {
	if d.nextRunRetries(f) {
		d.fail(t, f)
		return
	}
	isChild := d.ID.Kind() == ident.KindChild
	if isChild { // Only its parent resumes it.
		f.RetryAfterMs = 0
	}
	d.discardText(t)
	d.setRoundAside(t, "the turn was blocked first. Call it again if it is still wanted")

	blocked := d.failureOf(t, f)
	blocked.BlockedAt = d.Now
	saidBefore := t.Attempt.Announced.Is(f.Code)
	if saidBefore {
		blocked.Ref = t.Attempt.Announced.Ref
	}
	d.Emit(&TurnBlocked{Turn: t.ID, Failure: *blocked})

	switch {
	case isChild:
		d.reportToParent(t)
	case saidBefore:
	case d.ID.Kind() == ident.KindSchedule:
		d.schedule.TellOwner("is blocked. " + blocked.Words())
	case f.Is(failure.SpendLimit):
		d.say(t.ID, blocked.Words(), resumeButton("Go on", t))
	default:
		d.say(t.ID, blocked.Words()+" I have kept my progress.", resumeButton("Retry", t))
	}
}

// boundBlocked ends the turns that have been blocked for too long, and the oldest if there are too many.
func (d *decider) boundBlocked() {
	if d.ID.Kind() == ident.KindChild { // Its parent's wait has a deadline, and the parent then stops it.
		return
	}
	inBacklog := func(t *Turn) bool { return t.blocked() || t.Phase == PhaseQueued }
	backlog := machine.Count(d.s.Turns, inBacklog)
	for _, t := range d.s.Turns {
		// A turn that is queued for another try counts as blocked, since each new message in a thread queues them all.
		if !inBacklog(t) || t.FirstBlockedAt == 0 {
			continue
		}
		switch {
		case backlog > maxBacklog && d.ID.IsThread(): // The API refuses new work instead.
			d.giveUpBlocked(t, failure.TooManyBlocked, fmt.Sprint(maxBacklog))
			backlog--
		case d.Reached(t.FirstBlockedAt.Add(blockedLimit)):
			d.giveUpBlocked(t, failure.BlockedTooLong, "seven days")
			backlog--
		}
	}
}

func (d *decider) giveUpBlocked(t *Turn, code model.Code, limit string) {
	failed := d.failureOf(t, Failure{Code: code, Limit: limit})
	failed.Final = true // So that a release which does not know the code does not offer to resume the turn.
	if cause := cmp.Or(t.Failure, t.Attempt.Announced); cause != nil {
		failed.Detail = "it was blocked by " + string(cause.Code)
	}
	d.end(t, &TurnEnded{Ending: Failed, Failure: failed})
	asked := t.OpenedAt.UTC().Format("2 January at 15:04 UTC")
	d.say(t.ID, "About the request of "+asked+": "+failed.Words())
}
