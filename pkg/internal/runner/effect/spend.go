package effect

import (
	"context"
	"math"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	day        = 24 * time.Hour
	tallyLimit = 2 * time.Second
)

// tokens counts a cache read as a tenth, which is about what it costs.
func tokens(u model.Usage) int { return u.Input + u.Output + u.CacheWrite + u.CacheRead/10 }

// price turns a call's usage into what the limits count. Only a price in the config lifts the cap on tokens, since a
// listed or assumed one may be wrong.
func price(u model.Usage, tariff config.Tariff) conversation.Spend {
	p := tariff.PriceFor(u.Input + u.CacheRead + u.CacheWrite)
	perMillion := float64(u.Input)*p.Input + float64(u.Output)*p.Output +
		float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite
	spend := conversation.Spend{Usage: u, Dollars: perMillion / 1e6, Unpriced: tokens(u)}
	switch tariff.Source {
	case config.ConfiguredPrice:
		spend.Unpriced = 0
	case config.ListedPrice:
		spend.Listed = spend.Unpriced
	case config.AssumedPrice:
		spend.Assumed = spend.Unpriced
	case config.NoPrice:
	}
	return spend
}

// dailyCap is a budget that is set, and the tally that counts towards it.
type dailyCap struct {
	config.Budget
	tally, words string
}

func (a *agent) dailyCaps(actor conversation.Actor) []dailyCap {
	date := a.Platform.Now().UTC().Format(time.DateOnly)
	var caps []dailyCap
	if b := a.Config.DailyLimits.Person; b != (config.Budget{}) {
		caps = append(caps, dailyCap{b, date + "#" + actor.ID, "Your daily budget"})
	}
	if b := a.Config.DailyLimits.Deployment; b != (config.Budget{}) {
		caps = append(caps, dailyCap{b, date, "My daily budget"})
	}
	return caps
}

// overDailyLimit returns the failure for a cap that is used up, or whose tally cannot be read or written.
func (a *agent) overDailyLimit(ctx context.Context, actor conversation.Actor, at runner.Place) *conversation.Failure {
	ctx, cancel := context.WithTimeout(ctx, tallyLimit)
	defer cancel()
	for _, c := range a.dailyCaps(actor) {
		if !a.writeOverdue(ctx, at.Log, func(w tallyWrite) bool { return w.tally == c.tally }) {
			return &conversation.Failure{Code: failure.SpendUnread}
		}
		if a.tallies.recentEnough(c.tally) {
			continue
		}
		t, err := a.Platform.Store.Tally(ctx, c.tally)
		if err != nil {
			at.Log.Warn("could not read a daily tally", "error", err)
			return &conversation.Failure{Code: failure.SpendUnread}
		}
		a.tallies.note(c.tally, 1-shareOf(t, c.Budget))
		spent := conversation.Spend{Dollars: float64(t.MicroDollars) / 1e6, Unpriced: int(t.Tokens)}
		if spent.Exceeds(c.Dollars, c.Tokens) {
			now := a.Platform.Now()
			untilMidnight := now.Truncate(day).Add(day).Sub(now)
			return &conversation.Failure{Code: failure.DailyLimit, Limit: c.words, RetryAfterMs: untilMidnight.Milliseconds() + 1}
		}
	}
	return nil
}

// tally adds a call to the day's tallies. That is done when the call returns and not when it is logged, since a call
// that a crash repeats is paid for twice.
func (a *agent) tally(ctx context.Context, actor conversation.Actor, spend conversation.Spend, at runner.Place) {
	if spend == (conversation.Spend{}) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tallyLimit)
	defer cancel()
	call := state.Tally{MicroDollars: int64(math.Ceil(spend.Dollars * 1e6)), Tokens: int64(tokens(spend.Usage))}
	allWritten := true
	for _, c := range a.dailyCaps(actor) {
		a.tallies.spend(c.tally, shareOf(call, c.Budget))
		writeID := a.Platform.NewID()
		add, counted := sample(call, c.Budget, writeID)
		if !counted {
			continue
		}
		w := tallyWrite{tally: c.tally, id: writeID, add: add, expires: a.Platform.Now().Add(2 * day)}
		if !a.writeOrKeep(ctx, at.Log, w) {
			allWritten = false
		}
	}
	if allWritten { // The store works, and the people whose spend is overdue may never come back to this worker.
		a.writeOverdue(ctx, at.Log, func(tallyWrite) bool { return true })
	}
}
