package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/infra/internal/stack"
)

func percentile(times []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)*p+99)/100-1]
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// ratio compares the medians of two sets of times, which were taken in turns so that both met the same load.
func ratio(what string, ours, floor []time.Duration, limit float64, floorName string) row {
	a, b := percentile(ours, 50), percentile(floor, 50)
	times := float64(a) / float64(b)
	target := strings.TrimSpace(fmt.Sprintf("%g times %s", limit, floorName))
	return row{what, target, fmt.Sprintf("%s against %s: %.2f times", ms(a), ms(b), times), times <= limit}
}

func (b bench) reply(ctx context.Context) (rows []row) {
	const warmUp, pairs = 20, 200
	var stop func()
	b.emulator, stop = emulatorApart(ctx)
	defer stop()
	var recorded turn
	b.with(ctx, setup{metered: true}, func(r *rig) {
		r.ask("", question)
		recorded = r.ask("", question)
	})
	b.with(ctx, setup{lease: 10 * time.Second}, func(r *rig) {
		var ours, floor []time.Duration
		bare := newReplayer(r, recorded)
		for n := range warmUp + pairs {
			ours = append(ours, r.ask("", question).toReply)
			floor = append(floor, bare.replay(n))
		}
		rows = []row{
			ratio("Event to reply, warm, p50", ours[warmUp:], floor[warmUp:], 2, "the same AWS calls made bare"),
		}
	})
	return rows
}

func (b bench) startUp(ctx context.Context) (rows []row) {
	const starts, bare = 60, "Bare"
	b.with(ctx, setup{tools: true}, func(r *rig) {
		times := map[string][]time.Duration{}
		for range starts {
			for _, function := range []string{bare, stack.Ingress, stack.Worker} {
				host := r.host()
				time.Sleep(2 * time.Millisecond) // The host's own helper process is starting.
				began := time.Now()
				r.start(host, function, 1)
				times[function] = append(times[function], time.Since(began))
				host.Close()
			}
		}
		rows = []row{
			ratio("Start-up of ingress, to its first poll, p50",
				times[stack.Ingress], times[bare], 1.5, "a bare handler with the same SDKs"),
			ratio("Start-up of the worker, p50", times[stack.Worker], times[bare], 3, "that handler"),
		}
	})
	return rows
}

func (b bench) memory(ctx context.Context) (rows []row) {
	const steps, resultBytes, limit = 200, 8000, 100
	b.with(ctx, setup{tools: true, lease: 10 * time.Second}, func(r *rig) {
		r.steps(steps, resultBytes)
		require(r.model.summaries.Load() > 0, "the context never filled")
		mib := r.workerPeak()
		rows = []row{{
			"The worker's peak memory, in 200 steps that fill the context", fmt.Sprintf("under %d MiB", limit),
			fmt.Sprintf("%d MiB, at %s tokens", mib, commas(int(r.model.widest.Load())/1000*1000)), mib < limit,
		}}
	})
	return rows
}
