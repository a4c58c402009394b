package world

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/env"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/secrets"
)

// Function is one of the template's functions.
type Function string

// The functions. Operator stands for the baton command.
const (
	Ingress   Function = "ingress"
	Worker    Function = "worker"
	Heartbeat Function = "heartbeat"
	Operator  Function = "operator"
)

// Process is an instance of a function. It serves one invocation after another, until it is killed.
type Process struct {
	Function Function
	Name     string

	world    *World
	config   *config.Config
	platform *env.Platform
	handler  any
	life     context.Context
	kill     context.CancelFunc

	mu      sync.Mutex
	ids     int
	resumes time.Time
}

// Config returns the config that the process started with.
func (p *Process) Config() *config.Config { return p.config }

// Kill ends the process. Its goroutines wind down, but nothing that they do gets out.
func (p *Process) Kill() { p.kill() }

// Dead reports whether the process was killed.
func (p *Process) Dead() bool { return p.life.Err() != nil }

// Stall holds all the process's calls, and their answers, for d.
func (p *Process) Stall(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(d); until.After(p.resumes) {
		p.resumes = until
	}
}

// thaw waits out a stall, and reports whether the process is still alive. lag keeps the calls that were held apart.
func (p *Process) thaw(lag time.Duration) bool {
	for {
		p.mu.Lock()
		wait := time.Until(p.resumes)
		p.mu.Unlock()
		if wait <= 0 || !Sleep(p.life, wait+lag) {
			return !p.Dead()
		}
	}
}

func (p *Process) newID() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ids++
	return fmt.Sprintf("%s-%09d", p.Name, p.ids)
}

// Write takes the process's logs and metrics.
func (p *Process) Write(line []byte) (int, error) {
	if !p.Dead() {
		p.world.output.add(line)
	}
	return len(line), nil
}

// standInAWS lets a worker call a Bedrock that a test serves among its hosts.
var standInAWS = aws.Config{
	Region: "us-east-1", BaseEndpoint: new("http://aws.test"),
	Credentials: credentials.NewStaticCredentialsProvider("local", "local", ""),
}

// Platform returns a new process's platform, for code that is not one of the functions.
func (w *World) Platform() *env.Platform { return w.start(Operator).platform }

// start returns an idle instance of a function, or else a new one.
func (w *World) start(f Function) *Process {
	w.mu.Lock()
	defer w.mu.Unlock()
	for idle := w.idle[f]; len(idle) > 0; idle = w.idle[f] {
		p := idle[len(idle)-1]
		w.idle[f] = idle[:len(idle)-1]
		if !p.Dead() {
			return p
		}
	}
	p := &Process{Function: f, Name: fmt.Sprintf("%s%d", f, len(w.all)+1), world: w, config: w.opts.Config}
	p.life, p.kill = context.WithCancel(w.life)
	w.all = append(w.all, p)

	var skew time.Duration
	if w.opts.Skew != nil {
		skew = w.opts.Skew(p)
	}
	vault := secrets.New(func(_ context.Context, name string) (string, error) { return w.getenv(name), nil })
	p.platform = &env.Platform{
		Store: store{p, w.Store}, Queue: queue{p}, Secrets: vault, Log: slog.New(slog.DiscardHandler),
		Now: func() time.Time { return time.Now().Add(skew) }, NewID: p.newID, Getenv: w.getenv,
		HTTP: &http.Client{Transport: network{p}}, AWS: standInAWS,
		Config: func() (*config.Config, error) { return p.config, nil },
	}
	if !w.opts.Quiet {
		p.platform.Log, p.platform.Metrics = env.NewLog(p, vault), metrics.New(p, "test")
	}
	if w.opts.Wrap != nil {
		p.platform.Store = w.opts.Wrap(p.platform.Store)
	}
	return p
}

// invoke runs one invocation as Lambda does, and reports whether the process lived to answer.
func invoke[H any](w *World, f Function, timeout time.Duration, boot func(*Process) (H, error), run func(context.Context, H)) bool {
	p := w.start(f)
	h, booted := p.handler.(H)
	if !booted {
		var err error
		if h, err = boot(p); err != nil {
			w.t.Errorf("%s cannot start: %v", f, err)
			return false
		}
		p.handler = h
	}
	ctx, cancel := context.WithTimeout(p.life, timeout)
	defer cancel()
	defer time.AfterFunc(timeout, p.kill).Stop()
	defer func() {
		if value := recover(); value != nil {
			w.t.Errorf("%s panicked: %v\n%s", p.Name, value, debug.Stack())
			p.Kill()
		}
	}()
	run(ctx, h)
	if !p.thaw(0) {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.config == w.opts.Config {
		w.idle[f] = append(w.idle[f], p)
	}
	return true
}
