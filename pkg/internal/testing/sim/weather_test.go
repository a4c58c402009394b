package sim

import (
	"context"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
)

// weather is a seed's bad luck: the chance of each fault for each call, until it clears. Each seed leaves some faults
// out altogether, since a rare interleaving is drowned by a common one.
type weather struct {
	kill, stall, fail, lose, late, twice, slow, queue, slack, model float64
	// race is the chance that a message is sent just as a worker releases.
	race float64

	skew, indexLag time.Duration
	// From outage on, the store throttles every call for outageFor.
	outage, clears time.Time
	outageFor      time.Duration
}

func forecast(dice *rand.Rand) weather {
	rare := func() float64 { return pick(dice, 0, 0, 0, 0.005, 0.02, 0.08) }
	common := func() float64 { return pick(dice, 0, 0, 0.1, 0.5) }
	return weather{
		kill: rare(), stall: rare(), fail: rare(), lose: rare(), late: rare(), twice: rare(), slow: rare(),
		queue: common(), slack: common(), model: common(), race: pick(dice, 0, 0, 0, 0.5),
		skew: pick(dice, 0, 200*time.Millisecond, 5*time.Second), indexLag: pick(dice, 0, 0, 90*time.Second),
		outage: time.Now().Add(upTo(dice, time.Minute)), outageFor: pick(dice, 0, 0, 0, upTo(dice, 90*time.Second)),
		clears: time.Now().Add(pick(dice, time.Minute, 4*time.Minute)),
	}
}

func upTo(dice *rand.Rand, d time.Duration) time.Duration {
	return 1 + time.Duration(dice.Int64N(int64(d)))
}

// diceFor returns a generator for one moment and purpose.
func (s *sim) diceFor(purpose string) *rand.Rand {
	h := fnv.New64a()
	_, _ = h.Write([]byte(purpose))
	return rand.New(rand.NewPCG(s.seed, h.Sum64()^uint64(time.Now().UnixNano())))
}

func (s *sim) stormy() bool { return time.Now().Before(s.weather.clears) }

func (s *sim) skew(p *world.Process) time.Duration {
	return time.Duration((s.diceFor(string(p.Function)).Float64()*2 - 1) * float64(s.weather.skew))
}

func (s *sim) fault(c *world.Call) (f world.Fault) {
	if c.Request != nil && poisoned(c.Request) {
		return world.Fault{Before: world.Mishap{Kill: true}}
	}
	f.Slow = s.slowLookUp(c)
	if !s.stormy() {
		return f
	}
	w, dice := &s.weather, rand.New(rand.NewPCG(s.seed, c.Hash()))
	by := func(chance float64) bool { return dice.Float64() < chance }
	a := func() time.Duration {
		return upTo(dice, pick(dice, time.Second, 15*time.Second, 15*time.Second, 90*time.Second))
	}
	for _, m := range []*world.Mishap{&f.Before, &f.After} {
		m.Kill = by(w.kill / 2)
		if by(w.stall / 2) {
			m.Stall = a()
		}
	}
	if by(w.slow) {
		f.Slow = a()
	}
	if th, ok := c.ID.Thread(); ok && by(w.race) && (c.Op == "store.Release" || c.Op == "store.PutMail") {
		f.Slow += upTo(dice, 30*time.Millisecond)
		if c.Op == "store.Release" && s.raced.CompareAndSwap(false, true) {
			ts, events := s.Slack.Mention(th.Channel, th.TS, "U1", "task-8 []")
			s.send(th, "m:"+ts, events[:1])
		}
	}
	service, _, _ := strings.Cut(c.Op, ".")
	switch outage := time.Since(w.outage); {
	case service == "model":
		if by(w.model) {
			f.Err = &model.Error{RetryAfter: pick(dice, 0, 0, a(), 10*time.Minute), Code: pick(dice,
				model.RateLimited, model.ProviderUnavailable,
				model.ProviderUnavailable, model.ProviderUnavailable,
				model.QuotaLimited, model.Unknown, model.InvalidAPIKey, model.ContextOverflow)}
		}
	case service == "store" && outage > 0 && outage < w.outageFor, by(w.fail):
		f.Err = world.ErrInjected
	case by(w.lose):
		f.Err, f.Applied = world.ErrInjected, true
	case by(w.late):
		f.Err, f.Late = world.ErrInjected, a()
	case service == "store":
		f.Twice = by(w.twice)
	case service == "queue" && c.Op != "queue.Depth" && by(w.queue):
		f = pick(dice, world.Fault{Drop: true}, world.Fault{Twice: true}, world.Fault{Late: a()})
	}
	return f
}

func (s *sim) slackFault(c batontest.SlackCall) batontest.SlackFault {
	dice := s.diceFor(c.Method)
	if !s.stormy() || dice.Float64() >= s.weather.slack {
		return s.lookUpFault(c)
	}
	return pick(dice, batontest.SlackFault{Status: 429, RetryAfter: upTo(dice, 20*time.Second)}, batontest.SlackFault{Status: 503},
		batontest.SlackFault{Status: 500, Applied: true}, batontest.SlackFault{Error: "fatal_error", Applied: true})
}

// laggingIndex leaves out the rows that changed too recently.
type laggingIndex struct {
	state.Store
	s *sim
}

func (s *sim) lagging(store state.Store, wrap func(state.Store) state.Store) state.Store {
	if wrap != nil {
		store = wrap(store)
	}
	return laggingIndex{store, s}
}

func (l laggingIndex) Due(ctx context.Context, until conversation.Time, limit int) ([]state.Due, error) {
	rows, err := l.Store.Due(ctx, until, limit)
	return slices.DeleteFunc(rows, func(row state.Due) bool { return l.s.sinceWrite(row.ID) < l.s.weather.indexLag }), err
}
