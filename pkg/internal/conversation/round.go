package conversation

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/model"
)

// maxParallel is how many safe calls run side by side. Any other call runs alone, in the model's order.
const maxParallel = 8

// runCalls starts the calls that can start now.
func (d *decision) runCalls(t *Turn) {
	running, alone := 0, false
	for _, c := range t.Calls {
		if d.running(c.Start) {
			running++
			alone = alone || c.Replay != ReplaySafe
		}
	}
	for _, c := range slices.Clone(t.Calls) {
		if c.Result != nil || d.running(c.Start) {
			continue
		}
		if c.Replay == ReplayNever {
			d.lose(t, c, "its worker was lost")
			continue
		}
		if !d.mayStep() {
			return
		}
		actor, ok := d.authorized(t, toUseTools)
		if !ok {
			return
		}
		v, ok := d.plan.Memo.Verdicts[c.ID]
		if !ok {
			d.perform(Vet{Actor: actor, Calls: slices.Clone(t.Calls)})
			return
		}
		approval := d.approvalNeeded(c, v, actor)
		unapproved := approval != nil
		moved := c.ApprovedBy != "" && !d.sameAddress(c.Address, d.address(c))
		acts := c.Replay == "" && c.ApprovedBy == "" && (v.Replay != ReplaySafe || unapproved || v.Wait != nil)
		switch {
		case c.Replay != "" && (v.Refusal != "" || v.Replay != c.Replay || unapproved || moved):
			d.lose(t, c, "its worker was lost")
		case v.Refusal != "":
			d.endCall(t, c.ID, Result{Text: v.Refusal, IsError: true})
		case moved:
			d.endCall(t, c.ID, Result{IsError: true, Text: "Not run: the config has pointed the tool at another server since it was approved."})
		case acts && d.listening(t), c.Replay == "" && c.ApprovedBy != "" && d.s.stopping():
			return
		case acts && t.steered():
			d.endCall(t, c.ID, Result{IsError: true, Text: "Not run: the requester has said more. Read that, and call again if it is still wanted."})
		case unapproved:
			d.await(t, c, *approval, "")
		case v.Wait != nil:
			d.await(t, c, *v.Wait, "")
		case alone || running >= maxParallel || running > 0 && v.Replay != ReplaySafe:
			return
		case running > 0 && t.Steps-t.Unserved >= d.Rules.Caps.Steps, running == 0 && !d.withinCaps(t):
			return
		case v.Replay != ReplaySafe && !d.hasTimeFor(v.Timeout):
			d.dueBy(d.Now)
			d.plan.HandOver = true
			return
		default:
			d.startCall(t, c, v, actor)
			running, alone = running+1, v.Replay != ReplaySafe
		}
	}
}

// hasTimeFor reports whether a call that cannot be repeated should start in this slice, whose end would leave its
// outcome unknown. One whose timeout fits in no slice gets half of one at least.
func (d *decision) hasTimeFor(timeout time.Duration) bool {
	if timeout >= d.Whole {
		timeout = d.Whole / 2
	}
	return timeout <= d.Left
}

func (d *decision) startCall(t *Turn, c Call, v Verdict, actor Actor) {
	check := c.Replay == ReplayCheck
	d.emit(&ToolStarted{Turn: t.ID, Call: c.ID, Replay: v.Replay, Check: check, BackgroundMs: v.Background.Milliseconds()})
	c.Replay, c.BackgroundMs = v.Replay, v.Background.Milliseconds()
	d.perform(RunTool{
		Start: Key(d.s.Last.Start), Turn: t.ID, Actor: actor, Call: c, Check: check, Approved: v.Approval != nil,
		IdempotencyKey: fmt.Sprintf("%s-%d", Digest(d.ID), c.ID),
	})
}

func (d *decision) endCall(t *Turn, call int, r Result) {
	ev := &ToolEnded{Turn: t.ID, Call: call, Result: r, Round: t.roundDigest(call, r)}
	if c := find(t.Calls, func(c *Call) bool { return c.ID == call }); r.Unknown {
		ev.Unconfirmed = callDigest(c.Call)
	}
	d.emit(ev)
	delete(d.plan.Memo.Verdicts, call)
}

// lose closes a call that started and gave no result. Background work may have begun, so its callback is still awaited.
func (d *decision) lose(t *Turn, c Call, why string) {
	if c.BackgroundMs == 0 {
		d.endUnknown(t, c, why)
		return
	}
	d.awaitCallback(t, c, "It is unknown whether the work began, because "+why+".", true)
	if c.Early == "" {
		d.announce(Post{Kind: PostNotice, Turn: t.ID, Text: fmt.Sprintf("The outcome of `%s` is unknown, because %s. "+
			"I have not run it again, and will report here if it calls back.", c.Call.Name, why)})
	}
}

// endUnknown closes a call that started and gave no result. If it may have had an effect, the thread is told too.
func (d *decision) endUnknown(t *Turn, c Call, why string) {
	if c.Replay == ReplaySafe {
		d.endCall(t, c.ID, Result{IsError: true, Text: "The call gave no result, because " + why + "."})
		return
	}
	d.endCall(t, c.ID, Result{IsError: true, Unknown: true, Text: "The outcome of this call is unknown, because " + why +
		". It may or may not have had its effect, and it was not run again. Do not repeat it unless you have " +
		"made sure that it did not happen, or the person asks you to."})
	d.announce(Post{Kind: PostNotice, Turn: t.ID, Text: fmt.Sprintf("The outcome of `%s` is unknown, because %s. "+
		"It may or may not have taken effect, and I have not run it again.", c.Call.Name, why)})
}

// closeCalls gives every open call a result, so that the transcript stays well formed when a turn ends early.
func (d *decision) closeCalls(t *Turn) {
	for _, c := range slices.Clone(t.Calls) {
		switch {
		case c.Result != nil:
		case c.Replay != "":
			d.endUnknown(t, c, "the turn ended while it was running")
		default:
			d.endCall(t, c.ID, Result{IsError: true, Text: "Not run: the turn ended first."})
		}
	}
}

// setCallsAside closes the round of a turn that makes room for others. None of its calls is running in this slice.
func (d *decision) setCallsAside(t *Turn, why string) {
	for _, c := range slices.Clone(t.Calls) {
		switch {
		case c.Result != nil:
		case c.Replay != "":
			d.lose(t, c, "its worker was lost")
		default:
			d.endCall(t, c.ID, Result{IsError: true, Text: "Not run: " + why + "."})
		}
	}
}

// ToolReturned is the outcome of [RunTool].
type ToolReturned struct {
	Start  Key
	Result Result
	// Lost, if set, says why there is no result: "it timed out after 30s".
	Lost string
	// Started means that the result will come by callback.
	Started bool
	// Wait, if set, takes the result's place: the person has to sign in again.
	Wait *Wait
	// Withdraw is a wait that the call takes back.
	Withdraw int
	// Notice and Attach are for people, and not for the model.
	Notice string
	Attach []model.File
}

func (o ToolReturned) settle(d *decision) {
	t, c := d.s.step(o.Start)
	switch {
	case c == nil:
		return
	case o.Lost != "":
		d.lose(t, *c, o.Lost)
	case o.Wait != nil:
		d.awaitSignIn(t, *c, *o.Wait, o.Result.Text)
	case o.Started && c.BackgroundMs > 0:
		d.awaitCallback(t, *c, o.Result.Text, false)
	case o.Withdraw != 0:
		d.endCall(t, c.ID, d.withdraw(t, o.Withdraw))
	default:
		d.endCall(t, c.ID, o.Result)
	}
	if o.Notice != "" {
		d.announce(Post{Kind: PostNotice, Turn: t.ID, Text: o.Notice})
	}
	for _, f := range o.Attach {
		d.announce(Post{Kind: PostNotice, Turn: t.ID, File: &f})
	}
}
