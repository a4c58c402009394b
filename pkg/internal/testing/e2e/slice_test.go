package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// brief gives workers 20 s: no step starts after 15, and what still runs is cut at 18.
func brief(tools ...tool.Tool) world.Options {
	return world.Options{Tools: tools, Timeout: 20 * time.Second, NoHeartbeat: true}
}

func TestFortySlices(t *testing.T) {
	step := newProbe("step", tool.ReplayNever, 16*time.Second)
	run(t, setup{Options: brief(step), model: looping(40, "step")}, func(r *rig) {
		th := r.ask("go")
		th.wantPosts("Done")
		equal(t, "slices", th.turn(1).Slices, 41)
		equal(t, "runs", step.runs.Load(), 40)
		r.wantMetric(metrics.Repairs, 0)
	})
}

func TestTwoHundredSteps(t *testing.T) {
	run(t, setup{Options: withTools(newProbe("step", tool.ReplaySafe, 0)), model: looping(100, "step")}, func(r *rig) {
		th := r.ask("go")
		th.wantPosts("Done")
		equal(t, "steps", th.turn(1).Steps, 201)
	})
}

func TestWorkThatEndsAfterTheSoftDeadline(t *testing.T) {
	slow := func(c call) (*model.Response, error) {
		c.think(16 * time.Second)
		return say("Done")
	}
	run(t, setup{Options: brief(), model: slow}, func(r *rig) {
		r.Observe(func(c *world.Call) {
			if c.Op == "queue.Send" && c.Process.Function == world.Worker {
				t.Error("finished work was queued again")
			}
		})
		r.ask("go").wantPosts("Done")
	})
}

func TestUnrulyToolsLeaveProgressAlone(t *testing.T) {
	each(t, map[string]func(){
		"ignores cancellation": func() { time.Sleep(time.Minute) },
		"panics":               func() { panic("oh no") },
	}, func(t *testing.T, misbehave func()) {
		good, bad := newProbe("good", tool.ReplayNever, 0), newProbe("bad", tool.ReplayNever, 0)
		bad.Run = func(context.Context, tool.Call, map[string]any) (tool.Result, error) {
			bad.runs.Add(1)
			misbehave()
			return tool.Text("too late"), nil
		}
		run(t, setup{Options: brief(good, bad), model: using("good", "bad")}, func(r *rig) {
			r.ask("go").wantPosts("`bad` is unknown", "Done")
			contains(t, r.lastAsked(), "[result good ran]")
			equal(t, "runs", good.runs.Load()+bad.runs.Load(), 2)
			r.wantMetric(metrics.Repairs, 0)
			time.Sleep(time.Minute)
		})
	})
}

func TestStepTooLongForAnySlice(t *testing.T) {
	endless := func(c call) (*model.Response, error) {
		c.think(time.Hour)
		return fail(model.Cancelled)
	}
	run(t, setup{Options: brief(), model: endless}, func(r *rig) {
		r.ask("go").wantPosts("longer than the 20s that a worker has")
	})
	run(t, setup{Options: brief(newProbe("look", tool.ReplaySafe, time.Hour)), model: using("look")}, func(r *rig) {
		r.ask("go").wantPosts("Done")
		contains(t, r.lastAsked(), "the 20s that a worker has")
	})
}

func TestStepCutLateInASliceGetsAWholeOne(t *testing.T) {
	look := newProbe("look", tool.ReplaySafe, 12*time.Second)
	run(t, setup{Options: brief(look), model: looping(2, "look")}, func(r *rig) {
		r.ask("go").wantPosts("Done")
		equal(t, "runs", look.runs.Load(), 3)
		lacks(t, r.lastAsked(), "no result")
	})
}

func TestEachCapEndsATurnOnce(t *testing.T) {
	type capped struct{ limit, words string }
	each(t, map[string]capped{
		"steps":  {"steps: 9", "limit of 9 steps"},
		"slices": {"slices: 3", "limit of 3 slices"},
		"time":   {"time: 1m", "limit of 1m0s"},
	}, func(t *testing.T, c capped) {
		runaway := func(c call) (*model.Response, error) {
			if c.rounds() == 0 && c.n > 1 {
				return say("Healthy")
			}
			return use(numbered("step", c.n))
		}
		s := setup{
			Options: brief(newProbe("step", tool.ReplayNever, 4*time.Second)),
			model:   runaway, yaml: "agents: {default: {limits: {" + c.limit + "}}}",
		}
		run(t, s, func(r *rig) {
			th := r.ask("go")
			th.wantPosts(c.words)
			equal(t, "ending", th.turn(1).Ending, conversation.Failed)
			equal(t, "logged as an answer", len(logged[*conversation.TurnAnswered](th)), 0)
			th.say(asker, "and now?")
			r.Settle()
			th.wantPosts(c.words, "Healthy")
		})
	})
}

func TestParallelCallsCountTheirTimeOnce(t *testing.T) {
	s := setup{Options: withTools(newProbe("look", tool.ReplaySafe, 40*time.Second)), model: using("look", "look", "look")}
	s.yaml = "agents: {default: {limits: {time: 1m}}}"
	run(t, s, func(r *rig) { r.ask("go").wantPosts("Done") })
}
