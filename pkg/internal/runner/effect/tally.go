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

// A day's tally is one item, which takes only 1,000 writes a second, so very cheap calls are sampled. A call that costs
// a tenth of minShare is written one time in ten, at ten times its cost, which keeps the sum right on average. Any
// call that costs minShare or more is written exactly.
const (
	// minShare is the smallest share of a daily budget that is worth a request to the store.
	minShare = 1e-5
	// readingLasts is the longest that a worker relies on its last reading of a tally.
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

// sample returns what to add for a call, if anything. A tally thus takes at most about 100,000 writes a day, with a
// standard error of 0.3% of the budget.
func sample(call state.Tally, b config.Budget, writeID string) (state.Tally, bool) {
	chance := min(shareOf(call, b)/minShare, 1)
	dice, _ := strconv.ParseUint(ident.Digest(writeID)[:8], 16, 32) // A digest is hex.
	if float64(dice)/(1<<32) >= chance {
		return state.Tally{}, false
	}
	scale := func(n int64) int64 { return int64(math.Round(float64(n) / chance)) }
	return state.Tally{MicroDollars: scale(call.MicroDollars), Tokens: scale(call.Tokens)}, true
}

// readings holds a worker's last reading of each tally, so that it need not read before every cheap call.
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

// recentEnough reports whether the last reading can stand in for a new one. It can while this worker has used less than
// minShare of what was left, since it would take 100,000 such workers to use the rest.
func (r *readings) recentEnough(tally string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.last[tally]
	if last == nil || time.Since(last.at) >= readingLasts {
		return false
	}
	// Until the worker has spent something, it does not know that its calls are cheap.
	return last.spent > 0 && last.spent < last.left*minShare
}
