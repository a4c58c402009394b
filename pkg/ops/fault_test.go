package ops

import (
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/plan"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

func TestABugIsShownAndRepaired(t *testing.T) {
	run(t, world.Options{}, func(r *rig) {
		id := r.mentionAndWait("hello")
		planOfNoTurn := &wait.Wait{
			Detail: &wait.Plan{Stages: plan.Stages{{ID: "a"}}}, Deadline: conversation.At(time.Now().Add(time.Hour)),
		}
		mail := must(r.send(r.ctx, conversation.ID(id), conversation.Mail{Kind: mail.KindAsk, Ask: planOfNoTurn}))
		time.Sleep(10 * time.Second)
		r.wantWhy(id, "A bug in Baton stops it: runtime error")
		r.wantWhy(id, "`baton repair` to give up the mail "+mail)

		damage := must(r.Diagnose(r.ctx, id))
		r.equal(damage.Mail, "["+mail+"]")
		must(r.Repair(r.ctx, damage))
		r.Settle()
		r.wantWhy(id, "It answered.")
		r.wantError(ErrRefused)(r.Diagnose(r.ctx, id))
	})
}

func TestAJobThatFailsIsShown(t *testing.T) {
	run(t, world.Options{NoHeartbeat: true}, func(r *rig) {
		r.Intercept(func(c *world.Call) world.Fault {
			if c.Op == "store.PutRow" && strings.HasPrefix(c.Key, "audit#") {
				return world.Fault{Err: world.ErrInjected}
			}
			return world.Fault{}
		})
		id := r.mention("C1", "U1", "call pay {}")
		time.Sleep(time.Minute)
		r.wantWhy(id, "it has failed to send audit records (1) to the audit: injected failure. The next try is at")

		time.Sleep(7 * 24 * time.Hour)
		r.equal(r.Beat(), "<nil>")
		r.Settle()
		r.wantWhy(id, "it gave up sending audit records (1) to the audit: injected failure.")
		r.wantSpans(id, "note", "answered", "given up")
	})
}
