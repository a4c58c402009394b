package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
	"github.com/baton-agent/baton/pkg/internal/state/ledger"
	"github.com/baton-agent/baton/pkg/internal/testing/memstore"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

func TestHeartbeatBudget(t *testing.T) {
	with := func(budget string) setup {
		return setup{Options: world.Options{NoHeartbeat: true, Quiet: true, Env: map[string]string{"BATON_HEARTBEAT_BUDGET": budget}}}
	}
	run(t, with("2500"), func(r *rig) {
		inAMinute := conversation.At(r.Platform().Now()) + 60_000
		for i := range 3000 {
			must(t, r.Store.Announce(context.Background(), conversation.ID(fmt.Sprintf("slack:C1:%d.1", i)), inAMinute))
		}
		must(t, r.Beat())
		equal(t, "wakes", r.Queue.Len(), 2500)
	})
	run(t, with("many"), func(r *rig) { contains(t, fmt.Sprint(r.Beat()), `BATON_HEARTBEAT_BUDGET is "many"`) })
}

func TestALargeBudgetsTallyIsSeldomTouched(t *testing.T) {
	s := setup{
		Options: withTools(newProbe("look", "", 0)), yaml: "daily_limits: {deployment: {tokens: 1000000000}}",
		model: costing(model.Usage{Input: 100}, looping(50, "look")),
	}
	run(t, s, func(r *rig) {
		calls := map[string]int{}
		r.Observe(func(c *world.Call) {
			r.mu.Lock()
			defer r.mu.Unlock()
			calls[c.Op]++
		})
		r.ask("go").wantPosts("Done")
		r.mu.Lock()
		defer r.mu.Unlock()
		if calls["model"] != 51 || calls["store.Tally"] != 1 || calls["store.AddTally"] > 5 {
			t.Errorf("the calls: %v", calls)
		}
	})
}

func TestSchedulesAreListedByChannelAndByOwner(t *testing.T) {
	ctx, store := t.Context(), memstore.NewStore()
	listing := func(i int) schedule.Listing {
		return schedule.Listing{
			ID: conversation.ID(fmt.Sprint("schedule:", i)), Channel: fmt.Sprint("C", i%20), Owner: fmt.Sprint("U", i%25),
		}
	}
	for i := range 100 {
		must(t, ledger.List(ctx, store, listing(i)))
	}
	gone := listing(1)
	gone.Gone = true
	must(t, ledger.List(ctx, store, gone))
	count := func(listings []schedule.Listing, err error) int {
		must(t, err)
		return len(listings)
	}
	equal(t, "all", count(ledger.Schedules(ctx, store, "")), 99)
	equal(t, "in C1", count(ledger.Schedules(ctx, store, "C1")), 4)
	equal(t, "of U1", count(ledger.Owned(ctx, store, "U1")), 3)
}
