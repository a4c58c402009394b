package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// parallelReads is how many conversations are read at once.
const parallelReads = 8

// Period is the time from Since, and before Until. A zero Until is now.
type Period struct {
	Since, Until time.Time
	// Progress, if set, is told how much of a long read is done. Calls do not overlap.
	Progress func(done, total int)
}

// checked returns the period with its defaults filled in, or an error if it is empty.
func (p Period) checked(now time.Time) (Period, error) {
	if p.Until.IsZero() {
		p.Until = now.Add(time.Minute) // A worker's clock may be ahead of this machine's.
	}
	if p.Progress == nil {
		p.Progress = func(int, int) {}
	}
	if !p.Since.Before(p.Until) {
		return p, errorf(ErrInvalid, "the period is empty: it starts at %s and ends at %s",
			p.Since.Format(time.RFC3339), p.Until.Format(time.RFC3339))
	}
	return p, nil
}

func (p Period) has(t conversation.Time) bool {
	return !t.UTC().Before(p.Since) && t.UTC().Before(p.Until)
}

// Usage is what model calls used in a period. Each table has the costliest first, and adds up to Total.
type Usage struct {
	People   []Used `json:"people"`
	Channels []Used `json:"channels"`
	Agents   []Used `json:"agents"`
	Total    Used   `json:"total"`
	// Conversations counts those that were read. Unreadable lists those that could be counted only in part.
	Conversations int      `json:"conversations"`
	Unreadable    []string `json:"unreadable,omitempty"`
	// Partial is set if more were active than the newest 10,000, which are all that is read.
	Partial bool `json:"partial,omitempty"`
}

// Used is a row of [Usage]. ID is empty for the work that was asked for in no channel.
type Used struct {
	ID    string `json:"id"`
	Name  string `json:"name,omitempty"`
	Calls int    `json:"calls"`
	Cost  Cost   `json:"cost"`
}

type charge struct {
	actor conversation.Actor
	agent string
	spend conversation.Spend
}

// Usage adds up the model calls that ended in a period. It reads the whole log of each conversation that has been
// active since the period began. So it misses forgotten conversations, and calls that were lost to a crash.
func (c *Client) Usage(ctx context.Context, p Period) (*Usage, error) {
	p, err := p.checked(c.now())
	if err != nil {
		return nil, err
	}
	ids, partial, err := c.activeSince(ctx, p.Since)
	if err != nil {
		return nil, err
	}
	u := &Usage{Partial: partial}
	var mu sync.Mutex
	people, channels, agents, total := table{}, table{}, table{}, table{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, id := range ids {
		group.Go(func() error {
			charges, complete, err := c.charges(ctx, id, p)
			mu.Lock()
			defer mu.Unlock()
			for _, ch := range charges {
				people.add(ch.actor.ID, ch.actor.Name, ch.spend)
				channels.add(ch.actor.Place.Channel, ch.actor.Place.Name, ch.spend)
				agents.add(ch.agent, "", ch.spend)
				total.add("", "", ch.spend)
			}
			u.Conversations++
			if !complete {
				u.Unreadable = append(u.Unreadable, string(id))
			}
			p.Progress(u.Conversations, len(ids))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	u.People, u.Channels, u.Agents, u.Total = people.rows(), channels.rows(), agents.rows(), total[""]
	slices.Sort(u.Unreadable)
	return u, nil
}

// activeSince also lists every conversation that is at work, since a long turn does not count as activity until it ends.
func (c *Client) activeSince(ctx context.Context, since time.Time) (ids []conversation.ID, partial bool, err error) {
	for _, q := range []state.Search{
		{Since: max(conversation.At(since), 0), Limit: maxListed},
		{Activities: []status.Activity{status.Preparing, status.Streaming, status.Waiting, status.Blocked}, Limit: maxListed},
	} {
		rows, err := c.store.Recent(ctx, q)
		if err != nil {
			return nil, false, err
		}
		for _, row := range rows {
			ids = append(ids, row.ID)
		}
		partial = partial || len(rows) == maxListed
	}
	slices.Sort(ids)
	return slices.Compact(ids), partial, nil
}

// charges counts a sub-agent's calls in its own conversation, where they have the requester's name too.
func (c *Client) charges(ctx context.Context, id conversation.ID, p Period) (charges []charge, complete bool, err error) {
	records, err := c.store.Log(ctx, id, 0)
	if err != nil {
		return nil, false, err
	}
	complete = true
	replay := &state.Replay{Blobs: c.store, OnDamage: func(error) { complete = false }}
	replay.OnEvent = func(s *conversation.State, e *conversation.Entry, ev conversation.Event) {
		ch, turn := charge{agent: s.Agent}, 0
		switch ev := ev.(type) {
		case *conversation.ModelEnded:
			ch.spend, turn = ev.Spend, ev.Turn
		case *transcript.Compacted:
			ch.spend, turn = ev.Spend, ev.Turn
		case *conversation.ModelFailed:
			ch.spend, turn = ev.Spend, ev.Turn
		case *conversation.StepCut:
			ch.spend, turn = ev.Spend, ev.Turn
		case *conversation.TurnEnded:
			ch.spend, turn = ev.Spend, ev.Turn
		case *intake.Delayed:
			ch.spend, ch.actor = ev.Spend, awaitingTriage(s)
		case *intake.Triaged:
			if i := slices.IndexFunc(s.Inbox, func(p *intake.Item) bool { return p.ID == ev.Mail && p.Reading != nil }); i >= 0 {
				ch.spend, ch.actor = ev.Spend, s.Inbox[i].Reading.Actor
			}
		}
		if t := s.Turn(turn); t != nil {
			ch.actor = t.Actor
		}
		if ch.spend != (conversation.Spend{}) && p.has(e.At) {
			charges = append(charges, ch)
		}
	}
	err = replay.Run(ctx, records)
	return charges, complete, err
}

// awaitingTriage returns the sender of the oldest message that triage has yet to judge.
func awaitingTriage(s *conversation.State) conversation.Actor {
	for _, p := range s.Inbox {
		if p.Reading != nil && p.Triage == nil {
			return p.Reading.Actor
		}
	}
	return conversation.Actor{}
}

type table map[string]Used

func (t table) add(id, name string, s conversation.Spend) {
	row := t[id]
	t[id] = Used{ID: id, Name: cmp.Or(name, row.Name), Calls: row.Calls + 1, Cost: row.Cost.plus(cost(s))}
}

func (t table) rows() []Used {
	rows := slices.AppendSeq([]Used{}, maps.Values(t))
	slices.SortFunc(rows, func(a, b Used) int {
		return cmp.Or(
			cmp.Compare(b.Cost.Dollars, a.Cost.Dollars),
			cmp.Compare(b.Cost.InputTokens, a.Cost.InputTokens),
			cmp.Compare(a.ID, b.ID),
		)
	})
	return rows
}
