package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/baton-agent/baton/infra/internal/lambda"
	"github.com/baton-agent/baton/infra/internal/stack"
)

const (
	// aimInterval is short, because ingress is busy for only a few milliseconds at a time.
	aimInterval = 500 * time.Microsecond
	aimLimit    = time.Minute
)

// signals counts what was sent to busy processes.
type signals struct{ workerKills, ingressKills, freezes int }

func (s signals) kills() int { return s.workerKills + s.ingressKills }

// saboteur signals the stack's own processes, while they are busy.
type saboteur struct {
	stack   *stack.Stack
	watch   *watch
	journal *log.Logger
	lease   time.Duration
	thawing sync.WaitGroup

	mu    sync.Mutex
	count signals
	// down holds the frozen and the killed, which are listed as busy until they are reaped.
	down []*os.Process
}

func (a *saboteur) sent() signals {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.count
}

// run sends the kills, on average one each gap, and a freeze after every fifth. It returns once nothing is frozen.
func (a *saboteur) run(ctx context.Context, kills int, gap time.Duration) error {
	defer a.thawing.Wait()
	for i := range kills {
		pause(ctx, upTo(2*gap))
		var err error
		if i%5 == 4 {
			_, err = a.hit(ctx, a.stack.Ingress, syscall.SIGKILL, &a.count.ingressKills)
		} else {
			_, err = a.hit(ctx, a.stack.Worker, syscall.SIGKILL, &a.count.workerKills)
		}
		if err == nil && i%5 == 2 {
			err = a.freeze(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// freeze stops a worker for up to two leases, so that some wake up as the holder, and some after being replaced.
func (a *saboteur) freeze(ctx context.Context) error {
	process, err := a.hit(ctx, a.stack.Worker, syscall.SIGSTOP, &a.count.freezes)
	if err != nil {
		return err
	}
	a.thawing.Go(func() {
		pause(ctx, upTo(2*a.lease))
		a.watch.thawed(process.Pid)
		a.journal.Print("signal ", process.Pid, " ", syscall.SIGCONT, ": ", process.Signal(syscall.SIGCONT))
		a.mu.Lock()
		defer a.mu.Unlock()
		a.down = slices.DeleteFunc(a.down, func(p *os.Process) bool { return p == process })
	})
	return nil
}

// hit waits until one of a function's processes is busy, and signals it.
func (a *saboteur) hit(ctx context.Context, f *lambda.Function, signal syscall.Signal, counter *int) (*os.Process, error) {
	ctx, cancel := context.WithTimeout(ctx, aimLimit)
	defer cancel()
	for pause(ctx, aimInterval) {
		if process := a.try(f, signal, counter); process != nil {
			return process, nil
		}
	}
	return nil, fmt.Errorf("found no busy process to signal: %w", ctx.Err())
}

func (a *saboteur) try(f *lambda.Function, signal syscall.Signal, counter *int) *os.Process {
	a.mu.Lock()
	defer a.mu.Unlock()
	busy := slices.DeleteFunc(f.Busy(), func(p *os.Process) bool { return slices.Contains(a.down, p) })
	if len(busy) == 0 {
		return nil
	}
	process := busy[upTo(len(busy))]
	now := time.Now()
	if err := process.Signal(signal); err != nil {
		return nil
	}
	a.watch.hit(process.Pid, now)
	a.journal.Print("signal ", process.Pid, " ", signal)
	a.down = append(a.down, process)
	*counter++
	return process
}
