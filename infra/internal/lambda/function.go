package lambda

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// MaxPayload is Lambda's limit on an event and on a buffered response.
	MaxPayload = 6 << 20
	// startLimit is how long an instance may take to ask for its first event. Lambda allows 10 s, on a core of its own.
	startLimit = 30 * time.Second
	// restartDelay keeps a function that cannot start from spinning.
	restartDelay = time.Second
)

// The ways in which an invocation fails.
var (
	ErrTimeout = errors.New("timed out")
	ErrDied    = errors.New("the process died")
	ErrHandler = errors.New("the handler failed")
)

// Spec describes a function.
type Spec struct {
	// Name becomes AWS_LAMBDA_FUNCTION_NAME.
	Name    string
	Command []string
	// Env is the whole environment, apart from Lambda's own variables.
	Env       []string
	Timeout   time.Duration
	Instances int
	// MemoryMiB, if set, becomes AWS_LAMBDA_FUNCTION_MEMORY_SIZE. Nothing kills an instance that takes more.
	MemoryMiB int
	// Burst is how many more instances may be started, one for each call that finds none free.
	Burst int

	// Output gets each line that an instance prints, and must not keep it.
	Output func(pid int, line []byte)
	// Ended is told why an instance is being replaced, after its last line.
	Ended func(pid int, cause error)
}

// Function is a set of instances, in which one that ends is replaced.
type Function struct {
	spec  Spec
	host  *Host
	calls chan *call
	// starved holds a signal for each call that found no instance free.
	starved chan struct{}

	mu      sync.Mutex
	running map[*call]*os.Process
}

type call struct {
	id       string
	event    []byte
	deadline time.Time
	done     chan result
	// stream, if set, takes a streamed response as it comes.
	stream io.Writer
}

type result struct {
	response []byte
	err      error
}

// Start starts a function's instances, and waits until each has asked for an event. They run until the host closes.
func (h *Host) Start(ctx context.Context, spec Spec) (*Function, error) {
	f := &Function{
		spec: spec, host: h, calls: make(chan *call),
		starved: make(chan struct{}, spec.Burst), running: map[*call]*os.Process{},
	}
	started := make(chan error, spec.Instances)
	// The first starts alone, so that a function that cannot start says so once.
	for _, batch := range []int{1, spec.Instances - 1} {
		for range batch {
			h.supervisors.Go(func() { f.supervise(started) })
		}
		for range batch {
			select {
			case err := <-started:
				if err != nil {
					return nil, fmt.Errorf("%s did not start: %w", spec.Name, err)
				}
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	h.supervisors.Go(f.scale)
	return f, nil
}

func (f *Function) scale() {
	for range f.spec.Burst {
		select {
		case <-f.starved:
			f.host.supervisors.Go(func() { f.supervise(make(chan error, 1)) })
		case <-f.host.ctx.Done():
			return
		}
	}
}

// supervise keeps one instance alive, and reports how the first one started.
func (f *Function) supervise(started chan<- error) {
	ctx := f.host.ctx
	in, err := f.launch()
	started <- err
	if err != nil {
		return
	}
	for {
		if err == nil {
			err = f.serve(in)
		} else {
			pause(ctx, restartDelay)
		}
		if ctx.Err() != nil {
			return
		}
		f.spec.Ended(in.pid, err)
		in, err = f.launch()
	}
}

// serve gives an instance one call after another. It returns once the process is gone, and says why.
func (f *Function) serve(in *instance) error {
	defer in.stop()
	for {
		select {
		case <-in.exited:
			return in.death()
		case c := <-f.calls:
			f.track(c, in.process)
			outcome, fatal := in.invoke(c, f.spec.Timeout)
			f.untrack(c)
			c.done <- outcome
			if fatal {
				return outcome.err
			}
		}
	}
}

func (f *Function) track(c *call, process *os.Process) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running[c] = process
}

func (f *Function) untrack(c *call) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.running, c)
}

// Invoke waits for a free instance, and returns its response. As on Lambda, a caller that leaves stops nothing.
func (f *Function) Invoke(ctx context.Context, event []byte) ([]byte, error) {
	return f.invoke(ctx, event, nil)
}

// assign gives a call to an instance, and asks for one more instance if none is free.
func (f *Function) assign(ctx context.Context, c *call) error {
	select {
	case f.calls <- c:
		return nil
	default:
	}
	select {
	case f.starved <- struct{}{}:
	default:
	}
	select {
	case f.calls <- c:
		return nil
	case <-f.host.ctx.Done():
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *Function) invoke(ctx context.Context, event []byte, stream io.Writer) ([]byte, error) {
	c := &call{id: rand.Text(), event: event, done: make(chan result, 1), stream: stream}
	if err := f.assign(ctx, c); err != nil {
		return nil, err
	}
	select {
	case outcome := <-c.done:
		if outcome.err != nil && f.host.ctx.Err() != nil {
			return nil, ErrClosed
		}
		return outcome.response, outcome.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Busy lists the processes that are working on an event.
func (f *Function) Busy() []*os.Process {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.running))
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
