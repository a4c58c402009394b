// Package world runs a whole deployment inside one test: the real handlers, with Lambda, the store, the queue and
// Slack stood in for. Every call that a function makes passes a gate, where a test can fail it, or kill or stall the
// process. Inside testing/synctest, the same hooks give the same run.
package world

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/testing/memstore"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// WakeKey signs the world's wakes.
const WakeKey = "the-wake-key"

// Options describes a deployment. The zero value has the default config and the demo model.
type Options struct {
	Config *config.Config
	Tools  []tool.Tool
	// Model returns the model with a name. If it is nil, the config's providers are used, through Hosts.
	Model func(name string) model.Model
	// Surfaces returns those that a worker serves besides Slack.
	Surfaces func(p *Process) []surface.Surface
	// Hosts are the servers that the functions can reach, besides Slack.
	Hosts map[string]http.Handler
	// Env holds settings and secrets.
	Env   map[string]string
	Slack batontest.SlackOptions
	// Store defaults to one in memory.
	Store state.Store
	// Timeout is the worker's, by default five minutes. Workers is how many may run at once, by default 50.
	Timeout time.Duration
	Workers int
	// Skew gives a process's clock error.
	Skew func(p *Process) time.Duration
	// Wrap changes what a process takes for the store.
	Wrap func(s state.Store) state.Store
	// NoHeartbeat leaves the heartbeat to [World.Beat].
	NoHeartbeat bool
	// Quiet discards logs.
	Quiet bool
	// Patience is how long a wait may last, by default three days.
	Patience time.Duration
}

// World is a running deployment. Its own fields reach the services directly, past the gates.
type World struct {
	Store state.Store
	Queue *memstore.Queue
	Slack *batontest.Slack

	t     testing.TB
	opts  Options
	tools []tool.Definition
	life  context.Context
	tasks sync.WaitGroup

	mu         sync.Mutex
	deployedAt time.Time
	hook       func(*Call) Fault
	observer   func(*Call)
	all        []*Process
	idle       map[Function][]*Process
	// booked holds the instants at which the calls on their way arrive.
	booked []booking
	// busy counts invocations, deliveries and writes that are on their way.
	busy    int
	changed chan struct{}
	// eager is set if a waiter wants to hear of every change.
	eager  bool
	output output
}

// New starts a deployment, which ends with the test.
func New(t testing.TB, opts Options) *World {
	t.Helper()
	opts.Config = cmp.Or(opts.Config, config.Default())
	opts.Timeout, opts.Workers = cmp.Or(opts.Timeout, 5*time.Minute), cmp.Or(opts.Workers, 50)
	opts.Patience = cmp.Or(opts.Patience, 72*time.Hour)
	life, end := context.WithCancel(context.Background())
	w := &World{
		Store: opts.Store, Queue: memstore.NewQueue(), t: t, opts: opts, life: life,
		deployedAt: time.Now(), idle: map[Function][]*Process{},
	}
	if w.Store == nil {
		w.Store = memstore.NewStore()
	}
	opts.Slack.OnEvent = func(e batontest.SlackEvent) { w.Deliver(e) } // Slack sends the bot its own posts.
	w.Slack = batontest.NewSlack(opts.Slack)
	for _, t := range opts.Tools {
		def, err := t.Define()
		if err != nil {
			w.t.Fatal(err)
		}
		w.tools = append(w.tools, def)
	}
	w.tasks.Go(w.poll)
	if !opts.NoHeartbeat {
		w.tasks.Go(w.schedule)
	}
	t.Cleanup(func() {
		w.mu.Lock()
		end()
		w.mu.Unlock()
		w.tasks.Wait()
		if t.Failed() && !opts.Quiet {
			t.Log(w.output.tail())
		}
	})
	return w
}

func (w *World) getenv(name string) string {
	if value, ok := w.opts.Env[name]; ok {
		return value
	}
	switch name {
	case secrets.SlackBotToken:
		return batontest.SlackToken
	case secrets.SlackSigningSecret:
		return batontest.SlackSigningSecret
	case secrets.WakeKey:
		return WakeKey
	case secrets.TokenKey:
		return "the-key-that-seals-everyone's-tokens"
	case "BATON_PUBLIC_URL":
		return Origin
	case "SLACK_API_URL":
		return w.Slack.APIURL()
	}
	return ""
}

// Deploy replaces the config. Running invocations finish with the old one.
func (w *World) Deploy(c *config.Config) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opts.Config, w.deployedAt = c, time.Now()
	clear(w.idle)
}

// Go runs f in the background. The world is not at rest until it returns.
func (w *World) Go(f func(ctx context.Context)) {
	task := func() {
		defer w.add(-1)
		f(w.life)
	}
	w.add(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.life.Err() != nil { // A call that was on its way can get here after the test has begun to wait for its tasks.
		go task()
		return
	}
	w.tasks.Go(task)
}

func (w *World) add(busy int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.busy += busy
	if w.changed != nil && (w.busy == 0 || w.eager) {
		close(w.changed)
		w.changed, w.eager = nil, false
	}
}

// Until waits for done to report true, and asks again after every call and invocation. It gives up after Patience.
func (w *World) Until(done func() bool) bool { return w.until(true, done) }

// UntilIdle is [World.Until], but asks again only when the world is idle, which is cheaper.
func (w *World) UntilIdle(done func() bool) bool { return w.until(false, done) }

func (w *World) until(eager bool, done func() bool) bool {
	patience := time.NewTimer(w.opts.Patience)
	defer patience.Stop()
	for {
		w.mu.Lock()
		w.eager = w.eager || eager
		if w.changed == nil {
			w.changed = make(chan struct{})
		}
		changed := w.changed
		w.mu.Unlock()
		if done() {
			return true
		}
		select {
		case <-changed:
		case <-patience.C:
			return false
		}
	}
}

// Await is [World.Until], and fails the test if it gives up.
func (w *World) Await(what string, done func() bool) {
	w.t.Helper()
	if !w.Until(done) {
		w.t.Fatalf("waited %s in vain for %s", w.opts.Patience, what)
	}
}

// Idle reports whether nothing is running or on its way.
func (w *World) Idle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.busy == 0
}

// AtRest reports whether the world is idle, the queue is empty, and nothing is due within horizon.
func (w *World) AtRest(horizon time.Duration) bool {
	return w.Idle() && w.Queue.Len() == 0 && !w.due(horizon)
}

func (w *World) due(within time.Duration) bool {
	rows, err := w.Store.Due(w.life, conversation.At(time.Now().Add(within)), 1)
	return err == nil && len(rows) > 0
}

// Settle waits until nothing more will happen within 20 minutes, which covers the last look for a duplicate post.
func (w *World) Settle() {
	w.t.Helper()
	w.Await("the world to come to rest", func() bool { return w.AtRest(20 * time.Minute) })
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
