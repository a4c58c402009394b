package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	stages "github.com/baton-agent/baton/pkg/internal/conversation/plan"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// impossiblePlan belongs to no turn, so none of its stages can start.
var impossiblePlan = wait.Wait{Detail: &wait.Plan{Stages: stages.Stages{{ID: "a", Task: "a"}}}}

// inject appends an entry, as a release with a bug might have.
func (th thread) inject(events ...conversation.Event) {
	th.t.Helper()
	records := th.records()
	last := records[len(records)-1]
	entry := &conversation.Entry{Epoch: last.Epoch, At: conversation.At(time.Now()), Events: events}
	body, err := entry.Encode()
	must(th.t, err)
	record := state.Record{Seq: last.Seq + 1, Epoch: last.Epoch, WriteID: "w", At: entry.At, Payload: state.Payload{Body: body}}
	must(th.t, th.Store.Append(context.Background(), th.ID(), record))
}

// wantBackOff lets so much time pass that workers no longer even read the conversation, and then brings one early.
func (th thread) wantBackOff() {
	th.t.Helper()
	time.Sleep(8 * time.Hour)
	th.tell(asker, "are you there?")
	time.Sleep(time.Minute)
	if tries := th.Metric(metrics.UnreadableConversations); tries < 10 || tries > 20 {
		th.t.Errorf("%d tries in eight hours", tries)
	}
	contains(th.t, th.Output(), "the conversation has met a bug")
}

func TestRepairGivesUpOnlyTheMailThatPanics(t *testing.T) {
	s, restart := guarded("")
	run(t, s, func(r *rig) {
		th := r.ask("go")
		ask := impossiblePlan
		ask.Deadline = conversation.At(time.Now().Add(day))
		th.click(asker, "Approve")
		th.operate(conversation.Mail{Kind: mail.KindAsk, Ask: &ask})
		th.wantBackOff()
		equal(t, "runs before the repair", restart.runs.Load(), 0)

		th.repair()
		r.Settle()
		contains(t, th.posts()[1].Text, "ran into a bug")
		contains(t, r.lastAsked(), "are you there?")
		equal(t, "runs", restart.runs.Load(), 1)
		equal(t, "mail left", len(th.mailbox()), 0)
	})
}

func TestRepairEndsWorkThatPanics(t *testing.T) {
	plan := impossiblePlan
	plan.ID = 1
	// Ending this wait sends word to a plan's stage that does not exist.
	orphan := wait.Wait{ID: 2, Detail: &wait.Child{ID: "child:x.2"}, InPlan: 1, Stage: "missing"}
	each(t, map[string][]wait.Wait{"cleanly": {plan}, "or by dropping it": {plan, orphan}}, func(t *testing.T, waits []wait.Wait) {
		run(t, setup{}, func(r *rig) {
			th := r.ask("remember the milk")
			for _, w := range waits {
				w.Deadline = conversation.At(time.Now().Add(day))
				th.inject(&wait.Opened{Wait: w})
			}
			th.tell(asker, "hello")
			th.wantBackOff()
			th.wantPosts("Answer 1")

			th.repair()
			r.Settle()
			th.wantPosts("Answer 1", "A bug stopped my work", "Answer 2")
			contains(t, r.lastAsked(), "hello", "are you there?")
			if len(waits) == 1 {
				contains(t, r.lastAsked(), "remember the milk")
			} else {
				lacks(t, r.lastAsked(), "remember the milk")
			}
			equal(t, "mail left", len(th.mailbox()), 0)
		})
	})
}
