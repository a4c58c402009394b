package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/tool"
)

// The expired run's sub-agent speaks while the next run is still finding out where to post.
func TestExpiredRunsSubAgentIsHeardBetweenRuns(t *testing.T) {
	type late struct {
		calls []string
		want  string
	}
	each(t, map[string]late{
		"an approval's outcome": {[]string{restartCall, "deploy"}, "`restart`: approved by <@U2>, and run."},
		"a call that was cut":   {[]string{"migrate"}, "The outcome of `migrate` is unknown"},
	}, func(t *testing.T, c late) {
		s, _ := guarded("")
		deploy, migrate := newProbe("deploy", tool.ReplayNever, 0), newProbe("migrate", tool.ReplayNever, 3*time.Minute)
		deploy.Background, migrate.Approval = 24*time.Hour, tool.ApprovalAlways
		deploy.Run = func(context.Context, tool.Call, map[string]any) (tool.Result, error) {
			return tool.Started("Deploying"), nil
		}
		s.yaml += "\nschedules: {check: {cron: '0 * * * *', channel: C2, checklist: '- web-1 is up', approvers: [U2]}}"
		s.Tools, s.model = append(s.Tools, deploy, migrate), family(map[string]script{"a": using(c.calls...)}, spawn("a"))
		run(t, s, func(r *rig) {
			r.Slack.SetChannel(batontest.SlackChannel{ID: "C2"})
			time.Sleep(2*time.Hour - time.Minute)
			th := thread{r, conversation.Thread{Channel: "C2", TS: r.Slack.BotPosts("C2", "")[0].TS}}
			th.click(other, "Approve")
			r.once(op("slack.conversations.info"), world.Fault{Slow: 1900 * time.Millisecond})
			time.Sleep(5 * time.Minute)
			var said string
			for _, post := range th.posts() {
				said += post.Text + "\n"
			}
			equal(t, "the first run", r.configured("check").Runs[0].Result, schedule.RunExpired)
			equal(t, "times that the run's thread was told", strings.Count(said, c.want), 1)
		})
	})
}
