package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

const rigConfig = `
agents: {default: {models: [openai/priced], tools: {guarded: {approval: always}}}}
models: {openai/priced: {price: {input: 1, output: 10}}}
slack: {follow_ups: mention}
`

// rig is a deployment on virtual time, with the demo model, and a client for it.
type rig struct {
	*world.World
	*Client
	t   *testing.T
	ctx context.Context
	// outOfQuota makes the model fail for want of quota. runs counts tool calls, each of which takes two seconds.
	outOfQuota atomic.Bool
	runs       atomic.Int32
	// writesSlowly makes the model take its time over each piece of text.
	writesSlowly atomic.Bool
}

func run(t *testing.T, opts world.Options, test func(r *rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, ctx: t.Context()}
		opts.Config = must(config.Parse("agent.yaml", []byte(rigConfig)))
		opts.Model = func(string) model.Model { return batontest.ModelFunc(r.generate) }
		for _, name := range []string{"pay", "guarded"} {
			opts.Tools = append(opts.Tools, tool.Func[map[string]any]{
				Name: name, Description: name, Approval: tool.ApprovalNever, Schema: []byte(`{"type": "object"}`),
				Run: func(ctx context.Context, _ tool.Call, _ map[string]any) (tool.Result, error) {
					r.runs.Add(1)
					world.Sleep(ctx, 2*time.Second)
					return tool.Text("paid"), ctx.Err()
				},
			})
		}
		r.World = world.New(t, opts)
		r.Client = &Client{store: r.Store, wakes: r.Queue, now: time.Now, emulated: &Emulated{WakeKey: world.WakeKey}}
		test(r)
	})
}

func (r *rig) generate(ctx context.Context, req *model.Request, write func(string)) (*model.Response, error) {
	if r.outOfQuota.Load() {
		return nil, &model.Error{Code: model.QuotaLimited, Err: errors.New("no credit")}
	}
	resp, err := batontest.DemoModel().Generate(ctx, req, func(text string) {
		write(text)
		if r.writesSlowly.Load() {
			world.Sleep(ctx, 200*time.Millisecond)
		}
	})
	if err == nil {
		resp.Usage = model.Usage{Input: 1000, Output: 100} // A fifth of a cent.
	}
	return resp, err
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r *rig) mention(channel, user, text string) (id string) {
	ts, events := r.Slack.Mention(channel, "", user, text)
	r.Deliver(events...)
	return string(conversation.Thread{Channel: channel, TS: ts}.ID())
}

// mentionAndWait starts a thread, and waits until all is done.
func (r *rig) mentionAndWait(text string) (id string) {
	id = r.mention("C1", "U1", text)
	r.Settle()
	return id
}

func (r *rig) timeline(id string) *Timeline { return must(r.Timeline(r.ctx, id)) }

func (r *rig) wantWhy(id, want string) {
	r.t.Helper()
	if why := r.timeline(id).Why; !strings.Contains(why, want) {
		r.t.Errorf("why is %q, want %q", why, want)
	}
}

// wantSpans requires exactly these spans of some kinds, each as its name and outcome.
func (r *rig) wantSpans(id, kinds string, want ...string) {
	r.t.Helper()
	var got []string
	for _, s := range r.timeline(id).Spans {
		if slices.Contains(strings.Fields(kinds), s.Kind) {
			got = append(got, strings.TrimSpace(s.Name+" "+s.Outcome))
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the spans are\n%q, want\n%q", got, want)
	}
}

func (r *rig) wantError(kind error) func(any, error) {
	return func(_ any, err error) {
		r.t.Helper()
		if !errors.Is(err, kind) {
			r.t.Errorf("got %v, want an error that is %q", err, kind)
		}
	}
}

func (r *rig) equal(got any, want string) {
	r.t.Helper()
	if text := fmt.Sprint(got); text != want {
		r.t.Errorf("got %s, want %s", text, want)
	}
}

// killOnce kills the first worker that makes a call which matches, before the call.
func (r *rig) killOnce(match func(*world.Call) bool) {
	var struck atomic.Bool
	r.Intercept(func(c *world.Call) world.Fault {
		return world.Fault{Before: world.Mishap{Kill: match(c) && struck.CompareAndSwap(false, true)}}
	})
}
