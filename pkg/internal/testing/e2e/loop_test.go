package e2e

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

func TestALoopIsNoticedWhateverTheResult(t *testing.T) {
	t.Run("an image", func(t *testing.T) {
		var picture bytes.Buffer
		must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		shot := newProbe("shot", tool.ReplaySafe, 0)
		shot.Run = func(context.Context, tool.Call, map[string]any) (tool.Result, error) {
			shot.runs.Add(1)
			return tool.Result{Text: "the screen", Images: []tool.Image{{Name: "a.png", Data: picture.Bytes()}}}, nil
		}
		run(t, setup{Options: withTools(shot), model: func(c call) (*model.Response, error) {
			if c.n > 60 {
				return say("Done")
			}
			return use("shot {}")
		}}, func(r *rig) {
			r.ask("go")
			equal(t, "runs", shot.runs.Load(), 10)
		})
	})
	t.Run("a sub-agent", func(t *testing.T) {
		pay := newProbe("pay", tool.ReplayNever, 0)
		run(t, setup{Options: withTools(pay), model: func(c call) (*model.Response, error) {
			switch {
			case c.task() != "":
				return using("pay")(c)
			case pay.runs.Load() >= 40:
				return say("Done")
			}
			return use(spawn("a"))
		}}, func(r *rig) {
			r.ask("go")
			if n := pay.runs.Load(); n > 11 {
				t.Errorf("the same sub-agent ran %d times with the same answer", n)
			}
		})
	})
}

func TestARunningSubAgentHearsOfAnUnknownOutcome(t *testing.T) {
	pay := unsure(1)
	children := map[string]script{"a": using("pay"), "b": slowly(time.Minute, using("pay"))}
	run(t, setup{Options: withTools(pay), model: family(children, spawn("a"), spawn("b"))}, func(r *rig) {
		th := r.ask("go")
		contains(t, th.allPosts(), "asks to run `pay`")
		equal(t, "runs with no click", pay.runs.Load(), 1)
	})
}

func TestAnApprovalFromBeforeAnUnknownOutcomeDoesNotCoverTheRepeat(t *testing.T) {
	pay := unsure(1)
	pay.Approval = tool.ApprovalAlways
	inner := pay.Run
	pay.Run = func(ctx context.Context, c tool.Call, a map[string]any) (tool.Result, error) {
		world.Sleep(ctx, 10*time.Second)
		return inner(ctx, c, a)
	}
	run(t, setup{Options: withTools(pay), model: using("pay", "pay")}, func(r *rig) {
		th := r.ask("go")
		for _, card := range th.posts() {
			th.clickOn(card, asker, "Approve")
		}
		r.Settle()
		equal(t, "runs with no click since the unknown outcome", pay.runs.Load(), 1)
		th.click(asker, "Approve")
		r.Settle()
		equal(t, "runs after a new click", pay.runs.Load(), 2)
	})
}
