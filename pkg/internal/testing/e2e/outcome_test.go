package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
	"github.com/baton-agent/baton/pkg/model"
)

// calling makes one round of calls, and leaves the rest to another script.
func calling(then script, calls ...string) script {
	return func(c call) (*model.Response, error) {
		if c.rounds() == 0 {
			return use(calls...)
		}
		return then(c)
	}
}

func TestCheckInDoesNotSilenceAnEarlyCallback(t *testing.T) {
	for _, answer := range []string{schedule.AllClear, "It has finished: deployed"} {
		var r *rig
		deploy := deploying(func(url string) {
			r.callBack(url, "deployed", http.StatusOK)
			time.Sleep(5 * time.Second) // Or the worker would read the callback only after the tool has returned.
		})
		run(t, setup{Options: withTools(deploy), model: clerk(calling(saying(answer), "deploy"))}, func(rig *rig) {
			r = rig
			th, _ := r.schedule(`"every": "1h", "checklist": "- deploy"`)
			time.Sleep(121 * time.Minute)
			th.wantPosts("Scheduled", "deployed", "deployed")
		})
	}
}

func TestRunThatIsCutShortStillReportsItsOutcomes(t *testing.T) {
	type cut struct {
		model script
		want  string
	}
	each(t, map[string]cut{
		"the model fails": {
			calling(func(call) (*model.Response, error) { return fail(model.QuotaLimited) }, restartCall), "restarted web-1",
		},
		"another approval is open":  {using(`restart {"host": "web-2"}`, restartCall), "restarted web-1"},
		"its answer is not out yet": {calling(saying("web-1 is back"), oneQuestion, restartCall), "web-1 is back"},
	}, func(t *testing.T, c cut) {
		s, _ := guarded("")
		s.model = clerk(c.model)
		run(t, s, func(r *rig) {
			th, _ := r.schedule(`"every": "1h"`)
			time.Sleep(61 * time.Minute)
			th.click(asker, "Approve")
			time.Sleep(time.Hour)
			var all string
			for _, m := range th.posts() {
				all += m.Text + "\n"
			}
			equal(t, "reports of the outcome", strings.Count(all, c.want), 1)
		})
	})
}

func TestWithdrawingOneChildKeepsTheOthersResult(t *testing.T) {
	s, _ := guarded("")
	others := family(map[string]script{"b": using(restartCall)}, spawn("a"), spawn("b"))
	s.model = func(c call) (*model.Response, error) {
		switch {
		case strings.Contains(c.latest(), "Result of a"):
			return say("What a found")
		case strings.Contains(c.latest(), "drop b"):
			return use(`withdraw {"wait": 2}`)
		}
		return others(c)
	}
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.say(asker, "drop b")
		r.Settle()
		th.wantPosts("Withdrawn", "Done", "What a found")
	})
}
