package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/baton-agent/baton/infra/internal/emulator"
	"github.com/baton-agent/baton/infra/internal/lambda"
	"github.com/baton-agent/baton/infra/internal/loopback"
	"github.com/baton-agent/baton/infra/internal/stack"
	"github.com/baton-agent/baton/pkg/batontest"
)

const (
	person  = "U1"
	dm      = "D1"
	channel = "C1"
)

const config = `
models:
  anthropic/claude-sonnet-5-5: {context_window: %d}
agents:
  default:
    models: [anthropic/claude-sonnet-5-5]
    limits: {tokens: 50_000_000}
`

const tools = `    mcp:
      desk:
        url: %s/desk
        tools:
          search: {approval: never}
`

// setup describes a deployment.
type setup struct {
	// metered puts the meter before the emulator. Nothing that is timed goes through it.
	metered bool
	// lease defaults to one so long that no renewal is counted.
	lease time.Duration
	// instances is how many of ingress and of the worker there are, by default one each.
	instances int
	window    int
	tools     bool
	// config, if set, gives the text of the config in place of the usual one.
	config func(*rig) string
}

// rig is a deployment: the functions as processes, on an emulator, with stand-ins that answer at once.
type rig struct {
	bench
	ctx       context.Context
	resources batontest.Resources
	meter     *meter
	slack     *batontest.Slack
	model     standInModel
	// pruned is the last entry that was deleted, by thread.
	pruned map[string]int
	// env is the settings and the way to the emulator.
	settings, env []string

	ingress, heartbeat *lambda.Function
	queue              lambda.EventSource
	workerPID          atomic.Int64
	// posted is when the latest reply reached Slack, and postedAfter how many requests the meter held then.
	posted      atomic.Pointer[time.Time]
	postedAfter atomic.Int64
	answered    atomic.Int64

	mu sync.Mutex
	// echoes are the events that Slack sends about the bot's own posts.
	echoes  []batontest.SlackEvent
	closers []func()
	// logged is the size of the functions' logs, and complaint the first warning or error in them.
	logged    int
	complaint string
}

// failure carries an error out of a measurement, to [bench.run].
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func require(ok bool, format string, args ...any) {
	if !ok {
		check(fmt.Errorf(format, args...))
	}
}

// with gives f a deployment of its own. A function's warning spoils the measurement, as it means a retry or worse.
func (b bench) with(ctx context.Context, s setup, f func(*rig)) {
	r := &rig{bench: b, ctx: ctx, pruned: map[string]int{}}
	defer func() {
		r.mu.Lock()
		complaint := r.complaint
		r.mu.Unlock()
		for _, closer := range slices.Backward(r.closers) {
			closer()
		}
		require(complaint == "", "a function complained: %s", complaint)
	}()
	r.prepare(s)
	r.launch(s)
	f(r)
}

// launch starts the functions. Called again, it puts new ones in their place, on the same data.
func (r *rig) launch(s setup) {
	endpoint := r.emulator
	if s.metered {
		endpoint = r.serve(r.meter)
	}
	r.env = slices.Concat(r.settings, emulator.Env(endpoint))
	host := r.host()
	r.ingress = r.start(host, stack.Ingress, max(s.instances, 1))
	r.heartbeat = r.start(host, stack.Heartbeat, 1)
	r.queue = lambda.EventSource{
		Client: sqs.NewFromConfig(emulator.Config(r.emulator)), QueueURL: r.resources.QueueURL,
		Function: r.start(host, stack.Worker, max(s.instances, 1)), Failed: func(err error) { r.complain(err.Error()) },
	}
}

func (r *rig) serve(h http.Handler) string {
	listener := must(loopback.Listen(r.ctx, loopback.AnyPort))
	server := loopback.Serve(listener, h)
	r.closers = append(r.closers, func() { _ = server.Close() })
	return "http://" + listener.Addr().String()
}

func (r *rig) prepare(s setup) {
	r.resources = must(batontest.Provision(r.ctx, emulator.Config(r.emulator), "b"+strings.ToLower(rand.Text())))
	r.meter = must(newMeter(r.ctx, r.emulator, r.resources.Table))
	r.closers = append(r.closers, func() { // The emulator keeps everything in memory, whose size slows what follows.
		_ = r.meter.call(r.ctx, "DeleteTable", map[string]any{"TableName": r.resources.Table}, new(any))
	})
	r.model.follow(script{})
	r.slack = batontest.NewSlack(batontest.SlackOptions{OnEvent: r.echo, Fault: r.sawSlackCall})
	mux := http.NewServeMux()
	mux.Handle("/slack/", r.slack)
	mux.Handle("/desk", desk())
	mux.HandleFunc("/model/", func(w http.ResponseWriter, req *http.Request) {
		batontest.NewModelAPI(&r.model).ServeHTTP(w, req) // A new one each time, since it keeps its requests.
	})
	outside := r.serve(mux)
	r.slack.SetAPIURL(outside + "/slack/")

	dir := must(os.MkdirTemp("", "baton-bench"))
	r.closers = append(r.closers, func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "agent.yaml")
	text := fmt.Sprintf(config, cmp.Or(s.window, 200_000))
	if s.tools {
		text += fmt.Sprintf(tools, outside)
	}
	if s.config != nil {
		text = s.config(r)
	}
	check(os.WriteFile(path, []byte(text), 0o600))
	r.settings = slices.Concat(r.resources.Env(), []string{
		"BATON_CONFIG=" + path, "BATON_WAKE_KEY=" + rand.Text(),
		"BATON_LEASE=" + cmp.Or(s.lease, 10*time.Minute).String(),
		"SLACK_API_URL=" + outside + "/slack/", "SLACK_BOT_TOKEN=" + batontest.SlackToken,
		"SLACK_SIGNING_SECRET=" + batontest.SlackSigningSecret,
		"ANTHROPIC_BASE_URL=" + outside + "/model", "ANTHROPIC_API_KEY=stand-in",
	})
}

func (r *rig) host() *lambda.Host {
	host := must(lambda.NewHost())
	r.closers = append(r.closers, host.Close)
	return host
}

func (r *rig) start(host *lambda.Host, function string, instances int) *lambda.Function {
	return must(host.Start(r.ctx, lambda.Spec{
		Name: "bench-" + function, Command: []string{r.binary(function)},
		Env: r.env, Timeout: 5 * time.Minute, Instances: instances,
		MemoryMiB: stack.MemoryMiB[function],
		Ended:     func(_ int, cause error) { r.complain(fmt.Sprintf("%s: %v", function, cause)) },
		Output: func(pid int, line []byte) {
			if function == stack.Worker {
				r.workerPID.Store(int64(pid))
			}
			if text := string(line); strings.Contains(text, `"level":"ERROR"`) || strings.Contains(text, `"level":"WARN"`) {
				r.complain(text)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.logged += len(line)
		},
	}))
}

func (r *rig) complain(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.complaint = cmp.Or(r.complaint, text)
}

func (r *rig) echo(e batontest.SlackEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.echoes = append(r.echoes, e)
}

func (r *rig) sawSlackCall(call batontest.SlackCall) batontest.SlackFault {
	if call.Method == "chat.postMessage" && strings.Contains(call.Params.Encode(), url.QueryEscape(answer)) {
		r.answered.Add(1)
		r.posted.Store(new(time.Now()))
		r.postedAfter.Store(int64(r.meter.count()))
	}
	return batontest.SlackFault{}
}

// deliver returns once ingress has acknowledged the event.
func (r *rig) deliver(e batontest.SlackEvent) error {
	req, err := r.slack.Request(r.ctx, "http://ingress.test", e, 0)
	if err != nil {
		return err
	}
	w := httptest.NewRecorder()
	r.ingress.ServeHTTP(w, req)
	if w.Code != http.StatusOK {
		return fmt.Errorf("ingress answered %d: %s", w.Code, w.Body)
	}
	return nil
}

// send delivers events one after another, and then the wakes, whose number it returns.
func (r *rig) send(events ...batontest.SlackEvent) int {
	for _, e := range events {
		check(r.deliver(e))
	}
	return must(r.queue.Drain(r.ctx))
}

// answers returns the bot's answers in a thread, without its cards and its progress line.
func (r *rig) answers(channel, thread string) []batontest.SlackMessage {
	return slices.DeleteFunc(r.slack.BotPosts(channel, thread), func(m batontest.SlackMessage) bool {
		return !strings.HasSuffix(m.Text, answer)
	})
}

// turn is what one direct message led to.
type turn struct {
	thread string
	// requests run from the event to the release, and the first replied of them came before the reply.
	requests []request
	replied  int
	// toReply and toRelease count from the event.
	toReply, toRelease time.Duration
}

// ask runs a turn in a direct message's thread or, given "", in a new one.
func (r *rig) ask(thread, text string) turn {
	ts, events := r.slack.Say(dm, thread, person, text)
	thread = cmp.Or(thread, ts)
	had := r.answered.Load()
	r.meter.take()
	began := time.Now()
	r.send(events...)
	took := time.Since(began)
	require(r.answered.Load() == had+1, "%.40q did not get exactly one answer", text)
	return turn{thread, r.meter.take(), int(r.postedAfter.Load()), r.posted.Load().Sub(began), took}
}

func (r *rig) beat() usage {
	r.meter.take()
	must(r.heartbeat.Invoke(r.ctx, []byte("{}")))
	return total(r.meter.take())
}
