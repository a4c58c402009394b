package conversation

import (
	"cmp"
	"fmt"
	"time"

	"github.com/baton-agent/baton/pkg/model"
)

const (
	// blockedLimit is how long a turn stays blocked, from when it last made progress or its requester resumed it.
	blockedLimit = 7 * 24 * time.Hour
	// maxBacklog is how many turns may be blocked or queued in a thread before the blocked ones make room.
	maxBacklog = 20
)

// boundBlocked ends the turns that have been blocked for too long, and the oldest if there are too many.
func (d *decision) boundBlocked() {
	if d.ID.Kind() == KindChild { // Its parent's wait has a deadline, and the parent then stops it.
		return
	}
	backlog := 0
	for _, t := range d.s.Turns {
		if t.Phase == PhaseBlocked || t.Phase == PhaseQueued {
			backlog++
		}
	}
	for i := range d.s.Turns {
		t := &d.s.Turns[i]
		crowded := backlog > maxBacklog && d.ID.Kind() == KindThread // The API refuses new work instead.
		switch {
		case !t.stillBlocked():
			continue
		case crowded:
			d.giveUpBlocked(t, CodeTooManyBlocked, fmt.Sprint(maxBacklog))
		case d.reached(t.FirstBlockedAt.Add(blockedLimit)):
			d.giveUpBlocked(t, CodeBlockedTooLong, "seven days")
		default:
			continue
		}
		backlog--
	}
}

// stillBlocked includes a turn that is queued for another try, since each new message in a thread queues them all.
func (t *Turn) stillBlocked() bool {
	return t.FirstBlockedAt != 0 && (t.Phase == PhaseBlocked || t.Phase == PhaseQueued)
}

func (d *decision) giveUpBlocked(t *Turn, code model.Code, limit string) {
	failure := d.label(t, Failure{Code: code, Limit: limit})
	failure.Final = true // So that a release which does not know the code does not offer to resume the turn.
	if cause := cmp.Or(t.Failure, t.Attempt.Blocked); cause != nil {
		failure.Detail = "it was blocked by " + string(cause.Code)
	}
	d.end(t, &TurnEnded{Ending: Failed, Failure: failure})
	asked := t.OpenedAt.UTC().Format("2 January at 15:04 UTC")
	d.say(Post{Kind: PostNotice, Turn: t.ID, Text: "About the request of " + asked + ": " + failure.Words()})
}
