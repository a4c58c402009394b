package ops

import (
	"io"
	"regexp"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

func TestTheIDThatAScheduleToolPrintsIsAccepted(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		thread, _ := conversation.ID(r.mentionAndWait(`call schedule_create {"prompt": "hello", "every": "6h"}`)).Thread()
		confirmation := r.Slack.BotPosts(thread.Channel, thread.TS)
		printed := ""
		for _, post := range confirmation {
			if m := regexp.MustCompile("Scheduled as `(.+?)`").FindStringSubmatch(post.Text); m != nil {
				printed = m[1]
			}
		}
		listed := must(r.Schedules(r.ctx))[0].ID
		r.equal("schedule:"+printed, listed)

		_, err := r.ChangeSchedule(r.ctx, printed, "pause")
		if err != nil {
			t.Fatal(err)
		}
		r.Settle()
		r.wantWhy(printed, "The schedule is paused.")
		r.equal(r.timeline("`"+printed+"`").ID, listed)
		r.equal(r.Export(r.ctx, printed, io.Discard), "<nil>")
		r.wantError(ErrRefused)(r.Stop(r.ctx, printed))
		r.wantError(ErrRefused)(r.Resume(r.ctx, printed, 0))
		r.wantError(ErrRefused)(r.Diagnose(r.ctx, printed))
		r.wantError(ErrNotFound)(r.Approve(r.ctx, printed, 1))
		r.wantError(ErrRefused)(r.Forget(r.ctx, printed))

		must(r.ChangeSchedule(r.ctx, printed, "delete"))
		r.Settle()
		must(r.Forget(r.ctx, printed))

		r.wantError(ErrNotFound)(r.Timeline(r.ctx, "0123456789abcdef"))
		r.wantError(ErrInvalid)(r.Timeline(r.ctx, "nonsense"))
	})
}

func TestAConfiguredScheduleIsFoundByItsName(t *testing.T) {
	const schedules = `
schedules:
  daily: {every: 24h, channel: C1, prompt: hello}
  abcdef0123456789: {every: 24h, channel: C1, prompt: a name that looks like an id}
`
	run(t, world.Options{}, func(r *rig) {
		r.Deploy(must(config.Parse("agent.yaml", []byte(rigConfig+schedules))))
		time.Sleep(2 * time.Minute) // The heartbeat makes them.
		for text, want := range map[string]string{
			"daily":                 "schedule:config.daily",
			"config.daily":          "schedule:config.daily",
			"schedule:config.daily": "schedule:config.daily",
			"abcdef0123456789":      "schedule:config.abcdef0123456789",
		} {
			timeline, err := r.Timeline(r.ctx, text)
			if err != nil {
				t.Errorf("%s: %v", text, err)
				continue
			}
			r.equal(timeline.ID, want)
		}
	})
}
