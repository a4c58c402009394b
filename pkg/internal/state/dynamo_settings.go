package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

func agentKey(agent string) item { return item{"pk": str("agent#" + agent), "sk": str("settings")} }
func tallyKey(name string) item  { return item{"pk": str("tally#" + name), "sk": str("tally")} }

// Paused implements [Settings].
func (s *AWS) Paused(ctx context.Context, agent string) (bool, error) {
	it, err := s.get(ctx, agentKey(agent))
	n := numbers{it: it}
	paused := n.get("paused") == 1
	return paused, failed("read the agent's settings", cmp.Or(err, n.err))
}

// SetPaused implements [Settings].
func (s *AWS) SetPaused(ctx context.Context, agent string, paused bool) error {
	value := 0
	if paused {
		value = 1
	}
	_, err := s.apply(ctx, agentKey(agent), newChange().set("paused", num(value)), "")
	return failed("write the agent's settings", err)
}

// Tally implements [Settings].
func (s *AWS) Tally(ctx context.Context, name string) (Tally, error) {
	it, err := s.get(ctx, tallyKey(name))
	n := numbers{it: it}
	tally := Tally{MicroDollars: n.get("microDollars"), Tokens: n.get("tokens")}
	return tally, failed("read a tally", cmp.Or(err, n.err))
}

// AddTally implements [Settings].
func (s *AWS) AddTally(ctx context.Context, name, writeID string, add Tally, expires time.Time) error {
	slot, receipt := Receipt(writeID)
	c := newChange().add("microDollars", add.MicroDollars).add("tokens", add.Tokens)
	c.set(slot, str(receipt)).set("ttl", num(expires.Unix()))
	_, err := s.apply(ctx, tallyKey(name), c, fmt.Sprintf("attribute_not_exists(#%[1]s) OR #%[1]s <> :%[1]s", slot))
	err = failed("add to a tally", err)
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}
