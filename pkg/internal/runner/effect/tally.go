package effect

import (
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// A tally is one item, and an item takes 1,000 writes and 3,000 reads a second. What follows keeps a large deployment
// far below that, and changes nothing for a call that costs a grain or more.
const (
	// grain is the least share of a daily budget that is worth a request.
	grain = 1e-5
	// readingLasts is the longest that a worker goes by its last reading of a tally.
	readingLasts = time.Minute
	maxReadings  = 1000
)

// shareOf is how much of a budget a tally is, by whichever of its limits is nearer.
func shareOf(t state.Tally, b config.Budget) (share float64) {
	if b.Dollars > 0 {
		share = float64(t.MicroDollars) / 1e6 / b.Dollars
	}
	if b.Tokens > 0 {
		share = max(share, float64(t.Tokens)/float64(b.Tokens))
	}
	return share
}

// sample returns what to add for a call, if anything. One that costs a tenth of a grain is counted one time in ten, as a
// whole grain. A tally then takes about 100,000 writes a day at any load, with a standard error of 0.3% of the budget.
func sample(call state.Tally, b config.Budget, writeID string) (state.Tally, bool) {
	chance := min(shareOf(call, b)/grain, 1)
	dice, _ := strconv.ParseUint(ident.Digest(writeID)[:8], 16, 32) // A digest is hex.
	if float64(dice)/(1<<32) >= chance {
		return state.Tally{}, false
	}
	scale := func(n int64) int64 { return int64(math.Round(float64(n) / chance)) }
	return state.Tally{MicroDollars: scale(call.MicroDollars), Tokens: scale(call.Tokens)}, true
}

// readings holds a worker's last reading of each tally.
type readings struct {
	mu   sync.Mutex
	last map[string]*reading
}

type reading struct {
	at time.Time
	// left is the share of the budget that was unspent, and spent what this worker has used since.
	left, spent float64
}

func (r *readings) note(tally string, left float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last == nil || len(r.last) >= maxReadings {
		r.last = map[string]*reading{}
	}
	r.last[tally] = &reading{at: time.Now(), left: left}
}

func (r *readings) spend(tally string, share float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := r.last[tally]; last != nil {
		last.spent += share
	}
}

// hold reports whether the last reading will do: this worker has since used less than a grain of what was left, and
// there are far fewer workers than grains. Until it has used anything, the size of its calls is not known.
func (r *readings) hold(tally string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.last[tally]
	return last != nil && time.Since(last.at) < readingLasts && last.spent > 0 && last.spent < last.left*grain
}
