package e2e

import (
	"context"
	"testing"
	"time"
)

func TestNoStepStartsWhileThePauseSwitchCannotBeRead(t *testing.T) {
	each(t, map[string]bool{"paused": true, "not paused": false}, func(t *testing.T, paused bool) {
		run(t, setup{}, func(r *rig) {
			must(t, r.Store.SetPaused(context.Background(), "default", paused))
			r.failing(op("store.Paused"))
			th := r.mention("hello")
			time.Sleep(20 * time.Second)
			equal(t, "model calls", len(r.asked()), 0)
			r.Intercept(nil)
			time.Sleep(20 * time.Second)
			equal(t, "answered", len(th.posts()) == 1, !paused)
		})
	})
}
