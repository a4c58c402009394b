package e2e

import (
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/model"
)

func TestShortHintsLeaveABlockedTurnResumable(t *testing.T) {
	each(t, map[string]model.Error{
		"rate limit": {Code: model.RateLimited, RetryAfter: 20 * time.Second},
		"quota":      {Code: model.QuotaLimited, RetryAfter: time.Second},
	}, func(t *testing.T, refusal model.Error) {
		s := setup{yaml: "agents: {default: {limits: {steps: 20, slices: 20}}}", model: func(call) (*model.Response, error) {
			if time.Now().Hour() < 2 {
				return nil, &refusal
			}
			return say("Done")
		}}
		run(t, s, func(r *rig) {
			th := r.ask("go")
			th.wantPosts("I have kept my progress")
			equal(t, "stage", th.state().Lifecycle().Activity, status.Blocked)
			if n := len(r.asked()); n > 200 {
				t.Errorf("the provider was asked %d times in an hour", n)
			}
			time.Sleep(2 * time.Hour)
			th.click(asker, "Retry")
			r.Settle()
			th.wantPosts("I have kept my progress", "Done")
		})
	})
}
