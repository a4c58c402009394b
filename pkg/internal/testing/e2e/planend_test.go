package e2e

import (
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/model"
)

func TestStopReachesAResumedStageThatWaitsForAPlace(t *testing.T) {
	stage, mend := broken(model.QuotaLimited, slowly(time.Minute, saying("Result")))
	s := setup{yaml: "agents: {default: {limits: {fan_out: 1}}}", model: family(map[string]script{"a": stage, "b": stage}, plan("a", "b"))}
	run(t, s, func(r *rig) {
		th := r.ask("go")
		stages := th.state().Waits.List[0].Stages()
		mend()
		th.click(asker, "Retry")
		time.Sleep(10 * time.Second)
		th.say(asker, "stop")
		r.Settle()
		for _, st := range stages {
			equal(t, "the child of "+st.ID, r.stateOf(st.Child).Lifecycle().Activity, status.Interrupted)
		}
	})
}

func TestTurnIsNotBlockedByAPlanThatHasExpired(t *testing.T) {
	stage, _ := broken(model.QuotaLimited, nil)
	run(t, setup{yaml: "agents: {default: {limits: {wait: 1h}}}", model: func(c call) (*model.Response, error) {
		switch {
		case c.task() != "":
			return stage(c)
		case c.rounds() == 0:
			return use(plan("a"))
		}
		return use(oneQuestion)
	}}, func(r *rig) {
		th := r.ask("go")
		time.Sleep(2 * time.Hour)
		contains(t, r.lastAsked(), `status="expired"`)
		equal(t, "stage", th.state().Lifecycle().Activity, status.Waiting)
	})
}

func TestFailedStageSaysWhatItsApprovedCallDid(t *testing.T) {
	s, _ := guarded("")
	s.model = family(map[string]script{"a": func(c call) (*model.Response, error) {
		if c.rounds() == 0 {
			return use(restartCall)
		}
		return fail(model.InvalidAPIKey)
	}}, plan("a"))
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.click(asker, "Approve")
		r.Settle()
		th.wantPosts("a: failed", "Approved", "`restart`: approved by <@U1>, and run.", "Stage `a` failed", "Done")
	})
}
