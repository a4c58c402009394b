package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/memstore"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/internal/view/execution"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// drafts writes another answer at each call, a word at a time.
func drafts(c call) (*model.Response, error) {
	return writing(4, saying(fmt.Sprintf("%d:a %[1]d:b %[1]d:c %[1]d:d.", c.n)))(c)
}

func TestAnExecutionStreams(t *testing.T) {
	look := newProbe("look", tool.ReplaySafe, time.Second)
	s := setup{Options: withTools(look), model: costing(model.Usage{Input: 7, Output: 3}, writing(2, using("look")))}
	withAPI(t, s, func(p program) {
		a := p.start("go")
		equal(t, "conversation", a.Header.Get("X-Conversation-Id"), "c")
		live := a.all()
		equal(t, "text, without what the model took back", p.replay(a.id()).all().text(), "Done")
		contains(t, live.last().data, `"code":"reconnect"`)

		whole := p.replay(a.id()).all()
		lacks(t, whole.String(), "tool_calls", "look")
		contains(t, whole.String(), `"model":"default"`, `"finish_reason":"stop"`, `"total_tokens":20`, " [DONE]\n")
		contains(t, p.do(http.MethodGet, runs+"/"+a.id(), "").json(http.StatusOK),
			`"status":"completed"`, `"agentId":"default"`, `"conversationId":"c"`, `"inputTokens":14`, `"stage":"idle"`)
		contains(t, p.asked()[0].System, "over the HTTP API")
		equal(t, "calls to Slack", len(p.Slack.Calls()), 0)
	})
}

func TestReplayStartsAtAnyFrame(t *testing.T) {
	withAPI(t, setup{model: drafts}, func(p program) {
		a := p.start("go")
		live := a.all()
		equal(t, "text", live.text(), "1:a 1:b 1:c 1:d.")
		for n := range live {
			if n < len(live)-1 {
				equal(t, "id", live[n].id, strconv.Itoa(n))
				equal(t, "after an id", p.replay(a.id(), "Last-Event-ID", live[n].id).all().String(), live[n+1:].String())
			}
			equal(t, "from an index", p.replay(a.id(), "x-stream-start-index", strconv.Itoa(n)).all().String(), live[n:].String())
		}
		for index, why := range map[string]string{
			"-1": "whole number", "x": "whole number", "1.5": "whole number",
			strconv.Itoa(len(live)): "cannot start", "99999999999999999999": "past the end",
		} {
			contains(t, p.replay(a.id(), "x-stream-start-index", index).json(http.StatusBadRequest), why)
			p.replay(a.id(), "Last-Event-ID", index).json(http.StatusBadRequest)
		}
		equal(t, "model calls", len(p.asked()), 1)
	})
}

// The clock is virtual, so this measures the batches and the polling, and not the machine.
func TestTextReachesItsReaderSoon(t *testing.T) {
	var wrote [20]atomic.Int64
	withAPI(t, setup{model: func(c call) (*model.Response, error) {
		text := ""
		for i := range wrote {
			wrote[i].Store(time.Now().UnixMilli())
			text += fmt.Sprintf("<%d>", i)
			c.write(fmt.Sprintf("<%d>", i))
			c.think(437 * time.Millisecond)
		}
		return say(text)
	}}, func(p program) {
		a := p.start("go")
		for i := range wrote {
			for ev, _ := a.next(); (sseEvents{ev}).text() != fmt.Sprintf("<%d>", i); {
				ev, _ = a.next()
			}
			if took := time.Now().UnixMilli() - wrote[i].Load(); took > 300 {
				t.Errorf("piece %d took %d ms", i, took)
			}
		}
	})
}

func TestKillTheWorkerAndDropTheConnection(t *testing.T) {
	for route, replay := range map[string]string{runs: runs + "/%s/stream", chatRoute: chatRoute + "/%s/stream"} {
		withAPI(t, setup{model: drafts}, func(p program) {
			p.once(nth(2, logs("wrote")), killAfter)
			a := p.do(http.MethodPost, route, saidIn("c", "only once"))
			path := fmt.Sprintf(replay, a.id())
			before := a.until("1:a")
			must(t, a.Body.Close())

			watcher := p.do(http.MethodGet, path, "").all()
			equal(t, "what a live reader got", watcher.text(), "1:a 1:b ")
			contains(t, watcher.last().data, "discarded", "reconnect")
			p.Settle()

			equal(t, "going on from discarded text",
				p.do(http.MethodGet, path, "", "Last-Event-ID", before.last().id).all().String(), watcher[len(watcher)-1:].String())
			fresh := p.do(http.MethodGet, path, "").all()
			equal(t, "the answer", fresh.text(), "2:a 2:b 2:c 2:d.")
			lacks(t, fresh.String(), "1:a", "reconnect")
			rest := p.do(http.MethodGet, path, "", "Last-Event-ID", watcher.last().id).all()
			if !strings.HasSuffix(fresh.String(), rest.String()) || rest.text() != fresh.text() || fresh[0].data != before[0].data {
				t.Errorf("the frames changed their numbers:\n%s\nand\n%s", fresh, rest)
			}
			equal(t, "user messages", p.count("only once"), 1)
		})
	}
}

func TestWhatTheRuntimeMakesOfAnAnswer(t *testing.T) {
	cut := func(call) (*model.Response, error) {
		return &model.Response{Parts: []model.Part{{Text: "Half a"}}, Stop: model.Truncated}, nil
	}
	refusing := func(call) (*model.Response, error) {
		return &model.Response{Parts: []model.Part{{Text: "Well, then"}}, Stop: model.Refused}, nil
	}
	each(t, map[string]struct {
		model      script
		text, last string
	}{
		"silence":        {saying("NO_REPLY"), "", `"finish_reason":"stop"`},
		"a near miss":    {saying("NO_REPLY is a word"), "NO_REPLY is a word", `"finish_reason":"stop"`},
		"a dropped word": {saying("REPLACE_DRAFT New"), "New", `"finish_reason":"stop"`},
		"wide letters":   {saying("界\n\ndata: 界界"), "界\n\ndata: 界界", `"finish_reason":"stop"`},
		"the limit": {
			cut, "Half a\n\n_This answer was cut off at the model's length limit. Ask me to go on for the rest._",
			`"finish_reason":"length"`,
		},
		"a refusal": {refusing, "", `"code":"refused"`},
	}, func(t *testing.T, c struct {
		model      script
		text, last string
	}) {
		withAPI(t, setup{model: writing(4, c.model)}, func(p program) {
			a := p.start("go")
			live := a.all()
			contains(t, live[len(live)-2].data, c.last)
			equal(t, "text", p.replay(a.id()).all().text(), c.text)
		})
	})
}

func TestASecretIsNotStreamedInPieces(t *testing.T) {
	const agent = "agents: {default: {mcp: {ops: {url: 'http://ops.test/', headers: {X-Key: '${MODEL_KEY}'}}}}}"
	_, server := mcpServer("lookup")
	s := setup{yaml: agent, model: writing(9, saying("It is hunter2-hunter2, they say"))}
	s.Hosts = map[string]http.Handler{"ops.test": server}
	withAPI(t, s, func(p program) {
		equal(t, "text", p.start("go").all().text(), "It is [redacted], they say")
		equal(t, "pieces in the log", p.count("hun"), 0)
	})
}

func TestAConnectionEndsBeforeTheFunctionDoes(t *testing.T) {
	s := setup{Options: withTools(newProbe("slow", tool.ReplayNever, 400*time.Second)), model: using("slow")}
	s.Timeout = 15 * time.Minute
	withAPI(t, s, func(p program) {
		a := p.start("go")
		var last sseEvent
		heard := time.Now()
		for ev, ok := a.next(); ok; ev, ok = a.next() {
			if last = ev; time.Since(heard) > 11*time.Second {
				t.Errorf("nothing came for %s", time.Since(heard))
			}
			heard = time.Now()
		}
		contains(t, last.data, "time limit", `"code":"reconnect"`)
		equal(t, "the rest", p.replay(a.id(), "Last-Event-ID", "0").all().text(), "Done")

		late := p.do(http.MethodPost, completes, saidIn("", "go"))
		contains(t, late.json(http.StatusGatewayTimeout), late.id())
		equal(t, "may a client repeat it", late.Header.Get("X-Should-Retry"), "false")
		p.wantMetric(metrics.APIErrors, 0)
	})
}

func TestAStreamOutlastsABriefOutage(t *testing.T) {
	withAPI(t, setup{model: drafts}, func(p program) {
		reads := func(c *world.Call) bool { return c.Process.Function == world.API && c.Op == "store.Log" }
		a := p.start("go")
		p.once(reads, world.Fault{Err: world.ErrInjected})
		equal(t, "text", a.all().text(), "1:a 1:b 1:c 1:d.")

		a = p.start("again")
		p.failing(reads)
		contains(t, a.all().last().data, "could not be reached", `"code":"reconnect"`)
		lacks(t, p.replay(a.id()).json(http.StatusServiceUnavailable), world.ErrInjected.Error())
		p.wantMetric(metrics.APIErrors, 2)
	})
}

func TestAnOldExecutionIsReadBehindCheckpoints(t *testing.T) {
	withAPI(t, setup{model: writing(40, saying(strings.Repeat("x", 40)))}, func(p program) {
		a := p.start("first", "Idempotency-Key", "k")
		first := a.all()
		for range 20 {
			p.finish("more")
		}
		p.Settle()
		if head, _ := p.Store.Head(p.t.Context(), apiConversation); head.Checkpoint == 0 {
			p.t.Fatal("no checkpoint was written")
		}
		equal(t, "the replay", p.replay(a.id()).all().String(), first.String())
		equal(t, "a repeat", p.start("first", "Idempotency-Key", "k").all().String(), first.String())
		equal(t, "status", p.summary(a.id()).Status, execution.Completed)

		p.operate(conversation.Mail{Kind: mail.KindForget})
		p.replay(a.id()).json(http.StatusNotFound)
		p.do(http.MethodGet, "/run/api/conversations/c/events", "").json(http.StatusNotFound)
		contains(t, p.start("first", "Idempotency-Key", "k").json(http.StatusConflict), "forgotten")
		p.finish("afresh")
		history := p.do(http.MethodGet, "/run/api/conversations/c/events", "").until("caught-up").String()
		contains(t, history, "afresh")
		lacks(t, history, "first")
	})
}

func TestAnExecutionFailsWhenItsRecordIsRepaired(t *testing.T) {
	s, _ := guarded("")
	withAPI(t, s, func(p program) {
		id := p.finish("go")
		p.Settle()
		records, err := p.Store.Log(context.Background(), apiConversation, 0)
		must(t, err)
		records[1].Body = []byte("{")
		p.Store.(*memstore.Store).Overwrite(apiConversation, records[1])
		contains(t, p.replay(id).json(http.StatusServiceUnavailable), "unreadable")

		need, _, err := state.Diagnose(context.Background(), p.Store, apiConversation, conversation.At(time.Now()))
		must(t, err)
		p.operate(conversation.Mail{ID: mail.RepairPrefix, Kind: mail.KindRepair, Repair: &need})
		equal(t, "failure", p.summary(id).Failure.Code, string(failure.EntriesLost))
		equal(t, "one that the lost entries may have taken", p.summary(p.finish("at once")).Status, execution.Failed)
		time.Sleep(time.Minute)
		equal(t, "a new one", p.summary(p.finish("again")).Status, execution.Suspended)
	})
}

func TestAConversationsEvents(t *testing.T) {
	const route = "/run/api/conversations/c/events"
	withAPI(t, setup{model: func(c call) (*model.Response, error) {
		if c.n == 3 {
			return fail(model.Unknown)
		}
		return drafts(c)
	}}, func(p program) {
		p.once(nth(2, logs("wrote")), killAfter)
		p.start("go").until("role")
		a := p.do(http.MethodGet, route, "")
		equal(t, "history", a.until("caught-up").types(), "lifecycle request step caught-up")
		live := a.until(`"completed"`)
		contains(t, strings.ReplaceAll(live.types(), " lifecycle", ""), "text retract step text text-end")
		contains(t, live.String(), `"parts":[1]`)
		p.finish("again")
		contains(t, a.all().types(), "request", "error lifecycle reconnect")

		whole := p.do(http.MethodGet, route, "").until("caught-up")
		contains(t, whole.types(), "error lifecycle request step text retract")
		contains(t, whole[0].data, `"code":"unknown"`)
		lacks(t, whole.String(), "own words")
		for _, ev := range live {
			if ev.id != "" {
				contains(t, whole.String(), sseEvents{ev}.String())
			}
		}
		for i := 2; i < len(whole)-1; i++ {
			rest := p.do(http.MethodGet, route+"?cursor="+whole[i].id, "")
			equal(t, "after "+whole[i].id, rest.until("caught-up")[2:].String(), whole[i+1:].String())
			must(t, rest.Body.Close())
		}
		p.do(http.MethodGet, route, "", "Last-Event-ID", "999.0").json(http.StatusBadRequest)
		p.do(http.MethodGet, route+"?cursor=-1", "").json(http.StatusBadRequest)
	})
}

// A callback that comes while the model writes turns its answer into a draft.
func TestADraftIsKeptOrRetracted(t *testing.T) {
	for next, want := range map[string]string{"More.": "Draft.\n\nMore.", "REPLACE_DRAFT Other.": "Other.", "NO_REPLY": "Draft."} {
		urls := make(chan string, 1)
		s, restart := guarded("")
		s.Options = withTools(restart, deploying(func(url string) { urls <- url }))
		s.model = func(c call) (*model.Response, error) {
			if c.n == 1 {
				return use("deploy", restartCall)
			}
			return writing(6, saying([]string{"Draft.", next}[c.n-2]))(c)
		}
		withAPI(t, s, func(p program) {
			id := p.finish("go")
			p.order(id, "approvals/"+p.pendingCall(id), sayYes).json(http.StatusOK)
			live := p.replay(id)
			live.until(`"content":"D"`)
			p.callBack(<-urls, "out", http.StatusOK)
			equal(p.t, "told to reconnect", strings.Contains(live.all().String(), "reconnect"), want == "Other.")
			equal(p.t, "text", p.replay(id).all().text(), want)
		})
	}
}

func TestAStreamEndsWhenItsExecutionIsForgotten(t *testing.T) {
	withAPI(t, setup{model: func(c call) (*model.Response, error) {
		c.think(1050 * time.Millisecond) // The turn ends, and is erased, between two reads.
		return saying("Done.")(c)
	}}, func(p program) {
		a := p.start("go")
		a.until("role")
		forget := conversation.Mail{
			ID: "forget", Kind: mail.KindForget, From: "operator", Operator: true, SentAt: conversation.At(time.Now()),
		}
		must(t, p.Platform().Deliver(p.t.Context(), apiConversation, forget))
		rest := a.all().String()
		contains(t, rest, `"code":"forgotten"`)
		lacks(t, rest, "reconnect")
	})
}
