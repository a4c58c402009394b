package main

import (
	"context"
	"fmt"
	"time"
)

const (
	// smallWindow is full, and compacted, after some tens of turns.
	smallWindow = 8000
	// bytesPerID is the most that a remembered mail id may add to a turn's reading. It takes 26 in a checkpoint.
	bytesPerID = 40
)

// age compares turns from b.old on with turns from b.young on. It takes b.span turns of each, since a turn's cost
// rises and falls between compactions and between checkpoints.
func (b bench) age(ctx context.Context) (rows []row) {
	b.with(ctx, setup{window: smallWindow}, func(r *rig) {
		text := question + " " + prose(b.messageBytes)
		grow := func(turns int) (thread string) {
			summaries := r.model.summaries.Load()
			for range turns - 1 {
				thread = r.ask(thread, text).thread
				r.prune(thread)
			}
			require(r.model.summaries.Load() > summaries, "a conversation of %d turns was never compacted", turns)
			return thread
		}
		// The two take turns, so that both meet the same machine and the same table.
		compare := func(youngThread, oldThread string) (young, old []turn) {
			for range b.span {
				young = append(young, r.ask(youngThread, text))
				old = append(old, r.ask(oldThread, text))
				r.prune(youngThread)
				r.prune(oldThread)
			}
			return young, old
		}
		oldThread := grow(b.old)
		var clocked []row
		if b.clocked {
			young, old := compare(grow(b.young), oldThread)
			clocked = []row{ratio(b.ages("time, p50"), timesOf(old), timesOf(young), 1.2, "")}
			b.old += b.span
		}
		youngThread := grow(b.young)
		r.launch(setup{metered: true})
		rows = append(b.ageCounts(compare(youngThread, oldThread)), clocked...)
	})
	return rows
}

// prune deletes the entries before a conversation's checkpoint, which no worker reads. The emulator goes through a
// whole table for each query, so with them it would take far longer than DynamoDB, and hide our share of the time.
func (r *rig) prune(thread string) {
	head := r.head(thread)
	for checkpoint := head.number("checkpoint"); r.pruned[thread]+1 < checkpoint; {
		r.pruned[thread]++
		key := item{"pk": head["pk"], "sk": {S: new(fmt.Sprintf("log#%012d", r.pruned[thread]))}}
		check(r.meter.call(r.ctx, "DeleteItem", map[string]any{"TableName": r.resources.Table, "Key": key}, new(any)))
	}
}

func timesOf(turns []turn) (times []time.Duration) {
	for _, t := range turns {
		times = append(times, t.toRelease)
	}
	return times
}

func (b bench) ageCounts(young, old []turn) []row {
	mean := func(turns []turn) (requests, bytesRead float64) {
		for _, t := range turns {
			u := total(t.requests)
			requests += float64(u.requests)
			bytesRead += float64(u.bytesRead)
		}
		return requests / float64(len(turns)), bytesRead / float64(len(turns))
	}
	youngRequests, youngBytes := mean(young)
	oldRequests, oldBytes := mean(old)
	ids := float64(b.old - b.young)
	return []row{{
		b.ages("requests"), "1.2 times",
		fmt.Sprintf("%.1f against %.1f: %.2f times", oldRequests, youngRequests, oldRequests/youngRequests),
		oldRequests <= 1.2*youngRequests,
	}, {
		b.ages("bytes read"), "more only by the remembered mail ids",
		fmt.Sprintf("%.0f KB against %.0f KB: %.0f bytes an id",
			oldBytes/1000, youngBytes/1000, (oldBytes-youngBytes)/ids),
		oldBytes <= (1+b.swing)*youngBytes+bytesPerID*ids,
	}}
}

func (b bench) ages(what string) string {
	return fmt.Sprintf("Turn %s against turn %s: %s", commas(b.old), commas(b.young), what)
}
