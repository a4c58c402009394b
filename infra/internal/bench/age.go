package main

import (
	"context"
	"fmt"
	"time"
)

const (
	// smallWindow is full, and compacted, after some tens of turns.
	smallWindow = 8000
	// bytesPerID is the most that a remembered mail id adds to a turn's reading. It is 45 bytes in a checkpoint, and
	// the log may grow to twice a checkpoint's size before the next.
	bytesPerID = 2 * 45
)

// aged compares turns from b.old on with turns from b.young on. It takes b.span turns of each, since a turn's cost
// rises and falls between compactions and between checkpoints. The two conversations take turns, so that both meet
// the same machine and the same table.
func (b bench) aged(r *rig) (young, old []turn) {
	text := question + " " + prose(b.messageBytes)
	grow := func(turns int) (thread string) {
		summaries := r.mind.summaries.Load()
		for range turns - 1 {
			thread = r.ask(thread, text).thread
		}
		require(r.mind.summaries.Load() > summaries, "a conversation of %d turns was never compacted", turns)
		return thread
	}
	youngThread, oldThread := grow(b.young), grow(b.old)
	for range b.span {
		young, old = append(young, r.ask(youngThread, text)), append(old, r.ask(oldThread, text))
	}
	return young, old
}

func (b bench) ageCounts(ctx context.Context) (rows []row) {
	b.with(ctx, setup{metered: true, window: smallWindow}, func(r *rig) {
		young, old := b.aged(r)
		mean := func(turns []turn) (requests, bytesRead float64) {
			for _, t := range turns {
				u := total(t.requests)
				requests, bytesRead = requests+float64(u.requests), bytesRead+float64(u.bytesRead)
			}
			return requests / float64(len(turns)), bytesRead / float64(len(turns))
		}
		youngRequests, youngBytes := mean(young)
		oldRequests, oldBytes := mean(old)
		perID := (oldBytes - youngBytes) / float64(b.old-b.young)
		rows = []row{{
			b.ages("requests"), "1.2 times",
			fmt.Sprintf("%.1f against %.1f: %.2f times", oldRequests, youngRequests, oldRequests/youngRequests), oldRequests <= 1.2*youngRequests,
		}, {
			b.ages("bytes read"), "more only by the remembered mail ids",
			fmt.Sprintf("%.0f KB against %.0f KB: %.0f bytes an id", oldBytes/1000, youngBytes/1000, perID), perID <= bytesPerID,
		}}
	})
	return rows
}

func (b bench) ageTime(ctx context.Context) (rows []row) {
	b.with(ctx, setup{window: smallWindow}, func(r *rig) {
		young, old := b.aged(r)
		times := func(turns []turn) (all []time.Duration) {
			for _, t := range turns {
				all = append(all, t.toRelease)
			}
			return all
		}
		rows = []row{ratio(b.ages("time, p50"), times(old), times(young), 1.2, "")}
	})
	return rows
}

func (b bench) ages(what string) string {
	return fmt.Sprintf("Turn %s against turn %s: %s", commas(b.old), commas(b.young), what)
}
