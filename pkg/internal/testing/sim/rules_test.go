package sim

import (
	"context"
	"strings"
	"testing"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// Each rule is taken out at the store's door, so that the product has no switch for it.
type (
	ctx = context.Context
	id  = conversation.ID
)

// headFirst announces mail before it stores it.
type headFirst struct {
	state.Store
	held *state.MailItem
}

func (s headFirst) PutMail(_ ctx, _ id, m state.MailItem) error {
	*s.held = m
	return nil
}

func (s headFirst) Announce(c ctx, id id, now conversation.Time) error {
	m := *s.held
	*s.held = state.MailItem{}
	if err := s.Store.Announce(c, id, now); err != nil || m.ID == "" {
		return err
	}
	return s.Store.PutMail(c, id, m)
}

// actFirst reports the start of a tool as logged, and logs it only with the next entry.
type actFirst struct {
	state.Store
	held map[id][]state.Record
}

func (s actFirst) Append(c ctx, id id, r state.Record) error {
	entry, _, err := r.Entry(c, s.Store)
	if err != nil {
		return err
	}
	s.held[id] = append(s.held[id], r)
	if _, starts := entry.Events[len(entry.Events)-1].(*conversation.ToolStarted); starts {
		return nil
	}
	defer delete(s.held, id)
	for _, r := range s.held[id] {
		if err := s.Store.Append(c, id, r); err != nil {
			return err
		}
	}
	return nil
}

// noFence says that every earlier holder released.
type noFence struct{ state.Store }

func (s noFence) Acquire(c ctx, id id, holder string, now, until conversation.Time) (state.Head, error) {
	old, err := s.Store.Acquire(c, id, holder, now, until)
	old.Holder = ""
	return old, err
}

// noEpochs hides who wrote an entry.
type noEpochs struct{ state.Store }

func (s noEpochs) Log(c ctx, id id, from int64) ([]state.Record, error) {
	records, err := s.Store.Log(c, id, from)
	for i := range records {
		records[i].Epoch = 0
	}
	return records, err
}

// blindRelease releases whatever mail has come.
type blindRelease struct{ state.Store }

func (s blindRelease) Release(c ctx, id id, _ int64, u state.Update) error {
	head, err := s.Head(c, id)
	if err != nil {
		return err
	}
	return s.Store.Release(c, id, head.Mail, u)
}

// TestEachRuleIsNeeded asks for the very violation that each rule is there to prevent, and not just any.
func TestEachRuleIsNeeded(t *testing.T) {
	type store = state.Store
	const stranded, twice, replaced = "is not due", "ran twice", "after its successor had begun"
	for name, rule := range map[string]struct {
		without  func(store) store
		prevents string
	}{
		"1 the item, then the head":     {func(s store) store { return headFirst{s, new(state.MailItem)} }, stranded},
		"2 log before acting":           {func(s store) store { return actFirst{s, map[id][]state.Record{}} }, twice},
		"3 fence on takeover":           {func(s store) store { return noFence{s} }, replaced},
		"4 stop at a higher epoch":      {func(s store) store { return noEpochs{s} }, replaced},
		"5 release only if no new mail": {func(s store) store { return blindRelease{s} }, stranded},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			worsen := func(w *weather) { w.stall, w.late = 0.15, 0.05 }
			if rule.prevents == stranded {
				worsen = func(w *weather) { w.race = 1 }
			}
			requireFound(t, variant{wrap: rule.without, worsen: worsen}, rule.prevents)
		})
	}
}

func requireFound(t *testing.T, v variant, violation string) {
	const limit = 1000
	for seed := uint64(1); seed <= limit; seed++ {
		if found := play(t, seed, v).violation; strings.Contains(found, violation) {
			t.Logf("seed %d, %s", seed, found)
			return
		}
	}
	t.Errorf("%d seeds did not find it", limit)
}
