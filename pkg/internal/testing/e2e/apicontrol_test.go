package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/view/execution"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

const (
	sayYes = `{"approved": true}`
	sayNo  = `{"approved": false, "reason": "not on a Friday"}`
)

// pendingCall requires that an execution is suspended, and returns the id of its first undecided call.
func (p program) pendingCall(id string) string {
	p.t.Helper()
	s := p.summary(id)
	if s.Status != execution.Suspended || len(s.Pending) == 0 {
		p.t.Fatalf("the execution stands as %+v", s)
	}
	return s.Pending[0].ID
}

func TestAnApprovalOverTheAPI(t *testing.T) {
	s, restart := guarded("")
	withAPI(t, s, func(p program) {
		a := p.start("go")
		before := a.all()
		contains(t, before.String(), `"status":"suspended"`, `"toolName":"restart","input":{"host":"web-1"}`, "[DONE]")
		approval := "approvals/" + p.pendingCall(a.id())

		elsewhere := p.do(http.MethodPost, runs, saidIn("d", "go"))
		elsewhere.all()
		p.order(elsewhere.id(), approval, sayYes).json(http.StatusNotFound)
		p.order(a.id(), "approvals/nonsense", sayYes).json(http.StatusNotFound)
		for _, body := range []string{"", "{}", `{"approved": "yes"}`} {
			p.order(a.id(), approval, body).json(http.StatusBadRequest)
		}
		p.order(a.id(), "resume", "").json(http.StatusConflict)
		equal(t, "runs before the decision", restart.runs.Load(), 0)

		equal(t, "the first", p.order(a.id(), approval, sayYes).json(http.StatusOK),
			`{"alreadyProcessed":false,"approved":true,"success":true}`)
		after := p.replay(a.id()).all()
		equal(t, "the frames from before", after[:len(before)-1].String(), before[:len(before)-1].String())
		equal(t, "text", after.text(), "Done")
		equal(t, "a late one", p.order(a.id(), approval, sayNo).json(http.StatusOK),
			`{"alreadyProcessed":true,"approved":true,"success":true}`)
		equal(t, "runs", restart.runs.Load(), 1)
	})
}

// Two executions are approved for the same call. The first one's outcome is then lost, so the second has to ask again.
func TestACallThatAsksAgainHasANewID(t *testing.T) {
	s, restart := guarded("")
	s.model = func(c call) (*model.Response, error) {
		if c.n <= 2 {
			return use(restartCall)
		}
		return say("Done")
	}
	restart.Run = func(context.Context, tool.Call, map[string]any) (tool.Result, error) {
		if restart.runs.Add(1) == 1 {
			time.Sleep(10 * time.Second)
			return tool.Result{}, tool.ErrUnknownOutcome
		}
		return tool.Text("restarted"), nil
	}
	withAPI(t, s, func(p program) {
		approve := func(id, call string) string { return p.order(id, "approvals/"+call, sayYes).json(http.StatusOK) }
		first, second := p.finish("go"), p.finish("go too")
		old := p.pendingCall(second)
		approve(first, p.pendingCall(first))
		approve(second, old)
		p.replay(second).all()
		contains(t, approve(second, old), `"alreadyProcessed":true`)
		again := p.pendingCall(second)
		equal(t, "runs after the old decision was sent twice", restart.runs.Load(), 1)

		contains(t, approve(second, again), `"alreadyProcessed":false`)
		p.Settle()
		equal(t, "runs", restart.runs.Load(), 2)
		contains(t, p.do(http.MethodGet, "/run/api/conversations/c/events", "").until("caught-up").String(),
			fmt.Sprintf(`"output":"Not run yet: it needs approval again, as %s.","toolCallId":%q`, again, old),
			fmt.Sprintf(`"output":"restarted","toolCallId":%q`, again))
	})
}

func TestDecisionsAtOnceHaveOneWinner(t *testing.T) {
	s, restart := guarded("")
	withAPI(t, s, func(p program) {
		id := p.finish("go")
		approval := "approvals/" + p.pendingCall(id)
		var got [6]string
		var all sync.WaitGroup
		for i := range got {
			all.Go(func() { got[i] = p.order(id, approval, []string{sayYes, sayNo}[i%2]).json(http.StatusOK) })
		}
		all.Wait()
		p.Settle()
		joined := strings.Join(got[:], "")
		equal(t, "winners", strings.Count(joined, `"alreadyProcessed":false`), 1)
		equal(t, "those told that it was approved", strings.Count(joined, `"approved":true`), len(got)*int(restart.runs.Load()))
	})
}

func TestADecisionWithNoWorker(t *testing.T) {
	s, restart := guarded("")
	withAPI(t, s, func(p program) {
		id := p.finish("go")
		approval := "approvals/" + p.pendingCall(id)
		p.Settle()
		mend := p.noWorkers()
		contains(t, p.order(id, approval, sayNo).json(http.StatusServiceUnavailable), "undecided")
		mend()
		equal(t, "a retry", p.order(id, approval, sayYes).json(http.StatusOK), `{"alreadyProcessed":true,"approved":false,"success":true}`)
		p.Settle()
		contains(t, p.lastAsked(), "denied", "not on a Friday")
		equal(t, "runs", restart.runs.Load(), 0)
	})
}

func TestAKeyIsNoNamedApprover(t *testing.T) {
	s, restart := guarded("approvers: [U1], expires: 1h")
	withAPI(t, s, func(p program) {
		id := p.finish("go")
		approval := "approvals/" + p.pendingCall(id)
		p.order(id, approval, sayYes).json(http.StatusForbidden)
		p.pendingCall(id)
		p.Await("the expiry", func() bool { return p.count(`"turn_ended"`) > 0 })
		equal(t, "once it has expired", p.order(id, approval, sayYes).json(http.StatusOK),
			`{"alreadyProcessed":true,"approved":false,"success":true}`)
		contains(t, p.do(http.MethodGet, chatRoute+"/"+id+"/stream", "").all().String(), "tool-output-error", "expired")
		equal(t, "runs", restart.runs.Load(), 0)
	})
}

func TestApprovalsOfSubAgentsAndGates(t *testing.T) {
	for first, name := range map[string]string{
		`spawn_agent {"task": "child's work"}`:                                   "restart",
		`run_plan {"stages": [{"id": "a", "task": "gated work", "gate": true}]}`: "run_plan",
	} {
		s, _ := guarded("")
		s.model = func(c call) (*model.Response, error) {
			switch asked := flat(c.Request); {
			case strings.Contains(asked, ">go<"):
				return using(first)(c)
			case strings.Contains(asked, "child's work"):
				return using(restartCall)(c)
			}
			return say("Stage done")
		}
		withAPI(t, s, func(p program) {
			id := p.finish("go")
			call := p.pendingCall(id)
			equal(t, "the call", p.summary(id).Pending[0].Name, name)
			contains(t, p.order(id, "approvals/"+call, sayYes).json(http.StatusOK), `"alreadyProcessed":false`)
			ui := p.do(http.MethodGet, chatRoute+"/"+id+"/stream", "").all()
			equal(t, "chunks", ui.types(),
				"start start-step tool-input-available tool-approval-request finish "+
					"tool-output-available start-step text-start text-delta text-end finish")
			equal(t, "results", strings.Count(ui.String(), "tool-output-available"), 2)
		})
	}
}

func TestABackgroundToolKeepsAnExecutionRunning(t *testing.T) {
	urls := make(chan string, 1)
	withAPI(t, setup{Options: withTools(deploying(func(url string) { urls <- url })), model: using("deploy")}, func(p program) {
		a := p.do(http.MethodPost, chatRoute, saidIn("c", "go"))
		a.until(`"waiting"`)
		equal(t, "status", p.summary(a.id()).Status, execution.Running)
		p.callBack(<-urls, "job 7 is out", http.StatusOK)
		contains(t, a.all().String(), `"output":"job 7 is out"`, `"finishReason":"stop"`)
	})
}

func TestCancelStopsOneExecution(t *testing.T) {
	withAPI(t, setup{model: drafts}, func(p program) {
		first := p.start("one")
		first.until("1:a")
		second, third := p.start("two"), p.start("three")
		contains(t, p.order(second.id(), "cancel", "").json(http.StatusOK), `"status":"failed"`, `"stage":"interrupted"`)
		p.order(first.id(), "cancel", "").json(http.StatusOK)
		contains(t, first.all().String(), `"code":"stopped"`, "[DONE]")
		contains(t, second.all().String(), `"code":"stopped"`)
		equal(t, "the third", third.all().text(), "2:a 2:b 2:c 2:d.")
		equal(t, "what stands of the first", p.replay(first.id()).all().text(), "")
		contains(t, p.order(third.id(), "cancel", "").json(http.StatusOK), `"status":"completed"`)

		p.order(first.id(), "resume", "").json(http.StatusConflict)
		p.operate(conversation.Mail{Kind: mail.KindResume, Turn: 1})
		equal(t, "model calls", len(p.asked()), 2)
	})
}

func TestAnExecutionExistsBeforeAnyWorkerHasSeenIt(t *testing.T) {
	withAPI(t, setup{}, func(p program) {
		mend := p.noWorkers()
		a := p.start(strings.Repeat("large ", 20000))
		created := p.do(http.MethodGet, runs+"/"+a.id(), "").json(http.StatusOK)
		contains(t, created, `"status":"running"`, `"stage":"preparing"`)
		equal(t, "the chat's resume", p.do(http.MethodGet, chatRoute+"/c/stream", "").id(), a.id())
		equal(t, "a stop", p.order(a.id(), "cancel", "").json(http.StatusAccepted), created)
		mend()
		contains(t, a.all().String(), `"code":"stopped"`)
		equal(t, "model calls", len(p.asked()), 0)
	})
}

func TestResumeOverTheAPI(t *testing.T) {
	for code, want := range map[model.Code]execution.Status{
		model.QuotaLimited: execution.Suspended, model.Unknown: execution.Failed, model.InvalidAPIKey: execution.Failed,
	} {
		script, mend := broken(code, drafts)
		withAPI(t, setup{model: script}, func(p program) {
			a := p.start("go")
			before := a.all()
			failure := before[len(before)-2]
			contains(t, failure.data, `{"error":{"code":"`+string(code))
			lacks(t, before.String(), "own words")
			equal(t, "status", p.summary(a.id()).Status, want)
			if mend(); code == model.InvalidAPIKey {
				contains(t, p.order(a.id(), "resume", "").json(http.StatusConflict), "not_resumable")
				return
			}
			contains(t, p.order(a.id(), "resume", "").json(http.StatusOK), `"status":"running"`, `"failure":null`)
			p.order(a.id(), "resume", "").json(http.StatusConflict)
			equal(t, "the rest", p.replay(a.id(), "Last-Event-ID", failure.id).all().text(), "2:a 2:b 2:c 2:d.")
			lacks(t, p.replay(a.id()).all().String(), `{"error"`)
		})
	}
}

// responded is the AI SDK's body for decisions, each given as a call's id and its verdict.
func responded(id string, decisions ...string) string {
	var parts []string
	for i := 0; i < len(decisions); i += 2 {
		parts = append(parts, fmt.Sprintf(`{"type": "tool-restart", "toolCallId": %q, "state": "approval-responded", "approval": %s}`,
			decisions[i], decisions[i+1]))
	}
	return fmt.Sprintf(`{"id": %q, "messages": [{"role": "user", "parts": `+
		`[{"type": "text", "text": "go"}]}, {"role": "assistant", "parts": [%s]}]}`,
		id, strings.Join(parts, ","))
}

func TestTheUIStreamWithTwoApprovals(t *testing.T) {
	s, restart := guarded("")
	s.model = using(restartCall, `restart {"host": "web-2"}`)
	withAPI(t, s, func(p program) {
		chat := func(body string) *answer { return p.do(http.MethodPost, chatRoute, body) }
		p.do(http.MethodGet, chatRoute+"/c/stream", "").json(http.StatusNoContent)
		a := chat(`{"id": "c", "messages": [{"role": "user", "parts": [{"type": "text", "text": "go"}]}]}`)
		equal(t, "headers", a.Header.Get("x-vercel-ai-ui-message-stream")+a.Header.Get("x-vercel-ai-data-stream"), "v1v2")
		first := a.all()
		equal(t, "chunks", first.types(), "start start-step tool-input-available tool-approval-request finish")
		equal(t, "a reload", p.do(http.MethodGet, chatRoute+"/c/stream", "").all().String(), first.String())
		pending := p.summary(a.id()).Pending

		chat(responded("", pending[0].ID, sayYes)).json(http.StatusBadRequest)
		chat(responded("c", pending[0].ID, "{}")).json(http.StatusBadRequest)
		chat(responded("unknown", pending[0].ID, sayYes)).json(http.StatusNotFound)
		chat(responded("c", pending[0].ID, sayYes, "call_other", sayYes)).json(http.StatusNotFound)

		equal(t, "a denial", chat(responded("c", pending[0].ID, sayNo)).all().types(), "tool-output-denied finish")
		huge := strings.Replace(responded("c", pending[1].ID, sayYes), `"go"`, `"`+strings.Repeat("x", 2<<20)+`"`, 1)
		equal(t, "an approval", chat(huge).all().types(), "tool-output-available start-step text-start text-delta text-end finish")
		equal(t, "a repeat", chat(responded("c", pending[0].ID, sayYes)).json(http.StatusOK),
			fmt.Sprintf(`{"results":[{"toolCallId":%q,"approved":false,"alreadyProcessed":true}],"success":true}`, pending[0].ID))
		p.do(http.MethodGet, chatRoute+"/c/stream", "").json(http.StatusNoContent)
		equal(t, "runs", restart.runs.Load(), 1)
		equal(t, "turns", p.count(`"turn_ended"`), 1)

		leftOver := strings.TrimSuffix(responded("c", pending[0].ID, sayYes), "]}") + `, {"role": "user", "content": "and now?"}]}`
		contains(t, chat(leftOver).all().types(), "start start-step")
	})
}

func TestAFullConversationStillTakesStopsAndDecisions(t *testing.T) {
	s, _ := guarded("")
	withAPI(t, s, func(p program) {
		id := p.finish("go")
		approval := "approvals/" + p.pendingCall(id)
		must(t, p.Store.SetPaused(p.t.Context(), "default", true))
		time.Sleep(11 * time.Second) // Virtual, and as long as a pause may go unnoticed.
		var last *answer
		for i := range 50 {
			last = p.start("more", "Idempotency-Key", fmt.Sprint(i))
			must(t, last.Body.Close())
		}
		p.start("one too many").json(http.StatusTooManyRequests)
		equal(t, "a repeat", p.start("more", "Idempotency-Key", "49").id(), last.id())
		p.order(id, approval, sayYes).json(http.StatusOK)
		p.order(last.id(), "cancel", "").json(http.StatusOK)
	})
}
