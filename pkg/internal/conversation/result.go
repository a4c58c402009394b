// This file gives each tool call its one result: the tool's own, or the runtime's word on why there is none.

package conversation

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	workerLost = "its worker was lost"
	// repeatTimeout is how long the card for a repeat waits, if the tool's policy would have no card of its own.
	repeatTimeout = 24 * time.Hour
)

// ToolReturned is the outcome of [RunTool].
type ToolReturned struct {
	Start  Key
	Result Result
	// NoResult, if set, says why there is no result: "it timed out after 30s".
	NoResult string
	// Started means that the result will come by callback.
	Started bool
	// Wait, if set, takes the result's place: the person has to sign in again.
	Wait *wait.Wait
	// Withdraw is a wait that the call takes back.
	Withdraw int
	// Notice and Attach are for people, and not for the model.
	Notice string
	Attach []model.File
}

func (d *decider) handleToolReturn(o ToolReturned) {
	t, c := d.s.step(o.Start)
	switch {
	case c == nil:
		return
	case o.NoResult != "":
		d.noResult(t, *c, o.NoResult)
	case o.Wait != nil:
		d.awaitSignIn(t, *c, o.Wait, o.Result.Text)
	case o.Started && c.BackgroundMs > 0:
		d.awaitCallback(t, *c, o.Result.Text, false)
	case o.Withdraw != 0:
		d.endCall(t, *c, d.withdraw(t, o.Withdraw))
	default:
		d.endCall(t, *c, o.Result)
	}
	if o.Notice != "" {
		d.announce(t.ID, o.Notice)
	}
	for _, file := range o.Attach {
		d.tellPeople(t.ID, mail.Report{File: &file})
	}
}

func (d *decider) endCall(t *Turn, c Call, result Result) {
	ev := &ToolEnded{Turn: t.ID, Call: c.ID, Result: result, Round: d.s.roundDigest(t, c.ID, result)}
	if result.Unknown {
		ev.Unconfirmed = callDigest(c.Call)
	}
	d.Emit(ev)
	delete(d.memo.Verdicts, c.ID)
}

// refuseCall closes a call that has not started.
func (d *decider) refuseCall(t *Turn, c Call, why string) {
	d.endCall(t, c, Result{IsError: true, Text: "Not run: " + why + "."})
}

// noResult closes a call that started and gave no result. Background work may have begun, so its callback is awaited.
func (d *decider) noResult(t *Turn, c Call, why string) {
	if c.BackgroundMs == 0 {
		d.giveUpCall(t, c, why)
		return
	}
	d.awaitCallback(t, c, "It is unknown whether the work began, because "+why+".", true)
	if c.EarlyCallback == "" {
		d.announce(t.ID, fmt.Sprintf("The outcome of `%s` is unknown, because %s. "+
			"I have not run it again, and will report here if it calls back.", c.Call.Name, why))
	}
}

// giveUpCall closes a call that started, and awaits nothing more of it. If it may have had an effect, people are told.
func (d *decider) giveUpCall(t *Turn, c Call, why string) {
	if c.Replay == ReplaySafe {
		d.endCall(t, c, Result{IsError: true, Text: "The call gave no result, because " + why + "."})
		return
	}
	d.endCall(t, c, Result{IsError: true, Unknown: true, Text: "The outcome of this call is unknown, because " + why +
		". It may or may not have had its effect, and it was not run again. Do not repeat it unless you have " +
		"made sure that it did not happen, or the person asks you to."})
	d.announce(t.ID, fmt.Sprintf("The outcome of `%s` is unknown, because %s. "+
		"It may or may not have taken effect, and I have not run it again.", c.Call.Name, why))
}

// closeRound gives every open call a result, so that the transcript stays well formed when a turn ends early.
func (d *decider) closeRound(t *Turn) {
	for _, c := range t.openCalls() {
		if c.started() {
			d.giveUpCall(t, c, "the turn ended while it was running")
		} else {
			d.refuseCall(t, c, "the turn ended first")
		}
	}
}

// setRoundAside closes the round of a turn that makes room for others. None of its calls is running in this slice.
func (d *decider) setRoundAside(t *Turn, why string) {
	for _, c := range t.openCalls() {
		if c.started() {
			d.noResult(t, c, workerLost)
		} else {
			d.refuseCall(t, c, why)
		}
	}
}

// addUnconfirmed remembers calls whose outcome is unknown, by their digests.
func (s *State) addUnconfirmed(digests ...string) {
	for _, digest := range digests {
		if digest != "" && !slices.Contains(s.Unconfirmed, digest) {
			s.Unconfirmed = machine.AppendWithin(s.Unconfirmed, digest, maxUnconfirmed)
			s.markApprovalsStale(digest)
		}
	}
}

func (s *State) markApprovalsStale(digest string) {
	for _, t := range s.Turns {
		for _, calls := range [][]Call{t.Calls, t.Ready} {
			for i, c := range calls {
				if c.approved() && !c.started() && c.Result == nil && callDigest(c.Call) == digest {
					calls[i].ApprovalStale = true
				}
			}
		}
	}
}

// confirm forgets an unknown outcome, once a person has approved the same call and it has been run.
func (s *State) confirm(c *Call) {
	if len(s.Unconfirmed) > 0 && c.approved() && c.started() {
		digest := callDigest(c.Call)
		s.Unconfirmed = machine.Without(s.Unconfirmed, func(other string) bool { return other == digest })
	}
}

// repeatsUnknown reports whether a new call is the same as one that may already have had its effect.
func (d *decider) repeatsUnknown(c Call, v Verdict) bool {
	if c.started() || v.Replay == ReplaySafe {
		return false
	}
	digest := callDigest(c.Call)
	mayBeRunning := d.s.Waits.FindOpen(func(w *wait.Wait) bool {
		work := wait.As[wait.Background](w)
		return work != nil && work.Unsure && work.CallDigest == digest
	})
	return mayBeRunning != nil || slices.Contains(d.s.Unconfirmed, digest)
}

// repeatApproval is the card for such a call. It goes to the tool's own approvers, and "Always allow" does not cover it.
func repeatApproval(policy *wait.Wait) *wait.Wait {
	w := wait.Wait{Timeout: repeatTimeout}
	if policy != nil {
		w = *policy
	}
	w.Detail = &wait.Approval{Repeat: true}
	return &w
}

// roundDigest stands for the calls of a round and their results, given the result that is about to be logged. It is
// empty if the round has other calls open.
func (s *State) roundDigest(t *Turn, last int, result Result) string {
	var parts []any
	for _, c := range t.Calls {
		if c.ID == last {
			c.Result = &result
		}
		if c.Result == nil {
			return ""
		}
		parts = append(parts, callDigest(c.Call), c.Result.FilesDigest)
		if c.Result.Wait == 0 {
			parts = append(parts, c.Result.Text)
			continue
		}
		// A pending call has no result yet, so it goes by what came of the waits before it.
		for _, m := range s.Transcript.WaitResultsSinceLastRound() {
			parts = append(parts, m.Status, model.Text(m.Parts))
		}
	}
	return ident.Digest(parts...)[:8]
}

// countRound counts how many rounds in a row have been the same, which is how a loop is noticed.
func (t *Turn) countRound(digest string) {
	switch digest {
	case "":
	case t.Round:
		t.Repeats++
	default:
		t.Round = digest
		t.Repeats = 1
	}
}
