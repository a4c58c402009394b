package e2e

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/memstore"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/tool"
)

const repairNotice = "an operator has let me go on"

// damage spoils the first entry that has an event, and returns its number.
func (th thread) damage(event string) int64 {
	th.t.Helper()
	records := th.records()
	i := slices.IndexFunc(records, func(r state.Record) bool { return bytes.Contains(r.Body, []byte(`{"`+event+`":`)) })
	if i < 0 {
		th.t.Fatalf("no entry has %s", event)
	}
	th.spoil(records[i])
	return records[i].Seq
}

func (th thread) spoil(r state.Record) {
	r.Body = r.Body[:len(r.Body)/2]
	th.Store.(*memstore.Store).Overwrite(th.ID(), r)
}

func (th thread) repair() {
	th.t.Helper()
	p := th.Platform()
	need, _, err := state.Diagnose(context.Background(), th.Store, th.ID(), conversation.At(p.Now()))
	must(th.t, err)
	must(th.t, p.Deliver(context.Background(), th.ID(), conversation.Mail{
		ID: mail.RepairPrefix + p.NewID(), Kind: mail.KindRepair, Operator: true, SentAt: conversation.At(p.Now()), Repair: &need,
	}))
}

func TestRepairRepeatsNothingWhicheverEntryIsLost(t *testing.T) {
	for _, event := range []string{"mail_taken", "mail_read", "model_ended", "tool_ended", "turn_answered", "post_ended"} {
		t.Run(event, func(t *testing.T) {
			t.Parallel()
			pay := newProbe("pay", tool.ReplayNever, time.Second)
			run(t, setup{Options: withTools(pay), model: looping(1, "pay")}, func(r *rig) {
				th, first := r.unsent("pay the bill")
				r.Deliver(first...)
				r.Settle()
				th.damage(event)
				time.Sleep(time.Minute)
				r.Deliver(first...) // Slack's retry of a message that the lost entries may have taken.
				th.tell(asker, "pay the next bill")
				time.Sleep(5 * time.Hour) // So long that workers no longer even read it.
				th.wantPosts("Done")

				th.repair()
				r.Await("the repair", r.Idle)
				time.Sleep(time.Minute)
				th.wantPosts("Done", repairNotice, "Done")
				r.Settle()
				th.wantPosts("Done", repairNotice, "Done")
				equal(t, "payments", pay.runs.Load(), 2)
				equal(t, "mail left", len(th.mailbox()), 0)
				equal(t, "holder", th.head().Holder, "")
				contains(t, r.lastAsked(), "record was lost")
				if posts := th.posts(); posts[0].Tag == posts[2].Tag || posts[0].Tag == posts[1].Tag {
					t.Error("a tag was used twice")
				}
			})
		})
	}
}

func TestRepairDoesNotRetakeTheMailOfACrashedSlice(t *testing.T) {
	pay := newProbe("pay", tool.ReplayNever, 0)
	run(t, setup{Options: withTools(pay), model: using("pay")}, func(r *rig) {
		struck := r.once(logs("tool_ended"), killBefore)
		th := r.mention("pay the bill")
		r.Await("the crash", struck.Load)
		for _, record := range th.records() {
			th.spoil(record)
		}
		time.Sleep(time.Hour)
		equal(t, "mail", len(th.mailbox()), 1)
		th.repair()
		r.Settle()
		th.wantPosts(repairNotice)
		equal(t, "payments", pay.runs.Load(), 1)
	})
}

func TestRepairVoidsAnApprovalThatMayHaveBeenUsed(t *testing.T) {
	pay := newProbe("pay", tool.ReplayNever, 0)
	pay.Approval = tool.ApprovalAlways
	run(t, setup{Options: withTools(pay), model: using("pay")}, func(r *rig) {
		th := r.ask("pay the bill")
		again, err := r.Slack.Click(th.posts()[0], asker, "Approve")
		must(t, err)
		th.click(asker, "Approve")
		r.Settle()
		th.damage("wait_ended")
		th.repair()
		r.Settle()
		r.Deliver(again...)
		th.operate(conversation.Mail{Kind: mail.KindResume})
		r.Settle()
		equal(t, "payments", pay.runs.Load(), 1)
		equal(t, "failure", th.turn(1).Failure.Code, failure.EntriesLost)
	})
}

func TestRepairGoesPastADamagedCheckpoint(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		th := r.ask("remember the milk")
		th.say(asker, "second")
		r.Settle()
		th.spoil(th.records()[len(th.records())-1])
		th.repair()
		r.Settle()
		th.damage("checkpoint")
		th.repair()
		r.Settle()
		th.say(asker, "third")
		r.Settle()
		th.wantPosts("Answer 1", "Answer 2", repairNotice, repairNotice, "Answer 3")
		contains(t, r.lastAsked(), "remember the milk")
	})
}

func TestRepairGivesUpOnlyTheUnreadableMail(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		th := r.ask("first")
		must(t, r.Store.PutMail(context.Background(), th.ID(), state.MailItem{ID: "x", Payload: state.Payload{Body: []byte(`{"id":`)}}))
		th.say(asker, "second")
		time.Sleep(5 * time.Hour)
		th.wantPosts("Answer 1")
		th.repair()
		r.Settle()
		th.wantPosts("Answer 1", "could not be read", "Answer 2")
		equal(t, "mail left", len(th.mailbox()), 0)
		contains(t, r.lastAsked(), "first")
	})
}

func TestARepairThatLingersGivesUpNothingElse(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		th := r.ask("first")
		r.failing(func(c *world.Call) bool { return c.Op == "store.DeleteMail" })
		th.damage("turn_answered")
		th.repair()
		r.Settle()
		th.spoil(th.records()[len(th.records())-1])
		entries := len(th.records())
		th.say(asker, "second")
		time.Sleep(time.Hour)
		if r.Metric(metrics.UnreadableConversations) == 0 || len(th.records()) != entries {
			t.Errorf("the log grew from %d to %d entries", entries, len(th.records()))
		}
	})
}
