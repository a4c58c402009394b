package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/model"
)

// Each model call of a sub-agent here costs 10 tokens, of a budget of 600.
const budget = "agents: {default: {limits: {fan_out: 2, tokens: 600}}}"

func paying(s script) script {
	return func(c call) (*model.Response, error) {
		if c.task() == "" {
			return s(c)
		}
		return costing(model.Usage{Output: 10}, s)(c)
	}
}

// paid is what the sub-agents' calls have cost.
func (r *rig) paid() int { return 10 * len(r.tasks()) }

func TestPlanStaysWithinItsParentsBudget(t *testing.T) {
	type stages struct {
		script script
		// allowed is the budget, and one call more for each stage that can run when it ends.
		allowed int
	}
	each(t, map[string]stages{
		"that never end":    {looping(1000, "current_time"), 620},
		"that each take 50": {looping(4, "current_time"), 620},
	}, func(t *testing.T, c stages) {
		ids, children := strings.Split("abcdefghijklmnopqrst", ""), map[string]script{}
		for _, id := range ids {
			children[id] = c.script
		}
		run(t, setup{yaml: budget, model: paying(family(children, plan(ids...)))}, func(r *rig) {
			th := r.ask("go")
			first := r.paid()
			if first > c.allowed || first < 500 {
				t.Errorf("the stages spent %d tokens of 600", first)
			}
			equal(t, "the parent's spend", th.turn(1).Spend.Output, first)
			equal(t, "the plan's failure", th.turn(1).Stuck.Code, failure.SpendLimit)

			th.click(asker, "Retry")
			r.Settle()
			if more := r.paid() - first; more > c.allowed || more < 300 {
				t.Errorf("told to go on, they spent %d more", more)
			}
		})
	})
}

func TestParentCannotSpendWhatItsChildrenHold(t *testing.T) {
	s, _ := guarded("")
	s.yaml, s.model = budget, func(c call) (*model.Response, error) {
		switch {
		case c.task() != "":
			return using(oneQuestion)(c)
		case c.rounds() == 0:
			return use(spawn("a"), spawn("b"), restartCall)
		}
		return costing(model.Usage{Output: 10}, looping(1000, "current_time"))(c)
	}
	run(t, s, func(r *rig) {
		th := r.ask("go")
		th.click(asker, "Approve")
		r.Settle()
		equal(t, "failure and spend", fmt.Sprint(th.turn(1).Failure.Code, " ", th.turn(1).Spend.Output), "spend_limit 200")
	})
}

func TestSpendOfChildrenThatNeverFinishCounts(t *testing.T) {
	each(t, map[string]func(thread){
		"stopped": func(th thread) { th.say(asker, "stop") },
		"expired": func(thread) { time.Sleep(2 * time.Hour) },
	}, func(t *testing.T, end func(thread)) {
		children := map[string]script{"a": using(spawn("b")), "b": using(oneQuestion)}
		s := setup{
			yaml: "agents: {default: {limits: {wait: 1h}, tools: {ask_user: {expires: 9h}}}}", model: paying(family(children, spawn("a"))),
		}
		run(t, s, func(r *rig) {
			th := r.mention("go")
			time.Sleep(time.Minute)
			end(th)
			r.Settle()
			equal(t, "the parent's spend, with its grandchild's", th.turn(1).Spend.Output, r.paid())
			equal(t, "reservations", len(th.turn(1).Reserved), 0)
			contains(t, r.tasks(), "ab")
		})
	})
}
