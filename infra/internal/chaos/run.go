package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"github.com/baton-agent/baton/infra/internal/stack"
	"github.com/baton-agent/baton/pkg/batontest"
)

// The cap on crashes is raised because it would end an unlucky turn with a failure notice, as it is meant to.
const config = `
agents:
  default:
    models: [demo]
    limits: {crashes: 50}
    mcp:
      bank:
        url: %s
        tools:
          charge: {approval: never, replay: never}
`

const (
	// workers is enough to go on while several are frozen.
	workers = 16
	// sweeps covers a worker's searches for a doubled post, which come 5 s and a minute after a post that was unsure.
	sweeps = 70 * time.Second
	// latency is the most that Slack and the tool take, which gives a signal time to land in the middle of a call.
	latency = 300 * time.Millisecond
)

func run(ctx context.Context, p options) (t tally, err error) {
	file, err := os.Create(cmp.Or(p.log, os.DevNull))
	if err != nil {
		return t, err
	}
	defer file.Close()
	journal := log.New(file, "", log.Lmicroseconds)

	bank, err := openBank(ctx)
	if err != nil {
		return t, err
	}
	defer bank.server.Close()

	watch := newWatch()
	opts := stack.Scratch(fmt.Sprintf(config, bank.url), p.lease)
	opts.Functions = p.functions
	opts.Workers = workers
	opts.Notice = func(text string) { journal.Print(text) }
	opts.Output = func(line stack.Line) {
		journal.Print(line.Function, " ", line.PID, " ", line.Text)
		watch.saw(line.PID, line.Record(), time.Now())
	}
	s, err := stack.Start(ctx, opts)
	if err != nil {
		return t, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	s.Slack.SetFault(func(batontest.SlackCall) batontest.SlackFault {
		time.Sleep(upTo(latency))
		return batontest.SlackFault{}
	})

	people := &crowd{slack: s.Slack, stopped: ctx.Done()}
	saboteur := &saboteur{stack: s, watch: watch, journal: journal, lease: p.lease}
	if err := storm(ctx, p, people, saboteur); err != nil {
		return t, err
	}
	fmt.Printf("Waiting %.0f s, for the workers' sweeps.\n", sweeps.Seconds())
	if !pause(ctx, sweeps) {
		return t, ctx.Err()
	}
	t = count(people.threads(), bank.charges())
	t.signals = saboteur.sent()
	t.recoveries = watch.recoveries()
	t.answers = people.waits
	t.removed = len(s.Slack.Calls("chat.delete"))
	return t, nil
}

// storm starts conversations and sends signals until there have been enough of both, and waits for the answers.
func storm(ctx context.Context, p options, people *crowd, saboteur *saboteur) error {
	gap := time.Duration(float64(time.Second) / p.rate)
	sabotage := make(chan error, 1)
	go func() {
		sabotage <- saboteur.run(ctx, p.kills, gap*time.Duration(p.conversations)/time.Duration(p.kills))
	}()

	started := 0
	for ; started < p.conversations || len(sabotage) == 0; started++ {
		if started%50 == 0 {
			fmt.Printf("%4d conversations started, %4d SIGKILLs sent\n", started, saboteur.sent().kills())
		}
		people.start(ctx, started)
		if !pause(ctx, gap) {
			return ctx.Err()
		}
	}
	fmt.Println("Waiting for the last answers, and for Slack's retries.")
	people.talking.Wait()
	return cmp.Or(ctx.Err(), <-sabotage)
}

// pause reports whether the time passed before the context ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func upTo[N int | time.Duration](limit N) N {
	return rand.N(max(limit, 1)) //nolint:gosec // Chance, not secrecy.
}
