package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/internal/wake"
	"github.com/baton-agent/baton/pkg/tool"
)

func (r *rig) wake(body string) {
	must(r.t, r.Queue.Send(context.Background(), wake.Message{Body: body}))
}

func (th thread) epoch() int64 {
	head, err := th.Store.Head(context.Background(), th.ID())
	must(th.t, err)
	return head.Epoch
}

func TestSecondQuestionSeesTheFirst(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		th := r.ask("what is first?")
		th.say(asker, "and second?")
		r.Settle()
		th.wantPosts("Answer 1", "Answer 2")
		contains(t, r.lastAsked(), "what is first?", "Answer 1", "and second?")
		lacks(t, r.Output(), "what is first", "Answer 1")
	})
}

func TestMessageAtTheRelease(t *testing.T) {
	run(t, setup{Options: world.Options{NoHeartbeat: true}}, func(r *rig) {
		th, e := r.unsent("first")
		var sent atomic.Bool
		r.Intercept(func(c *world.Call) world.Fault {
			if c.Op == "store.Release" && sent.CompareAndSwap(false, true) {
				_, e := r.Slack.Say(channel, th.TS, asker, "second")
				r.send(e[0], 0, http.StatusOK)
				time.Sleep(time.Second) // Its wake finds the lease live, and is dropped.
			}
			return world.Fault{}
		})
		r.Deliver(e[0])
		r.Settle()
		th.wantPosts("Answer 1", "Answer 2")
		equal(t, "slices", th.epoch(), 1)
	})
}

func TestBadWakesDoNoWork(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		r.Observe(func(c *world.Call) { t.Errorf("a bad wake led to %s", c.Op) })
		const id = "slack:C1:1.1"
		good := wake.Sign(world.WakeKey, id, time.Now())
		bad := []string{
			wake.Sign("another key", id, time.Now()), wake.Sign(world.WakeKey, id, time.Now().Add(-61*time.Minute)),
			strings.Replace(good, "C1", "C2", 1), strings.Replace(good, "{", `{"text":"hi",`, 1), good[:20], "null",
		}
		for _, body := range bad {
			r.wake(body)
		}
		r.Settle()
		r.wantMetric(metrics.RejectedWakes, len(bad))
	})
}

func TestPreviousWakeKeyIsAccepted(t *testing.T) {
	env := map[string]string{"BATON_WAKE_KEY_PREVIOUS": "the old key"}
	run(t, setup{Options: world.Options{Env: env, NoHeartbeat: true}}, func(r *rig) {
		th, e := r.unsent("hello")
		r.once(op("queue.Send"), world.Fault{Drop: true})
		r.send(e[0], 0, http.StatusOK)
		r.wake(wake.Sign("the old key", th.ID(), time.Now()))
		r.Settle()
		th.wantPosts("Answer 1")
	})
}

func TestOneWorkerKeepsItsLeaseThroughALongStep(t *testing.T) {
	slow := newProbe("slow", tool.ReplayNever, 2*time.Minute)
	run(t, setup{Options: withTools(slow), model: using("slow")}, func(r *rig) {
		th, e := r.unsent("go")
		r.once(op("queue.Send"), world.Fault{Drop: true})
		r.send(e[0], 0, http.StatusOK)
		for range 5 {
			for range 20 {
				r.wake(wake.Sign(world.WakeKey, th.ID(), time.Now()))
			}
			time.Sleep(20 * time.Second)
		}
		th.awaitPosts(1)
		equal(t, "leases", th.epoch(), 1)
		r.Settle()
		th.wantPosts("Done")
		equal(t, "runs", slow.runs.Load(), 1)
	})
}

func TestTakeoverWithinTheLeasePlusTwoSeconds(t *testing.T) {
	for _, after := range []time.Duration{0, 3400 * time.Millisecond, 25 * time.Second} {
		slow := newProbe("slow", tool.ReplaySafe, 30*time.Second)
		run(t, setup{Options: world.Options{Tools: []tool.Tool{slow}, NoHeartbeat: true}, model: using("slow")}, func(r *rig) {
			starts := make(chan *world.Process, 2)
			r.Intercept(func(c *world.Call) world.Fault {
				if c.Op == "tool.slow" {
					starts <- c.Process
				}
				return world.Fault{}
			})
			th := r.mention("go")
			first := <-starts
			time.Sleep(after)
			first.Kill()
			killed := time.Now()
			<-starts
			if took := time.Since(killed); took > 12*time.Second {
				t.Errorf("killed %s into the step, the takeover took %s of virtual time", after, took)
			}
			th.awaitPosts(1)
			th.wantPosts("Done")
		})
	}
}

func TestHeartbeatFindsALapsedLease(t *testing.T) {
	run(t, setup{}, func(r *rig) {
		var killed atomic.Bool
		r.Intercept(func(c *world.Call) world.Fault {
			if c.Op == "model" && killed.CompareAndSwap(false, true) {
				return killBefore
			}
			return world.Fault{Drop: c.Op == "queue.Hide"}
		})
		began := time.Now()
		th := r.mention("hello")
		th.awaitPosts(1)
		if took := time.Since(began); took < 30*time.Second || took > 62*time.Second {
			t.Errorf("the answer came after %s, so not by the first heartbeat", took)
		}
	})
}

func TestTenThousandOverdueAreReachedOldestFirst(t *testing.T) {
	const n = 10000
	run(t, setup{Options: world.Options{NoHeartbeat: true, Quiet: true, Workers: 1}}, func(r *rig) {
		id := func(i int) conversation.ID { return conversation.ID(fmt.Sprintf("slack:C1:%d.1", n-i)) }
		for i := range n {
			must(t, r.Store.Announce(context.Background(), id(i), conversation.At(time.Now().Add(-time.Hour))+conversation.Time(i)))
		}
		reached := map[conversation.ID]bool{}
		r.Observe(func(c *world.Call) {
			if c.Op == "store.Release" {
				reached[c.ID] = true
			}
		})
		for beat := 1; len(reached) < n; beat++ {
			must(t, r.Beat())
			if beat == 1 { // With the budget's worth in the queue, another heartbeat adds next to nothing.
				must(t, r.Beat())
				if depth := r.Queue.Len(); depth > 2010 {
					t.Fatalf("the queue holds %d wakes", depth)
				}
			}
			r.Await("the queue to drain", func() bool { return r.Idle() && r.Queue.Len() == 0 })
			if len(reached) < 2000*beat {
				t.Fatalf("heartbeat %d has reached only %d", beat, len(reached))
			}
			for i := range len(reached) {
				if !reached[id(i)] {
					t.Fatalf("heartbeat %d passed over number %d", beat, i)
				}
			}
		}
	})
}

func TestOverlappingHeartbeats(t *testing.T) {
	run(t, setup{Options: world.Options{NoHeartbeat: true}}, func(r *rig) {
		th, e := r.unsent("hello")
		r.once(op("queue.Send"), world.Fault{Drop: true})
		r.send(e[0], 0, http.StatusOK)
		for range 5 {
			r.Go(func(context.Context) { equal(t, "heartbeat", r.Beat(), nil) })
		}
		r.Settle()
		th.wantPosts("Answer 1")
	})
}
