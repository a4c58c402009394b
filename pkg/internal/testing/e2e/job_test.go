package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/state/ledger"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

const day = 24 * time.Hour

// withoutHeartbeats lets days pass quickly. It beats once for each timer, and not each minute.
func withoutHeartbeats(s setup) setup {
	s.NoHeartbeat = true
	return s
}

// pass lets time pass in a world from [withoutHeartbeats].
func (r *rig) pass(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		must(r.t, r.Beat())
		next := end
		due, err := r.Store.Due(context.Background(), conversation.At(end), 1)
		must(r.t, err)
		if len(due) > 0 {
			next = due[0].At.UTC()
		}
		time.Sleep(min(max(time.Until(next)-time.Minute, time.Minute), time.Until(end)))
	}
}

func mailTo(id conversation.ID) func(*world.Call) bool {
	return func(c *world.Call) bool { return c.Op == "store.PutMail" && c.ID == id }
}

func rowsOf(space string) func(*world.Call) bool {
	return func(c *world.Call) bool { return c.Op == "store.PutRow" && strings.HasPrefix(c.Key, space) }
}

// child names the sub-agent of the thread's nth wait.
func (th thread) child(wait int) conversation.ID {
	return conversation.ID(fmt.Sprintf("child:%s.%d", ident.Digest(th.ID()), wait))
}

func (r *rig) auditedOn(date time.Time) int {
	records, err := ledger.ReadAudit(context.Background(), r.Store, date)
	must(r.t, err)
	return len(records)
}

func TestAFailingDestinationHoldsUpNoOtherAndIsGivenUp(t *testing.T) {
	cases := map[string]world.Fault{"it refuses": {Err: world.ErrInjected}, "it hangs": {Slow: time.Hour}}
	each(t, cases, func(t *testing.T, f world.Fault) {
		run(t, withoutHeartbeats(setup{model: family(nil, spawn("a"), spawn("b"))}), func(r *rig) {
			th, events := r.unsent("go")
			r.Intercept(func(c *world.Call) world.Fault {
				if mailTo(th.child(1))(c) {
					return f
				}
				return world.Fault{}
			})
			r.Deliver(events...)
			r.pass(time.Minute)
			equal(t, "sub-agents that ran", r.tasks(), "b")
			equal(t, "audit records", r.auditedOn(time.Now()), 3)
			equal(t, "the alarm's metric", r.Metric("JobsFailing"), 0)

			r.pass(23 * time.Hour)
			th.wantPosts()
			if entries := len(th.records()); entries > 80 || r.Metric("JobsFailing") == 0 {
				t.Errorf("after a day there are %d entries, and %d reports", entries, r.Metric("JobsFailing"))
			}
			r.pass(2 * time.Hour)
			th.wantPosts("could not get a message through to a sub-agent", "Done")
			contains(t, r.lastAsked(), "not possible to reach the sub-agent", "Result of b")
			r.wantMetric("JobsGivenUp", 1)

			r.pass(2 * day) // The stop that follows the task fails too.
			equal(t, "jobs left", len(th.state().Jobs.Queue), 0)
		})
	})
}

func TestEnvelopesToOneDestinationKeepTheirOrder(t *testing.T) {
	run(t, withoutHeartbeats(setup{model: clerk(clock)}), func(r *rig) {
		th, _ := r.schedule(`"every": "1h"`)
		r.failing(mailTo(th.ID()))
		r.pass(3*time.Hour + time.Minute)
		r.Intercept(nil)
		r.pass(50 * time.Minute)
		th.wantPosts("Next:", "It is 01:", "It is 02:", "It is 03:")
		r.wantMetric("JobsGivenUp", 0)
	})
}

func TestResultsThatCannotReachTheirThreadAreBounded(t *testing.T) {
	run(t, withoutHeartbeats(setup{model: clerk(clock)}), func(r *rig) {
		th, _ := r.schedule(`"every": "5m"`)
		r.failing(mailTo(th.ID()))
		r.pass(10 * time.Hour)
		r.Await("a pause", r.Idle)
		equal(t, "envelopes waiting", len(r.stateOf(r.schedules()[0].ID).Jobs.Queue), 100)
		if r.Metric("JobsGivenUp") == 0 {
			t.Error("nothing was counted as given up")
		}
	})
}

func TestANewerListingSupersedesOneThatFails(t *testing.T) {
	run(t, withoutHeartbeats(setup{model: clerk(clock)}), func(r *rig) {
		th, _ := r.schedule(`"every": "1h"`)
		id := r.schedules()[0].ID
		r.failing(rowsOf("schedules#"))
		r.pass(3*time.Hour + time.Minute)
		th.wantPosts("Next:", "It is 01:", "It is 02:", "It is 03:")
		equal(t, "jobs waiting", len(r.stateOf(id).Jobs.Queue), 1)
		r.Intercept(nil)
		r.pass(50 * time.Minute)
		equal(t, "the listed run", r.schedules()[0].Last.N, 3)
	})
}

func TestAuditRecordsAreNeverLostInSilence(t *testing.T) {
	look := withTools(newProbe("look", tool.ReplaySafe, 0))
	t.Run("for their age", func(t *testing.T) {
		run(t, withoutHeartbeats(setup{Options: look, model: using("look")}), func(r *rig) {
			r.failing(rowsOf("audit#"))
			th := r.mention("go")
			r.pass(7*day - time.Hour)
			th.wantPosts("Done")
			r.pass(3 * time.Hour)
			th.wantPosts("Done", "could not write the audit records")
			r.wantMetric("JobsGivenUp", 1)
			if entries := len(th.records()); entries > 250 {
				t.Errorf("a week added %d entries", entries)
			}
		})
	})
	t.Run("for their number", func(t *testing.T) {
		s := setup{Options: look, model: func(c call) (*model.Response, error) {
			var calls []string
			for i := range 30 {
				calls = append(calls, fmt.Sprintf(`look {"round": %d, "at": %d}`, c.rounds(), i))
			}
			if c.rounds() < 18 {
				return use(calls...)
			}
			return say("Done")
		}, yaml: "agents: {default: {limits: {steps: 1000}}}"}
		run(t, withoutHeartbeats(s), func(r *rig) {
			r.failing(rowsOf("audit#"))
			th := r.mention("go")
			r.pass(time.Minute)
			th.wantPosts("could not write the audit records", "Done")
			r.Intercept(nil)
			r.pass(time.Hour)
			equal(t, "records written or counted", r.auditedOn(time.Now())+r.Metric("JobsGivenUp"), 540)
		})
	})
}

func TestAFailingAuditDoesNotHoldUpForgetting(t *testing.T) {
	s := setup{Options: withTools(newProbe("look", tool.ReplaySafe, 0)), model: using(`look {"for": "a needle"}`)}
	run(t, withoutHeartbeats(s), func(r *rig) {
		r.failing(rowsOf("audit#"))
		th := r.mention("a secret question")
		r.pass(time.Minute)
		th.operate(conversation.Mail{Kind: mail.KindForget})
		r.pass(time.Minute)
		lacks(t, th.stored(), "a secret question")

		r.Intercept(nil)
		r.pass(time.Hour)
		equal(t, "audit records", r.auditedOn(time.Now()), 1)
		lacks(t, th.stored(), "a needle")
		equal(t, "due", th.head().Due, 0)
	})
}

func TestAnErasureThatFailsBacksOffAndIsNeverGivenUp(t *testing.T) {
	run(t, withoutHeartbeats(setup{}), func(r *rig) {
		th := r.ask("a secret question")
		r.failing(op("store.Blank"))
		th.operate(conversation.Mail{Kind: mail.KindForget})
		r.pass(2 * day)
		if entries := len(th.records()); entries > 100 || r.Metric("JobsFailing") == 0 {
			t.Errorf("after two days there are %d entries, and %d reports", entries, r.Metric("JobsFailing"))
		}
		r.Intercept(nil)
		r.pass(2 * time.Hour)
		lacks(t, th.stored(), "a secret question")
	})
}
