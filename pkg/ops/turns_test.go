package ops

import (
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

func (r *rig) wantListed(stage, id string) {
	r.t.Helper()
	list := must(r.Conversations(r.ctx, Filter{Stages: []string{stage}}))
	if len(list) != 1 || list[0].ID != id || r.timeline(id).Stage != stage {
		r.t.Errorf("%s has %v, and the timeline says %s; want %s", stage, list, r.timeline(id).Stage, id)
	}
}

func (r *rig) reply(id, user, text string) {
	thread, _ := conversation.ID(id).Thread()
	_, events := r.Slack.Mention(thread.Channel, thread.TS, user, text)
	r.Deliver(events...)
	r.Settle()
}

func (r *rig) resumable(id string) (turns []int) {
	for _, turn := range r.timeline(id).Turns {
		if turn.Resumable {
			turns = append(turns, turn.ID)
		}
	}
	return turns
}

func TestANewerAnswerDoesNotHideUnfinishedWork(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		waiting := r.mentionAndWait("call guarded {}")
		r.reply(waiting, "U2", "hello")
		r.wantListed("waiting", waiting)
		r.wantWhy(waiting, "It answered. Turn 1 is waiting for approval of guarded")
		time.Sleep(time.Second)
		must(r.Stop(r.ctx, waiting))
		r.Settle()
		r.wantListed("interrupted", waiting)
		r.wantWhy(waiting, "It answered. Turn 1 was stopped by an operator.")

		r.outOfQuota.Store(true)
		blocked, _ := r.ask("", "hello")
		r.Settle()
		r.outOfQuota.Store(false)
		r.ask(blocked, "again")
		r.Settle()
		r.wantListed("blocked", blocked)
		r.wantWhy(blocked, "It answered. Turn 1 is blocked: quota_limited")
		r.equal([]any{r.timeline(blocked).Turn, r.timeline(blocked).Failure.Code, r.resumable(blocked)}, "[1 quota_limited [1]]")

		r.equal(r.Pause(r.ctx, "default"), "<nil>")
		time.Sleep(time.Minute)
		must(r.Resume(r.ctx, blocked, 0))
		time.Sleep(time.Minute)
		r.wantListed("preparing", blocked)
		r.wantWhy(blocked, "is paused")
		must(r.Unpause(r.ctx, "default"))
		r.Settle()
		r.wantListed("idle", blocked)
	})
}

func TestOnlyAThreadsStoppedTurnRunsAgainAndOnlyOnce(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		asked, _ := r.ask("", "slowly 1m")
		thread := r.mention("C1", "U1", `call spawn_agent {"task": "slowly 1m"}`)
		time.Sleep(70 * time.Second)
		child := string(must(r.family(r.ctx, conversation.ID(thread)))[1])
		must(r.Stop(r.ctx, asked))
		must(r.Stop(r.ctx, thread))
		r.Settle()
		for _, id := range []string{asked, child} {
			r.equal([]any{r.timeline(id).Stage, r.resumable(id)}, "[interrupted []]")
			r.wantError(ErrRefused)(r.Resume(r.ctx, id, 1))
		}
		r.equal(r.resumable(thread), "[1]")
		must(r.Resume(r.ctx, thread, 1))
		r.Settle()
		r.equal([]any{len(r.timeline(thread).Turns), r.resumable(thread)}, "[2 []]")
	})
}
