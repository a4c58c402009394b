// This file opens waits for a turn's tool calls, and takes them back.

package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/machine"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

// waitFor makes the wait for a call from the one that the tool's policy describes.
func (d *decider) waitFor(c Call, policy *wait.Wait, actor Actor) *wait.Wait {
	w := policy.Copy()
	w.Call = c.ID
	w.Tool = c.Call.Name
	w.Actor = actor
	if approval := wait.As[wait.Approval](w); approval != nil {
		approval.Input = cmp.Or(c.Call.Input, "{}")
		approval.Address = d.address(c)
	}
	return w
}

// await opens a wait for a call, and closes the call with a result that says so. more is added to that result.
func (d *decider) await(t *Turn, c Call, policy *wait.Wait, more string) {
	w := d.waitFor(c, policy, t.Actor)
	w.Turn = t.ID
	switch w.Kind() {
	case wait.KindApproval, wait.KindQuestion, wait.KindBackground, wait.KindChild, wait.KindPlan:
		w.Approvers = w.ApproversOrDefault(d.presentActor(t.Actor))
	case wait.KindSignIn: // Nobody can sign in for the requester.
	}
	if child := wait.As[wait.Child](w); child != nil {
		child.Share, _ = d.budget(t).ChildShare()
	}
	if refusal := d.s.Waits.Refusal(w, d.caps().FanOut); refusal != "" {
		d.refuseCall(t, c, refusal)
		return
	}
	w = d.openWait(w)
	text := w.Pending() + " The outcome will come in a later message."
	if more != "" {
		text += "\n\n" + more
	}
	d.endCall(t, c, Result{Text: text, Wait: w.ID})
}

// openWait logs a wait, and then sets going whatever will end it.
func (d *decider) openWait(w *wait.Wait) *wait.Wait {
	resumesChild := w.ChildID() != ""
	w.Agent = cmp.Or(w.Agent, d.rules.Agent)
	w = d.waits.Open(w)
	switch w.Kind() {
	case wait.KindApproval, wait.KindQuestion, wait.KindSignIn:
		d.putToPeople(w)
	case wait.KindChild:
		d.startChild(w, resumesChild)
	case wait.KindBackground: // The tool has started the work.
	case wait.KindPlan: // Its stages start later in this decision.
	}
	return w
}

// putToPeople shows a wait in this thread. A child or a schedule has no thread, and asks its audience to show it.
func (d *decider) putToPeople(w *wait.Wait) {
	if !d.ID.Relays() {
		d.waits.Show(w)
		return
	}
	ask := w.Copy()
	ask.For = wait.Ref{ID: d.ID, Wait: w.ID}
	d.sendToAudience(Mail{Kind: mail.KindAsk, Ask: ask})
}

// showFor opens a copy of the wait of a child or a schedule, to put it to people on that one's behalf.
func (d *decider) showFor(asked *wait.Wait) {
	w := asked.Copy()
	w.Turn, w.Call, w.InPlan, w.Cards = 0, 0, 0, nil // These numbers mean something only to the asker.
	if w.For.ID.Kind() == ident.KindChild {
		waitForChild := d.s.waitForChild(w.For.ID)
		if waitForChild == nil {
			d.tellAsker(w.For, wait.End{Ending: wait.Withdrawn, Text: "its parent no longer waits for it"})
			return
		}
		w.Turn = waitForChild.Turn
	}
	if d.s.Waits.Granted(w, d.sameAddress) {
		d.tellAsker(w.For, wait.End{Ending: wait.Approved, By: w.Actor.ID})
		return
	}
	d.openWait(w)
}

// awaitSignIn has a turn wait until its person has signed in. Calls that need the same server share one wait and link.
func (d *decider) awaitSignIn(t *Turn, c Call, signIn *wait.Wait, more string) {
	more = cmp.Or(more, "The call did not run. Make it again once they have signed in.")
	for _, open := range d.s.Waits.AwaitedBy(t.ID) {
		if same := wait.As[wait.SignIn](open); same != nil && *same == *wait.As[wait.SignIn](signIn) {
			d.endCall(t, c, Result{Wait: open.ID, Text: open.Pending() + "\n\n" + more})
			return
		}
	}
	d.await(t, c, signIn, more)
}

// awaitCallback is for a background call that has started or, if unsure, may have.
func (d *decider) awaitCallback(t *Turn, c Call, more string, unsure bool) {
	if c.EarlyCallback != "" {
		d.endCall(t, c, Result{Text: c.EarlyCallback})
		return
	}
	d.await(t, c, &wait.Wait{
		Detail:  &wait.Background{CallDigest: callDigest(c.Call), Unsure: unsure},
		Timeout: time.Duration(c.BackgroundMs) * time.Millisecond,
	}, more)
}

func (d *decider) withdrawWaits(t *Turn, why string) {
	d.waits.WithdrawNewestFirst(why, func(w *wait.Wait) bool { return w.Turn == t.ID })
}

// withdraw ends a wait because the model no longer wants it. The wait must belong to the same person as the turn.
func (d *decider) withdraw(t *Turn, id int) Result {
	w := d.s.Waits.IfOpen(id)
	if w == nil || !w.OpenedByCall() || w.Actor.ID != t.Actor.ID {
		return Result{IsError: true, Text: fmt.Sprintf("This requester has no open wait %d. It may have ended already.", id)}
	}
	d.waits.End(id, wait.End{Ending: wait.Withdrawn, Text: "the requester no longer wants it"})
	if owner := d.s.Turn(w.Turn); owner.Phase == PhaseWaiting && !d.s.hasPurpose(owner) {
		d.end(owner, &TurnEnded{Ending: Stopped, AbortReason: "withdrawn"})
	}
	return Result{Text: "Withdrawn."}
}

// hasPurpose reports whether a waiting turn has anything left to wait for, to run or to tell.
func (s *State) hasPurpose(t *Turn) bool {
	unheardResult := slices.ContainsFunc(t.Unseen, func(m transcript.Message) bool {
		return m.Kind == transcript.WaitResult && m.Status != string(wait.Withdrawn)
	})
	return s.Waits.Awaits(t.ID) || len(t.Ready) > 0 || len(t.MustReport) > 0 || unheardResult
}

func foldWaitOpened(ev *wait.Opened, s *State, stamp machine.Stamp) error {
	w, err := s.Waits.OpenWait(ev, stamp)
	if err != nil {
		return err
	}
	if t, child := s.Turn(w.Turn), wait.As[wait.Child](w); t != nil && child != nil {
		t.Reserved.Reserve(child.ID, child.Share)
	}
	if !w.OpenedByCall() {
		return nil
	}
	return s.changeTurn(w.Turn, func(t *Turn) {
		t.NothingNew = true
		t.Newsworthy = t.Newsworthy || w.Traits().Newsworthy
		t.HadLine = t.HadLine || w.Traits().InProgressLine
	})
}

func foldCardDrawn(ev *wait.CardDrawn, s *State, _ machine.Stamp) error { return s.Waits.DrawCard(ev) }

func foldPicked(ev *wait.Picked, s *State, _ machine.Stamp) error { return s.Waits.Pick(ev) }
