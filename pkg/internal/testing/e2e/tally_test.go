package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

// withDailyLimit gives a deployment whose model calls use 50,000 tokens each. One worker serves every thread.
func withDailyLimit(limits string) setup {
	return setup{
		Options: world.Options{Workers: 1},
		yaml:    "daily_limits: " + limits,
		model:   costing(model.Usage{Input: 50000}, saying("Done")),
	}
}

func TestADayThatCannotBeWrittenIsNotFree(t *testing.T) {
	run(t, withDailyLimit("{deployment: {tokens: 20000}}"), func(r *rig) {
		r.failing(op("store.AddTally"))
		for i := range 5 {
			r.ask(fmt.Sprint("go ", i))
		}
		equal(t, "model calls", len(r.asked()), 1)
		if r.Metric(metrics.FailedTallyWrites) == 0 {
			t.Error("no metric tells of the failed writes")
		}

		r.Intercept(nil)
		r.ask("again").wantPosts("My daily budget is used up")
		equal(t, "the day's tokens", r.tokensToday(), 50000)
		equal(t, "model calls", len(r.asked()), 1)
	})
}

func TestSpendWhoseWriteWasNotConfirmedCountsOnce(t *testing.T) {
	run(t, withDailyLimit("{deployment: {tokens: 1000000}}"), func(r *rig) {
		r.Intercept(func(c *world.Call) world.Fault {
			if c.Op == "store.AddTally" {
				return loseAnswer
			}
			return world.Fault{}
		})
		r.ask("go").wantPosts("Done")
		r.Intercept(nil)
		today := time.Now().UTC().Format(time.DateOnly)
		must(t, r.Store.AddTally(context.Background(), today, "another worker's", state.Tally{Tokens: 7}, time.Now().Add(time.Hour)))

		r.ask("again").wantPosts("Done")
		equal(t, "the day's tokens", r.tokensToday(), 100007)
	})
}

func TestOnePersonsUnwrittenSpendHoldsNobodyElseBack(t *testing.T) {
	run(t, withDailyLimit("{person: {tokens: 1000000}}"), func(r *rig) {
		askers := time.Now().UTC().Format(time.DateOnly) + "#" + asker
		r.failing(func(c *world.Call) bool { return c.Op == "store.AddTally" && c.Key == askers })
		r.ask("go").wantPosts("Done")
		other := r.mentionIn(channel, "U2", "go")
		r.Settle()
		other.wantPosts("Done")

		r.Intercept(nil)
		r.mentionIn(channel, "U2", "again")
		r.Settle()
		tally, err := r.Store.Tally(context.Background(), askers)
		must(t, err)
		equal(t, "the first person's tokens", tally.Tokens, 50000)
	})
}
