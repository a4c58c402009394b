package e2e

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// broken fails with a code until it is mended, and then does as next says.
func broken(code model.Code, next script) (s script, mend func()) {
	var mended atomic.Bool
	return func(c call) (*model.Response, error) {
		if !mended.Load() {
			return fail(code)
		}
		return next(c)
	}, func() { mended.Store(true) }
}

func labels(m batontest.SlackMessage) string {
	var all []string
	for _, b := range m.Buttons {
		all = append(all, b.Label)
	}
	return strings.Join(all, ",")
}

func TestEveryFailureCode(t *testing.T) {
	type row struct {
		code  model.Code
		class string
		calls int
	}
	rows := map[string]row{}
	for _, r := range []row{
		{model.LoginRequired, "auth recoverable active_blocked", 1},
		{model.MissingAPIKey, "auth recoverable active_blocked", 1},
		{model.RateLimited, "rate_limit recoverable active_blocked", 7},
		{model.QuotaLimited, "rate_limit recoverable active_blocked", 1},
		{model.ProviderUnavailable, "provider recoverable active_blocked", 7},
		{model.InvalidAPIKey, "auth non_recoverable terminal_killed", 1},
		{model.ForbiddenConfig, "provider non_recoverable terminal_killed", 1},
		{model.UnknownModel, "provider non_recoverable terminal_killed", 1},
		{model.Cancelled, "cancelled non_recoverable terminal_killed", 1},
		{model.Unknown, "unknown unknown terminal_failed", 1},
	} {
		rows[string(r.code)] = r
	}
	each(t, rows, func(t *testing.T, c row) {
		script, mend := broken(c.code, saying("Mended"))
		run(t, setup{model: script}, func(r *rig) {
			th := r.ask("go")
			turn := th.turn(1)
			class := turn.Failure.Class()
			equal(t, "class", class.Kind+" "+class.Recoverability+" "+string(class.Disposition), c.class)
			equal(t, "ended", turn.Phase == conversation.PhaseEnded, class.Disposition != failure.ActiveBlocked)
			equal(t, "model calls", len(r.asked()), c.calls)
			th.wantPosts("Reference: " + turn.Failure.Ref)
			lacks(t, th.posts()[0].Text, "provider's own words")

			mend()
			if class.Disposition == failure.TerminalKilled {
				equal(t, "buttons", labels(th.posts()[0]), "")
				th.operate(conversation.Mail{Kind: mail.KindResume, Turn: 1})
				r.Settle()
				th.wantPosts("Reference")
				th.say(asker, "again")
			} else {
				th.click(asker, "Retry")
				th.click(asker, "Retry")
			}
			r.Settle()
			th.wantPosts("Reference", "Mended")
			if turn := th.state().CurrentOrNewest(); turn.Failure != nil || turn.Ending != conversation.Answered {
				t.Errorf("the completed turn is %+v", turn)
			}
		})
	})
}

func TestRetriesGoByTimer(t *testing.T) {
	var at []time.Time
	limited := func(call) (*model.Response, error) {
		at = append(at, time.Now())
		return fail(model.RateLimited)
	}
	run(t, setup{model: limited}, func(r *rig) {
		th := r.mention("go")
		th.awaitStage(status.Waiting)
		equal(t, "the next retry is shown", th.state().Lifecycle().NextRetryAt > conversation.At(time.Now()), true)
		r.Await("the release", r.Idle)
		equal(t, "holder", th.head().Holder, "")
		r.Settle()
		for i, seconds := range []int{2, 4, 8, 16, 32, 60} {
			if least, gap := time.Duration(seconds)*time.Second, at[i+1].Sub(at[i]); gap < least || gap > least*5/4+2*time.Second {
				t.Errorf("retry %d came after %s", i+1, gap)
			}
		}
	})
}

func TestFallbacks(t *testing.T) {
	type fallback struct {
		first  script
		models string
		post   string
	}
	failing := func(code model.Code) script { return func(call) (*model.Response, error) { return fail(code) } }
	each(t, map[string]fallback{
		"outage":       {failing(model.ProviderUnavailable), "ab", "From b"},
		"wrong key":    {failing(model.InvalidAPIKey), "ab", "From b"},
		"cancellation": {failing(model.Cancelled), "a", "cancelled"},
		"refusal":      {func(call) (*model.Response, error) { return &model.Response{Stop: model.Refused}, nil }, "a", "declined"},
	}, func(t *testing.T, c fallback) {
		var tried string
		s := setup{yaml: "agents: {default: {models: [openai/a, openai/b]}}", model: func(call call) (*model.Response, error) {
			if tried += strings.TrimPrefix(call.name, "openai/"); call.name == "openai/a" {
				return c.first(call)
			}
			return say("From b")
		}}
		run(t, s, func(r *rig) {
			r.ask("go").wantPosts(c.post)
			equal(t, "models tried", tried, c.models)
		})
	})
}

func TestBlockedTurnGoesOnFromTheFailedStep(t *testing.T) {
	each(t, map[string]func(thread){
		"button":   func(th thread) { th.click(asker, "Retry") },
		"message":  func(th thread) { th.say(asker, "try now") },
		"operator": func(th thread) { th.operate(conversation.Mail{Kind: mail.KindResume}) },
	}, func(t *testing.T, resume func(thread)) {
		pay := newProbe("pay", tool.ReplayNever, 0)
		afterwards, mend := broken(model.QuotaLimited, saying("Done"))
		s := setup{Options: withTools(pay), model: func(c call) (*model.Response, error) {
			if c.n == 1 {
				return use("pay")
			}
			return afterwards(c)
		}}
		run(t, s, func(r *rig) {
			th := r.ask("go")
			if f := th.turn(1).Failure; f.Step != 3 || f.BlockedAt == 0 {
				t.Errorf("the failure is %+v", f)
			}
			th.click(other, "Retry")
			time.Sleep(6 * 24 * time.Hour)
			r.Deploy(parse(t, ""))
			contains(t, strings.Join(th.privateNotices(other), ""), "Only the person who made this request")
			mend()
			resume(th)
			r.Settle()
			th.wantPosts("quota", "Done")
			contains(t, r.lastAsked(), "[result pay ran]")
			equal(t, "runs", pay.runs.Load(), 1)
			equal(t, "turns", th.state().Last.Turn, 1)
		})
	})
}

func TestBlockedTurnFollowsHintsForAnHour(t *testing.T) {
	hinting := func(until int) script {
		return func(c call) (*model.Response, error) {
			if c.n > until {
				return say("Done")
			}
			return nil, &model.Error{Code: model.QuotaLimited, RetryAfter: 14 * time.Minute}
		}
	}
	run(t, setup{model: hinting(3)}, func(r *rig) { r.ask("go").wantPosts("quota", "Done") })
	run(t, setup{model: hinting(99)}, func(r *rig) {
		th := r.ask("go")
		th.wantPosts("quota")
		equal(t, "tries", len(r.asked()), 5)
		equal(t, "retryAfterMs", th.turn(1).Failure.RetryAfterMs, 14*60*1000)
	})
}

func TestSecretsAreRedacted(t *testing.T) {
	const token = "xoxb-123456789012-abcdefghijklmnopqrstuvwx"
	leak := newProbe("leak", tool.ReplaySafe, 0)
	leak.Run = func(ctx context.Context, call tool.Call, _ map[string]any) (tool.Result, error) {
		secret, err := call.Secret(ctx, "OPS_TOKEN")
		return tool.Text("the token is " + secret), err
	}
	s := setup{Options: withTools(leak), model: func(c call) (*model.Response, error) {
		if c.n == 1 {
			return use("leak")
		}
		return nil, errors.New("bad header " + token + " and hunter2hunter2")
	}}
	s.Env = map[string]string{"OPS_TOKEN": "hunter2hunter2"}
	run(t, s, func(r *rig) {
		th := r.ask("go")
		contains(t, th.turn(1).Failure.Detail, "bad header")
		lacks(t, th.stored()+r.Output()+th.posts()[0].Text+r.lastAsked(), token, "hunter2")
	})
}

func TestHonestEndings(t *testing.T) {
	type ending struct {
		resp model.Response
		post string
	}
	text := func(s string) []model.Part { return []model.Part{{Text: s}} }
	each(t, map[string]ending{
		"empty":           {model.Response{Stop: model.Finished, Parts: text(" \n")}, "empty answer"},
		"refused":         {model.Response{Stop: model.Refused, Parts: text("Half of something")}, "declined"},
		"cut off":         {model.Response{Stop: model.Truncated, Parts: text("The start")}, "The start\n\n_This answer was cut off"},
		"cut off at once": {model.Response{Stop: model.Truncated}, "before it wrote any answer"},
	}, func(t *testing.T, c ending) {
		run(t, setup{model: func(call) (*model.Response, error) { return &c.resp, nil }}, func(r *rig) {
			r.ask("go").wantPosts(c.post)
		})
	})
}

func TestCutOffArgumentsAreNeverRun(t *testing.T) {
	pay := newProbe("pay", tool.ReplayNever, 0)
	cut := func(c call) (*model.Response, error) {
		resp, err := using(`pay {"amount": 1}`)(c)
		if c.n == 1 {
			resp.Stop = model.Truncated
		}
		return resp, err
	}
	run(t, setup{Options: withTools(pay), model: cut}, func(r *rig) {
		r.ask("go").wantPosts("Done")
		equal(t, "runs", pay.runs.Load(), 0)
		contains(t, r.lastAsked(), "arguments may be incomplete")
	})
}

func TestLifecycle(t *testing.T) {
	slow := func(c call) (*model.Response, error) {
		c.think(3 * time.Minute)
		c.write("Here")
		c.think(30 * time.Second)
		return say("Here it is")
	}
	run(t, setup{model: slow}, func(r *rig) {
		r.once(op("model"), killBefore)
		th := r.mention("go")
		var stages []string
		r.Await("the end", func() bool {
			if stage := string(th.state().Lifecycle().Activity); len(stages) == 0 || stages[len(stages)-1] != stage {
				stages = append(stages, stage)
			}
			return len(stages) > 1 && r.AtRest(time.Minute)
		})
		equal(t, "stages", strings.Join(stages, " "), "idle preparing streaming completing idle")
	})
}

// The rest go through a real adapter and its SDK.
func viaAnthropic(s script) setup {
	var n atomic.Int32
	api := batontest.NewModelAPI(batontest.ModelFunc(func(
		ctx context.Context, req *model.Request, write func(string),
	) (*model.Response, error) {
		return s(call{Context: ctx, Request: req, n: int(n.Add(1)), write: write})
	}))
	return setup{Options: world.Options{
		Hosts: map[string]http.Handler{"model.test": api},
		Env:   map[string]string{"ANTHROPIC_API_KEY": "sk-ant-test", "ANTHROPIC_BASE_URL": "http://model.test"},
	}}
}

func TestHungStreamIsEndedAndRetried(t *testing.T) {
	run(t, viaAnthropic(func(c call) (*model.Response, error) {
		if c.n == 1 {
			c.write("Lost words")
			c.think(time.Hour)
		}
		return using("current_time")(c)
	}), func(r *rig) {
		th := r.ask("go")
		th.wantPosts("Done")
		equal(t, "failure", logged[*conversation.ModelFailed](th)[0].Failure.Code, model.ProviderUnavailable)
		lacks(t, th.stored(), "Lost words")
	})
}

func TestMissingKeyBlocks(t *testing.T) {
	s := viaAnthropic(saying("Done"))
	s.Env["ANTHROPIC_API_KEY"], s.yaml = "", "agents: {default: {models: [anthropic/claude-sonnet-5-5]}}"
	run(t, s, func(r *rig) { r.ask("go").wantPosts("I have no API key") })
}

func TestDemoModelWithoutAKey(t *testing.T) {
	s := viaAnthropic(nil)
	s.Env = nil
	run(t, s, func(r *rig) {
		th := r.ask("hello")
		th.wantPosts("scripted")
		contains(t, th.posts()[0].Text, "2000-01-01T")
	})
}

func TestAnothersMessageDoesNotRepeatTheNotice(t *testing.T) {
	quota, _ := broken(model.QuotaLimited, nil)
	run(t, setup{model: quota}, func(r *rig) {
		th := r.ask("go")
		th.tell(other, "me too")
		r.Settle()
		th.wantPosts("quota", "quota")
		equal(t, "model calls", len(r.asked()), 3)
	})
}
