package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

var forget = conversation.Mail{Kind: mail.KindForget}

// wantForgotten requires that a conversation once existed, and that nothing of it is left.
func (r *rig) wantForgotten(id conversation.ID) {
	r.t.Helper()
	records, err := r.Store.Log(context.Background(), id, 0)
	must(r.t, err)
	if len(records) == 0 {
		r.t.Errorf("%s never began", id)
	}
	for _, record := range records {
		lacks(r.t, string(record.Body), "secret")
	}
	equal(r.t, "the agent of "+string(id), r.stateOf(id).Agent, "")
}

func TestForgetReachesSubAgentsThatStartAfterIt(t *testing.T) {
	script := family(map[string]script{"secret1": using(spawn("secret2"))}, spawn("secret1"))
	run(t, setup{model: slowly(10*time.Second, script)}, func(r *rig) {
		th := r.mention("a secret")
		time.Sleep(time.Second)
		th.operate(forget)
		r.Settle()
		th.wantPosts("Done")
		child := th.child(1)
		for _, id := range []conversation.ID{th.ID(), child, conversation.ID("child:" + ident.Digest(child) + ".1")} {
			r.wantForgotten(id)
		}
	})
}

func TestForgetReachesABlockedSubAgent(t *testing.T) {
	blocked, _ := broken(model.QuotaLimited, nil)
	each(t, map[string]bool{"that was stopped": false, "whose stop was lost": true}, func(t *testing.T, loseStop bool) {
		run(t, setup{model: family(map[string]script{"secret": blocked}, spawn("secret"))}, func(r *rig) {
			th, events := r.unsent("go")
			if loseStop {
				r.once(nth(2, mailTo(th.child(1))), world.Fault{Drop: true})
			}
			r.Deliver(events...)
			r.Settle()
			th.operate(forget)
			r.Settle()
			r.wantForgotten(th.child(1))
			r.wantForgotten(th.ID())
		})
	})
}

// The command also sends its request straight to each sub-agent that it finds.
func TestAStageThatCanBeResumedIsForgottenOnlyAfterwards(t *testing.T) {
	stage, mend := broken(model.QuotaLimited, saying("The secret result"))
	run(t, setup{model: family(map[string]script{"secret": stage}, plan("secret"))}, func(r *rig) {
		th := r.ask("go")
		direct := conversation.Mail{ID: "f", Kind: mail.KindForget, Operator: true, SentAt: conversation.At(time.Now())}
		must(t, r.Platform().Deliver(context.Background(), th.child(2), direct))
		th.operate(forget)
		r.Settle()
		mend()
		th.click(asker, "Retry")
		r.Settle()
		contains(t, r.lastAsked(), "The secret result")
		r.wantForgotten(th.child(2))
		r.wantForgotten(th.ID())
	})
}

func TestAReportThatComesAfterForgettingIsForgottenToo(t *testing.T) {
	run(t, setup{model: family(nil, spawn("secret"))}, func(r *rig) {
		th, events := r.unsent("go")
		r.failing(func(c *world.Call) bool { return mailTo(th.ID())(c) && strings.HasPrefix(c.Key, "l:") })
		r.Deliver(events...)
		time.Sleep(time.Minute)
		th.say(asker, "stop")
		th.operate(forget)
		time.Sleep(time.Minute)
		r.wantForgotten(th.ID())
		r.Intercept(nil)
		r.Settle()
		r.wantForgotten(th.ID())
		r.wantForgotten(th.child(1))
	})
}

func TestRetryOfAForgottenStageEndsItsPlan(t *testing.T) {
	stage, mend := broken(model.Unknown, saying("The secret result"))
	run(t, setup{model: family(map[string]script{"secret": stage}, plan("secret"))}, func(r *rig) {
		th := r.ask("go")
		direct := conversation.Mail{ID: "f", Kind: mail.KindForget, Operator: true, SentAt: conversation.At(time.Now())}
		must(t, r.Platform().Deliver(r.t.Context(), th.child(2), direct))
		r.Settle()
		mend()
		th.click(asker, "Retry")
		r.Settle()
		contains(t, th.allPosts(), "It was forgotten on request.")
		equal(t, "ending", th.turn(1).Ending, conversation.Answered)
	})
}
