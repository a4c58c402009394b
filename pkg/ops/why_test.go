package ops

import (
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

func TestAFailureNamesItsCodeOnce(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		r.outOfQuota.Store(true)
		id := r.mentionAndWait("hello")
		r.wantWhy(id, "It is blocked: quota_limited (no credit).")
		var details []string
		for _, s := range r.timeline(id).Spans {
			if s.Kind == "model" {
				details = append(details, s.Detail)
			}
		}
		r.equal(details, "[quota_limited: no credit]")
	})
}

func TestWhyAfterAnEditThatAddsTheMention(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		id := r.mentionAndWait("hello")
		thread, _ := conversation.ID(id).Thread()
		ts, events := r.Slack.Say(thread.Channel, thread.TS, "U1", "and you?")
		r.Deliver(events...)
		r.Settle()
		r.Deliver(must(r.Slack.Edit(thread.Channel, ts, "<@"+batontest.SlackBotUser+"> and you?"))...)
		r.Settle()
		r.wantSpans(id, "note", "answered", "answered")
		r.wantWhy(id, "It answered.")
	})
}

func TestWhyAfterTheRequestIsDeleted(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		id := r.mentionAndWait("hello")
		thread, _ := conversation.ID(id).Thread()
		ts, events := r.Slack.Mention(thread.Channel, thread.TS, "U1", "slowly 20s")
		r.Deliver(events...)
		time.Sleep(time.Second)
		r.Deliver(must(r.Slack.Delete(thread.Channel, ts))...)
		r.Settle()
		r.wantWhy(id, "It was stopped, since the request was deleted.")
	})
}

func TestWhyAScheduleThatHasRunIsSilent(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		r.mentionAndWait(`call schedule_create {"prompt": "call guarded {}", "every": "6h"}`)
		id := must(r.Schedules(r.ctx))[0].ID
		time.Sleep(12*time.Hour + time.Minute)
		r.equal(r.timeline(id).Turns[0].Why, "It was stopped, since it was still waiting when the next run came due.")
		must(r.Stop(r.ctx, id))
		r.Settle()
		r.wantWhy(id, "by an operator. Its next run is at ")
		must(r.ChangeSchedule(r.ctx, id, "pause"))
		r.Settle()
		r.wantWhy(id, "The schedule is paused.")
	})
}

func TestWhyAScheduleAnsweredInVain(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		thread, _ := conversation.ID(r.mentionAndWait(`call schedule_create {"prompt": "hello", "every": "6h"}`)).Thread()
		r.Slack.Archive(thread.Channel)
		time.Sleep(7 * time.Hour)
		r.wantWhy(must(r.Schedules(r.ctx))[0].ID, "Its last run ended as failed: ")
	})
}
