package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/tool"
)

// TestKillAtEveryCall kills the worker before and after each call of a turn, one run for each.
func TestKillAtEveryCall(t *testing.T) {
	t.Parallel()
	for _, fault := range []world.Fault{killBefore, killAfter} {
		for n, struck := int32(1), true; struck; n++ {
			pay := newProbe("pay", tool.ReplayNever, 0)
			run(t, setup{Options: withTools(pay), model: using("current_time", "pay")}, func(r *rig) {
				var hit atomic.Value
				match := nth(n, func(c *world.Call) bool { return c.Process.Function == world.Worker })
				r.Intercept(func(c *world.Call) world.Fault {
					if match(c) {
						hit.Store(c.Op)
						return fault
					}
					return world.Fault{}
				})
				th := r.ask("go")
				if struck = hit.Load() != nil; !struck && n < 10 {
					t.Fatalf("the turn has only %d calls", n)
				}
				if strings.Contains(r.lastAsked(), "outcome of this call is unknown") {
					th.wantPosts("`pay` is unknown", "Done")
				} else {
					th.wantPosts("Done")
					equal(t, "runs", pay.runs.Load(), 1)
				}
				if pay.runs.Load() > 1 {
					t.Errorf("killed at call %d, %s: the tool ran twice", n, hit.Load())
				}
			})
		}
	}
}

func TestKilledInsideAnUnsafeTool(t *testing.T) {
	first, pay := newProbe("first", tool.ReplayNever, 0), newProbe("pay", tool.ReplayNever, 0)
	run(t, setup{Options: withTools(first, pay), model: using("first", "pay")}, func(r *rig) {
		r.once(op("tool.pay"), killAfter)
		r.ask("go").wantPosts("The outcome of `pay` is unknown", "Done")
		equal(t, "runs", first.runs.Load()+pay.runs.Load(), 2)
		contains(t, r.lastAsked(), "[result first ran]", "[result The outcome of this call is unknown")
		r.wantMetric(metrics.UnknownOutcomes, 1)
	})
}

func TestKilledInsideASafeTool(t *testing.T) {
	run(t, setup{Options: withTools(newProbe("look", tool.ReplaySafe, 0)), model: using("look")}, func(r *rig) {
		var keys []string
		r.Observe(func(c *world.Call) {
			if c.Op == "tool.look" {
				keys = append(keys, c.Key)
			}
		})
		r.once(op("tool.look"), killAfter)
		r.ask("go").wantPosts("Done")
		if len(keys) != 2 || keys[0] != keys[1] {
			t.Errorf("the runs had the idempotency keys %q", keys)
		}
	})
}

func TestKilledInsideAToolThatCanCheck(t *testing.T) {
	type checked struct {
		fault world.Fault
		runs  int32
		posts []string
	}
	each(t, map[string]checked{
		"done":     {killAfter, 1, []string{"Done"}},
		"not done": {killBefore, 0, []string{"`ship` is unknown", "Done"}},
	}, func(t *testing.T, c checked) {
		ship := newProbe("ship", tool.ReplayNever, 0)
		ship.Check = func(context.Context, tool.Call, map[string]any) (tool.Result, bool, error) {
			return tool.Text("shipped"), ship.started(), nil
		}
		run(t, setup{Options: withTools(ship), model: using("ship")}, func(r *rig) {
			r.once(op("tool.ship"), c.fault)
			r.ask("go").wantPosts(c.posts...)
			equal(t, "runs", ship.runs.Load(), c.runs)
		})
	})
}

func TestStalledWorkerWakesAfterItsSuccessor(t *testing.T) {
	stall := world.Mishap{Stall: 2 * time.Minute}
	type stalled struct {
		at      func(*world.Call) bool
		fault   world.Fault
		removed int
	}
	each(t, map[string]stalled{
		"with a response in hand": {op("model"), world.Fault{After: stall}, 0},
		"about to log a start":    {logs("tool_started"), world.Fault{Before: stall}, 0},
		"having logged a post":    {logs("post_started"), world.Fault{After: stall}, 0},
		"with a post on its way":  {op("slack.chat.postMessage"), world.Fault{Before: stall}, 1},
	}, func(t *testing.T, c stalled) {
		pay := newProbe("pay", tool.ReplayNever, 0)
		run(t, setup{Options: withTools(pay), model: using("pay")}, func(r *rig) {
			r.once(c.at, c.fault)
			th := r.ask("go")
			th.wantPosts("Done")
			equal(t, "runs", pay.runs.Load(), 1)
			equal(t, "posts sent", len(r.Slack.Calls("chat.postMessage")), 1+c.removed)
			r.wantMetric(metrics.DuplicatesRemoved, c.removed)
			var epoch int64
			for _, record := range th.records() {
				if record.Epoch < epoch {
					t.Errorf("entry %d is from the stalled worker", record.Seq)
				}
				epoch = record.Epoch
			}
		})
	})
}

func TestMessageThatCrashesEveryWorker(t *testing.T) {
	run(t, setup{model: saying("Healthy")}, func(r *rig) {
		r.Intercept(func(c *world.Call) world.Fault {
			return world.Fault{After: world.Mishap{Kill: c.Op == "model" && strings.Contains(flat(c.Request), "poison")}}
		})
		th := r.ask("poison")
		th.wantPosts("I crashed 6 times in a row")
		equal(t, "tries", len(r.asked()), 6)
		r.wantMetric(metrics.TurnsAnswered, 0)
		th.say(asker, "and now?")
		r.Settle()
		th.wantPosts("crashed", "Healthy")
		lacks(t, r.lastAsked(), "I crashed")
	})
}

func TestFiveCrashesAreSurvived(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		var calls atomic.Int32
		r.Intercept(func(c *world.Call) world.Fault {
			return world.Fault{Before: world.Mishap{Kill: c.Op == "model" && calls.Add(1) <= 5}}
		})
		th := r.ask("hello")
		th.wantPosts("Answer 1")
		equal(t, "lifecycle", th.turn(1).Lifecycle(), conversation.Lifecycle{Activity: status.Idle, HadAnyOutput: true})
	})
}

func TestStoreOutageInAToolCall(t *testing.T) {
	for _, takes := range []time.Duration{time.Second, 5 * time.Second, 9900 * time.Millisecond, 30 * time.Second} {
		for _, lasts := range []time.Duration{10 * time.Second, 10100 * time.Millisecond, 13 * time.Second} {
			t.Run(fmt.Sprint(takes, lasts), func(t *testing.T) {
				pay := newProbe("pay", tool.ReplayNever, takes)
				run(t, setup{Options: withTools(pay), model: using("pay")}, func(r *rig) {
					var until atomic.Int64
					r.failing(func(c *world.Call) bool {
						if c.Op == "tool.pay" {
							until.Store(time.Now().Add(lasts).UnixNano())
						}
						return op("store.")(c) && time.Now().UnixNano() < until.Load()
					})
					r.ask("go").wantPosts("Done")
					contains(t, r.lastAsked(), "[result pay ran]")
					equal(t, "runs", pay.runs.Load(), 1)
				})
			})
		}
	}
}

func TestPresentPolicyAppliesWhenATurnResumes(t *testing.T) {
	first, pay := newProbe("first", tool.ReplaySafe, 0), newProbe("pay", tool.ReplayNever, 0)
	run(t, setup{Options: withTools(first, pay), model: using("first", "pay")}, func(r *rig) {
		struck := r.once(op("tool.first"), killAfter)
		th := r.mention("go")
		r.Await("the crash", struck.Load)
		r.Deploy(parse(t, "agents: {default: {tools: {first: {replay: never}, pay: {approval: always}}}}"))
		th.awaitPosts(1)
		equal(t, "runs of first", first.runs.Load(), 1)
		equal(t, "runs of pay", pay.runs.Load(), 0)
	})
}
