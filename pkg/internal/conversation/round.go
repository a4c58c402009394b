package conversation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/access"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

// maxParallel is how many safe calls run side by side. Any other call runs alone, in the model's order.
const maxParallel = 8

// Verdict is what the present tool policy says about a call.
type Verdict struct {
	// Shared is whether the place counted as shared when the verdict was given. It holds for that audience alone.
	Shared bool
	// Refusal, if set, is why the call cannot run, in words for the model.
	Refusal string
	Replay  Replay
	// Approval, if set, is needed first. Wait, if set, is all that the call does.
	Approval, Wait *wait.Wait
	// ApproverGroups lists the groups of Approval that the call's approver is in, if it has one.
	ApproverGroups []string
	// Background is how long to wait for a callback, if the tool may answer "started".
	Background time.Duration
	// Timeout is how long a run may take.
	Timeout time.Duration
}

// Vet asks for verdicts. It is needed when a slice inherits calls, as the policy may have changed since.
type Vet struct {
	Actor Actor
	Calls []Call
}

// Key implements [Effect].
func (Vet) Key() Key { return machine.KeyVet }

// Vetted is the outcome of [Vet]: a verdict for each call's id.
type Vetted map[int]Verdict

func (d *decider) keepVerdicts(verdicts Vetted) {
	if d.memo.Verdicts == nil {
		d.memo.Verdicts = map[int]Verdict{}
	}
	maps.Copy(d.memo.Verdicts, verdicts)
}

// RunTool runs a call or, with Check, asks the tool whether the call was done.
type RunTool struct {
	Start Key
	Turn  int
	Actor Actor
	Call  Call
	Check bool
	// Approved is set if the call needed approval, and has it.
	Approved bool
	// IdempotencyKey is the same for every run of this call.
	IdempotencyKey string
}

// Key implements [Effect].
func (e RunTool) Key() Key { return e.Start }

// readyCalls opens a round of approved calls. It needs a fresh look-up of the requester, who may have been barred
// while the card waited.
func (d *decider) readyCalls(t *Turn) {
	if !d.MayStep() {
		return
	}
	if _, ok := d.authorize(t, access.ToRunApproved); !ok {
		return
	}
	d.Emit(&CallsReadied{Turn: t.ID})
}

// runRound goes through the open calls in the model's order, until one has to wait.
func (d *decider) runRound(t *Turn) {
	for _, c := range t.openCalls() {
		if d.Running(c.Start) {
			continue
		}
		if c.Replay == ReplayNever { // It was started, and no worker is running it. This is why it never runs twice.
			d.noResult(t, c, workerLost)
			continue
		}
		if !d.MayStep() {
			return
		}
		actor, ok := d.authorize(t, access.ToUseTools)
		if !ok {
			return
		}
		verdict, ok := d.memo.Verdicts[c.ID]
		if !ok || verdict.Shared != actor.Place.Shared {
			d.Perform(Vet{Actor: actor, Calls: slices.Clone(t.Calls)})
			return
		}
		if dealtWith := d.gate(t, c, verdict, actor); !dealtWith {
			return
		}
	}
}

// gate decides whether a call runs. It reports false if the call has to wait, and the rest of the round with it.
func (d *decider) gate(t *Turn, c Call, v Verdict, actor Actor) (dealtWith bool) {
	approval := d.approvalNeeded(c, v, actor)
	serverMoved := c.approved() && !d.sameAddress(c.Address, d.address(c))
	policyChanged := v.Refusal != "" || v.Replay != c.Replay || approval != nil || serverMoved
	// A safe call that opens no wait does no harm, even if its requester has changed their mind.
	consequential := v.Replay != ReplaySafe || approval != nil || v.Wait != nil
	modelsOwnIdea := !c.started() && !c.approved() && consequential
	aboutToRunApproved := !c.started() && c.approved()

	switch {
	case c.started() && policyChanged:
		// It could be repeated or checked under the policy that it started with, which no longer holds.
		d.noResult(t, c, workerLost)
	case v.Refusal != "":
		d.endCall(t, c, Result{Text: v.Refusal, IsError: true})
	case serverMoved:
		d.refuseCall(t, c, "the config has pointed the tool at another server since it was approved")
	case modelsOwnIdea && d.listening(t):
		// The mail in the inbox may be a stop, or a correction.
		return false
	case aboutToRunApproved && d.s.Intake.Stopping():
		// A person has approved this very call, so only a stop takes it back.
		return false
	case modelsOwnIdea && t.steered():
		d.refuseCall(t, c, "the requester has said more. Read that, and call again if it is still wanted")
	case approval != nil:
		d.await(t, c, approval, "")
	case v.Wait != nil:
		d.await(t, c, v.Wait, "")
	default:
		return d.startIfRoom(t, c, v, actor)
	}
	return true
}

// startIfRoom starts a call that may run, unless other calls, the turn's caps or the slice's end are in the way.
func (d *decider) startIfRoom(t *Turn, c Call, v Verdict, actor Actor) (started bool) {
	running := machine.Without(t.Calls, func(other Call) bool { return !d.Running(other.Start) })
	unsafe := v.Replay != ReplaySafe
	unsafeRunning := slices.ContainsFunc(running, func(other Call) bool { return other.Replay != ReplaySafe })
	exhausted := t.Exhausted(d.caps(), d.Epoch)

	switch {
	case unsafeRunning, unsafe && len(running) > 0:
		// An unsafe call runs alone.
	case len(running) >= maxParallel:
	case len(running) > 0 && t.OutOfSteps(d.caps()):
		// The running calls may finish before the turn is ended.
	case len(running) == 0 && exhausted != nil:
		d.fail(t, *exhausted)
	case unsafe && !d.hasTimeFor(v.Timeout):
		d.NeedNewSlice()
	default:
		d.startCall(t, c, v, actor)
		return true
	}
	return false
}

// hasTimeFor reports whether a call that cannot be repeated should start in this slice, whose end would leave its
// outcome unknown. A call whose timeout fits in no slice gets at least half of one.
func (d *decider) hasTimeFor(timeout time.Duration) bool {
	if timeout >= d.in.SliceLength {
		timeout = d.in.SliceLength / 2
	}
	return timeout <= d.in.TimeLeft
}

// approvalNeeded returns the approval that a call must get before it may run, or nil.
func (d *decider) approvalNeeded(c Call, v Verdict, actor Actor) *wait.Wait {
	switch {
	case c.ApprovalStale && d.repeatsUnknown(c, v):
		return repeatApproval(v.Approval)
	case c.approved():
		stillMay := wait.ApproversFor(v.Approval, actor).Allow(c.ApprovedBy, v.ApproverGroups, actor.ID)
		if c.ByOperator || stillMay {
			return nil
		}
	case d.repeatsUnknown(c, v):
		return repeatApproval(v.Approval)
	case v.Approval != nil:
		if d.s.Waits.Granted(d.waitFor(c, v.Approval, actor), d.sameAddress) {
			return nil
		}
	}
	return v.Approval
}

func (d *decider) startCall(t *Turn, c Call, v Verdict, actor Actor) {
	ev := &ToolStarted{
		Turn: t.ID, Call: c.ID, Replay: v.Replay, Check: c.Replay == ReplayCheck, BackgroundMs: v.Background.Milliseconds(),
	}
	d.Emit(ev)
	c.Replay = ev.Replay
	c.BackgroundMs = ev.BackgroundMs
	d.Perform(RunTool{
		Start: Key(d.Last.Start), Turn: t.ID, Actor: actor, Call: c, Check: ev.Check, Approved: v.Approval != nil,
		IdempotencyKey: fmt.Sprintf("%s-%d", ident.Digest(d.ID), c.ID),
	})
}
