package effect

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/state"
)

func TestSmallCallsAreSampled(t *testing.T) {
	const calls = 500_000
	call, budget := state.Tally{MicroDollars: 2000, Tokens: 700}, config.Budget{Dollars: 1000, Tokens: 1e12}
	var sum state.Tally
	writes := 0
	for i := range calls {
		if add, ok := sample(call, budget, strconv.Itoa(i)); ok {
			sum.MicroDollars += add.MicroDollars
			sum.Tokens += add.Tokens
			writes++
		}
	}
	if share := shareOf(sum, budget); share < 0.99 || share > 1.01 || writes > 101_000 {
		t.Errorf("a whole budget was counted as %.4f of one, in %d writes", share, writes)
	}
	for i := range 1000 {
		if add, ok := sample(call, config.Budget{Dollars: 100}, strconv.Itoa(i)); !ok || add != call {
			t.Fatalf("a call of twice minShare was counted as %+v", add)
		}
	}
}

func TestWhenAReadingIsRecentEnough(t *testing.T) {
	for name, c := range map[string]struct {
		left, spent float64
		after       time.Duration
		want        bool
	}{
		"a small call":             {1, minShare / 2, time.Second, true},
		"no call yet":              {1, 0, time.Second, false},
		"a call of minShare":       {1, minShare, time.Second, false},
		"near the end of a budget": {0.1, minShare / 2, time.Second, false},
		"past it":                  {-0.1, minShare / 2, time.Second, false},
		"a minute later":           {1, minShare / 2, time.Minute, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var r readings
			r.note("day", c.left)
			r.spend("day", c.spent)
			time.Sleep(c.after)
			if r.recentEnough("day") != c.want || r.recentEnough("another") {
				t.Errorf("%s: want %v", name, c.want)
			}
		})
	}
}
