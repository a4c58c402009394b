// Chaos kills and freezes real function processes on the local stack while conversations run, and then counts the
// damage. `make chaos` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// options says how large a run is.
type options struct {
	functions string
	// conversations and kills are least numbers: conversations keep coming until both are reached.
	conversations, kills int
	rate                 float64
	lease                time.Duration
	log                  string
}

func main() {
	var p options
	flag.StringVar(&p.functions, "functions", "", "the `folder` with the binaries built from functions/")
	flag.IntVar(&p.conversations, "conversations", 500, "the least `number` of conversations")
	flag.IntVar(&p.kills, "kills", 250, "the `number` of SIGKILLs, of which one in five is for ingress")
	flag.Float64Var(&p.rate, "rate", 4, "new conversations a second")
	flag.DurationVar(&p.lease, "lease", 10*time.Second, "the workers' lease")
	flag.StringVar(&p.log, "log", "", "a `file` for the functions' output and the signals")
	flag.Parse()
	if err := p.execute(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func (p options) execute() error {
	validRate := p.rate >= 0.1 && p.rate <= 1000
	if p.functions == "" || p.conversations < 1 || p.kills < 1 || !validRate || flag.NArg() > 0 {
		return errors.New("give -functions, at least one conversation and one kill, and a rate from 0.1 to 1000; see -help")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	t, err := run(ctx, p)
	if err != nil {
		return err
	}
	fmt.Print("\n", t.report(p.lease))
	return t.verdict()
}
