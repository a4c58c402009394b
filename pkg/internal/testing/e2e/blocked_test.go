package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/model"
)

func TestABlockedTurnIsGivenUpAfterSevenDays(t *testing.T) {
	script, mend := broken(model.QuotaLimited, saying("Done"))
	run(t, withoutHeartbeats(setup{model: script}), func(r *rig) {
		th := r.ask("go")
		r.pass(3 * day)
		th.click(asker, "Retry") // It is still wanted, so the seven days start again.
		r.pass(7*day - time.Hour)
		th.wantPosts("quota", "quota")
		r.pass(2 * time.Hour)
		th.wantPosts("quota", "quota", "request of 1 January at 00:00 UTC: It has been blocked for seven days")
		r.wantMetric("BlockedTurnsGivenUp", 1)

		mend()
		th.click(asker, "Retry")
		r.Settle()
		equal(t, "ending", th.turn(1).Ending, conversation.Failed)
	})
}

func TestBlockedTurnsDoNotPileUp(t *testing.T) {
	script, mend := broken(model.QuotaLimited, saying("Done"))
	run(t, setup{model: script}, func(r *rig) {
		th := r.ask("go")
		for i := range 22 {
			th.tell(fmt.Sprint("U1", i), "me too")
			r.Settle()
		}
		r.wantMetric("BlockedTurnsGivenUp", 3)
		var said string
		for _, post := range th.posts() {
			said += post.Text
		}
		contains(t, said, "over 20 requests are waiting here")
		equal(t, "the third turn", th.turn(3).Ending, conversation.Failed)
		equal(t, "the fourth turn", th.turn(4).Phase, conversation.PhaseBlocked)

		mend()
		th.tell("U121", "again")
		r.Settle()
		r.wantMetric("TurnsAnswered", 20)
	})
}
