package main

import (
	"context"
	"fmt"
)

// growth follows one thread of short turns, with the default window, so that its state grows large.
func (b bench) growth(ctx context.Context) (rows []row) {
	const few, many = 300, 3000
	b.with(ctx, setup{metered: true}, func(r *rig) {
		var thread string
		// Both hold the sum after each number of turns.
		written, checkpoints := make([]int, many+1), make([]int, many+1)
		newest := 0
		for n := 1; n <= many; n++ {
			t := r.ask(thread, question)
			thread = t.thread
			written[n], checkpoints[n] = written[n-1]+total(t.requests).bytesWritten, checkpoints[n-1]
			if at := int(r.head(thread).number("checkpoint")); at != newest {
				newest = at
				checkpoints[n]++
			}
			r.prune(thread)
		}
		times := float64(written[many]) / float64(written[few])
		first, second, third := checkpoints[1000], checkpoints[2000]-checkpoints[1000], checkpoints[3000]-checkpoints[2000]
		rows = []row{{
			"Bytes written by 3,000 turns in one thread, against 300", "linear",
			fmt.Sprintf("%s KB against %s KB: %.1f times", commas(written[many]/1000), commas(written[few]/1000), times),
			times <= 1.2*many/few,
		}, {
			"Checkpoints in each 1,000 of those turns", "they get rarer",
			fmt.Sprintf("%d, %d, %d", first, second, third), second < first && third <= second,
		}}
	})
	return rows
}
