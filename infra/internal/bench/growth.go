package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	// The long thread is measured in stretches of turns, and judged in parts of several stretches.
	stretchTurns = 100
	partTurns    = 1000
	threadTurns  = 3000
	// earlyTurns is the start of the thread, with which the whole is compared.
	earlyTurns = 300
	// linearSlack is how far the bytes for each turn may rise. A checkpoint is large, so they cannot be level.
	linearSlack = 1.2
	// mostCheckpoints is the limit for any one stretch. It catches an early storm, even one that then eases.
	mostCheckpoints = 5
)

// stretch is what stretchTurns turns in a row wrote.
type stretch struct{ bytes, checkpoints int }

// growth follows one thread of short turns, with the default window, so that its state grows large.
func (b bench) growth(ctx context.Context) (rows []row) {
	b.with(ctx, setup{metered: true}, func(r *rig) {
		var thread string
		stretches := make([]stretch, threadTurns/stretchTurns)
		for n := range threadTurns {
			t := r.ask(thread, question)
			thread = t.thread
			stretches[n/stretchTurns].add(t.requests)
			r.prune(thread)
		}
		require(sum(stretches).checkpoints > 0, "the meter saw no checkpoint")
		require(r.model.summaries.Load() == 0, "the thread was compacted, so its state did not keep growing")
		rows = []row{bytesRow(stretches), checkpointsRow(stretches)}
	})
	return rows
}

func (s *stretch) add(requests []request) {
	for _, r := range requests {
		s.bytes += r.bytesWritten
		if r.checkpoint {
			s.checkpoints++
		}
	}
}

func sum(stretches []stretch) (all stretch) {
	for _, s := range stretches {
		all.bytes += s.bytes
		all.checkpoints += s.checkpoints
	}
	return all
}

func bytesRow(stretches []stretch) row {
	const limit = linearSlack * threadTurns / earlyTurns
	early := sum(stretches[:earlyTurns/stretchTurns]).bytes
	all := sum(stretches).bytes
	times := float64(all) / float64(early)
	return row{
		fmt.Sprintf("Bytes written by %s turns in one thread, against the first %d", commas(threadTurns), earlyTurns),
		fmt.Sprintf("linear: %g times", limit),
		fmt.Sprintf("%s KB against %s KB: %.1f times", commas(all/1000), commas(early/1000), times),
		times <= limit,
	}
}

// checkpointsRow compares whole parts, since most stretches of an old thread have no checkpoint and a few have one.
func checkpointsRow(stretches []stretch) row {
	var figures []string
	var counts []int
	for part := range slices.Chunk(stretches, partTurns/stretchTurns) {
		var each []string
		for _, s := range part {
			each = append(each, commas(s.checkpoints))
		}
		count := sum(part).checkpoints
		counts = append(counts, count)
		figures = append(figures, fmt.Sprintf("%s (%s)", strings.Join(each, " "), commas(count)))
	}
	storm := slices.ContainsFunc(stretches, func(s stretch) bool { return s.checkpoints > mostCheckpoints })
	return row{
		fmt.Sprintf("Checkpoints in each %d of those turns (and in each %s)", stretchTurns, commas(partTurns)),
		fmt.Sprintf("at most %d in %d; rarer by the %s", mostCheckpoints, stretchTurns, commas(partTurns)),
		strings.Join(figures, "; "),
		falling(counts) && !storm,
	}
}

// falling reports whether the counts never rise, and end lower than they began.
func falling(counts []int) bool {
	for i := 1; i < len(counts); i++ {
		if counts[i] > counts[i-1] {
			return false
		}
	}
	return counts[len(counts)-1] < counts[0]
}
