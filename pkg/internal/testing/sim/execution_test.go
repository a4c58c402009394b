package sim

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/failure"
	"github.com/baton-agent/baton/pkg/internal/testing/world"
	"github.com/baton-agent/baton/pkg/internal/view/execution"
)

var apiConfig = sync.OnceValue(func() *config.Config {
	c, err := config.Parse("agent.yaml", []byte(`{agents: {default: {limits: {steps: 40, wait: 2h}, tools: {"*": {expires: 30m}}}}, `+
		`api_keys: [{key: "${BATON_WAKE_KEY}", project: p}]}`)) // The one secret that every world has.
	if err != nil {
		panic(err)
	}
	return c
})

// caller is a program that starts one execution and sees it through, whatever becomes of its connections.
type caller struct {
	*sim
	own             *rand.Rand
	name, task, key string
	id              string
	// frames holds every frame that it has ever got. last and text are what it has since it last began afresh.
	frames     map[string]string
	last, text string
}

// execute plans what programs will do, beside the people in Slack.
func (s *sim) execute() {
	s.Deploy(apiConfig())
	for n := range 1 + s.dice.IntN(3) {
		steps := pick(s.dice, "", "", "pay", "pay,look ship", "guarded", "guarded", "guarded,guarded pay",
			"spawn_agent", "run_plan", "long", "look poison")
		c := &caller{
			sim: s, own: rand.New(rand.NewPCG(s.seed, uint64(n+2))), name: pick(s.dice, "a", "a", "b"),
			task: fmt.Sprintf("task-7%d [%s]", n, steps), key: fmt.Sprint(n), frames: map[string]string{},
		}
		s.at(upTo(s.dice, pick(s.dice, 300*time.Millisecond, 20*time.Second)), c.run)
	}
}

func (c *caller) note(what string) {
	defer c.lock()()
	c.seen[what]++
}

// call repeats a request until the API has not failed it. It returns nil once the run is over.
func (c *caller) call(ctx context.Context, dice *rand.Rand, method, path, body string, headers ...string) *http.Response {
	for ; !c.broken() && world.Sleep(ctx, upTo(dice, 5*time.Millisecond)); world.Sleep(ctx, upTo(dice, 5*time.Second)) {
		req, _ := http.NewRequestWithContext(ctx, method, world.APIOrigin+"/run/api/executions"+path, strings.NewReader(body))
		req.Header.Set("Authorization", "Bearer "+world.WakeKey)
		for i := 0; i < len(headers); i += 2 {
			req.Header.Set(headers[i], headers[i+1])
		}
		resp, err := c.APIClient().Do(req)
		if err != nil {
			break
		} else if resp.StatusCode < 400 || resp.StatusCode == http.StatusConflict && strings.HasSuffix(path, "/resume") {
			return resp
		}
		why, _ := io.ReadAll(resp.Body)
		if resp.Body.Close(); resp.StatusCode < 500 || strings.Contains(string(why), "unreadable") {
			c.violate(fmt.Sprintf("%s %s answered %d %s", method, path, resp.StatusCode, why))
		}
	}
	return nil
}

// get is call, until a whole JSON body has come.
func (c *caller) get(ctx context.Context, dice *rand.Rand, method, path, body string, into any) bool {
	for {
		resp := c.call(ctx, dice, method, "/"+c.id+path, body)
		if resp == nil {
			return false
		}
		err := json.NewDecoder(resp.Body).Decode(into)
		if resp.Body.Close(); err == nil {
			return true
		}
	}
}

func (c *caller) run(ctx context.Context) {
	body := fmt.Sprintf(`{"conversationId": %q, "messages": [{"role": "user", "content": %q}]}`, c.name, c.task)
	for range pick(c.own, 1, 1, 2) { // It may not trust the first answer.
		resp := c.call(ctx, c.own, http.MethodPost, "", body, "Idempotency-Key", c.key)
		if resp == nil {
			return
		}
		id := resp.Header.Get("X-Workflow-Run-Id")
		c.id = cmp.Or(c.id, id)
		if c.id != id {
			c.violate("one Idempotency-Key gave two executions")
		}
		c.last, c.text = "", ""
		c.read(resp, 3)
		resp.Body.Close()
	}
	if c.own.IntN(8) == 0 {
		dice := rand.New(rand.NewPCG(c.seed, c.own.Uint64()))
		c.at(upTo(dice, 5*time.Second), func(ctx context.Context) { c.get(ctx, dice, http.MethodPost, "/cancel", "", new(any)) })
	}
	decided := ""
	for resumes := 0; c.follow(ctx); {
		var s execution.Progress
		switch {
		case !c.get(ctx, c.own, http.MethodGet, "", "", &s):
			return
		case len(s.Pending) > 0 && s.Pending[0].ID == decided:
			c.violate(decided + " was decided, and is still pending")
			return
		case len(s.Pending) > 0:
			decided = s.Pending[0].ID
			c.decideTwice(ctx, decided)
		case s.Failure != nil && s.Failure.Disposition != failure.TerminalKilled && (resumes < 3 || s.Status == execution.Suspended):
			resumes++
			world.Sleep(ctx, 20*time.Second)
			c.get(ctx, c.own, http.MethodPost, "/resume", "", new(any))
			c.note("execution resumed")
		case s.Ended():
			c.conclude(ctx, s)
			return
		}
	}
}

// follow reconnects until a stream has come to its end.
func (c *caller) follow(ctx context.Context) bool {
	for {
		resp := c.call(ctx, c.own, http.MethodGet, "/"+c.id+"/stream", "", "Last-Event-ID", c.last)
		if resp == nil {
			return false
		}
		done := c.read(resp, pick(c.own, 2, 5, 100))
		if resp.Body.Close(); done {
			return true
		}
		world.Sleep(ctx, upTo(c.own, pick(c.own, time.Second, 20*time.Second)))
	}
}

// read takes up to limit events, and reports whether the stream said that it was done.
func (c *caller) read(resp *http.Response, limit int) bool {
	id := ""
	for lines := bufio.NewReader(resp.Body); limit > 0; {
		line, err := lines.ReadString('\n')
		name, data, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch {
		case err != nil, data == "[DONE]":
			return err == nil
		case line == "\n":
			id, limit = "", limit-1
		case name == "id":
			id = data
		case name == "data" && id != "":
			c.take(id, data)
		}
	}
	return false
}

func (c *caller) take(id, data string) {
	if was, ok := c.frames[id]; ok && was != data {
		c.violate(fmt.Sprintf("frame %s of %s was %.200s, and is now %.200s", id, c.id, was, data))
	}
	var chunk struct {
		Error   struct{ Code string }
		Choices []struct{ Delta struct{ Content string } }
	}
	_ = json.Unmarshal([]byte(data), &chunk) // One that is not JSON leaves its text missing.
	c.frames[id], c.last = data, id
	if chunk.Error.Code == "reconnect" {
		c.last, c.text = "", ""
		c.note("execution told of a discard")
	}
	for _, choice := range chunk.Choices {
		c.text += choice.Delta.Content
	}
}

// decideTwice approves and denies at once.
func (c *caller) decideTwice(ctx context.Context, call string) {
	var got [2]struct{ Success, Approved, AlreadyProcessed bool }
	var both sync.WaitGroup
	for i, approved := range []bool{true, c.own.IntN(2) == 0} {
		dice := rand.New(rand.NewPCG(c.seed, c.own.Uint64()))
		both.Go(func() {
			c.get(ctx, dice, http.MethodPost, "/approvals/"+call, fmt.Sprintf(`{"approved": %t}`, approved), &got[i])
		})
	}
	both.Wait()
	if a, b := got[0], got[1]; a.Success && b.Success && (a.Approved != b.Approved || !a.AlreadyProcessed && !b.AlreadyProcessed) {
		c.violate(fmt.Sprintf("two decisions on %s were answered %+v", call, got))
	}
	c.note("execution decided")
}

// conclude holds the text that the program has pieced together against the log.
func (c *caller) conclude(ctx context.Context, s execution.Progress) {
	if !c.follow(ctx) { // It may have ended since the stream did.
		return
	}
	defer c.lock()()
	st, requests, turn, answer := c.story(conversation.ID("api:p:default:"+c.name)), 0, 0, ""
	for id, m := range st.taken {
		if m.Message != nil && m.Message.Text == c.task {
			requests, turn = requests+1, st.routes[id].Turn
		}
	}
	for _, entry := range st.log {
		for _, ev := range entry.Events {
			if ev, ok := ev.(*conversation.TurnAnswered); ok && ev.Turn == turn {
				answer += ev.Text
			}
		}
	}
	switch completed := s.Status == execution.Completed; {
	case requests != 1:
		c.failf("the log has the request of %s %d times", c.id, requests)
	case completed && st.endings[turn] != conversation.Answered:
		c.failf("%s is completed, and its turn ended as %q", c.id, st.endings[turn])
	case completed && strings.Join(strings.Fields(c.text), "") != strings.Join(strings.Fields(answer), ""):
		c.failf("%s answered %.200q, and its caller has %.200q", c.id, answer, c.text)
	}
	c.seen["execution "+string(s.Status)]++
}

func TestSeedsWithExecutions(t *testing.T) {
	with := variant{more: (*sim).execute, trace: *only != 0}
	if *only != 0 {
		o := play(t, *only, with)
		if t.Log("\n" + strings.Join(o.trace, "\n")); o.violation != "" {
			t.Error(o.violation)
		}
		return
	}
	t.Parallel()
	seen, failures := map[string]int{}, 0
	for seed := *first; seed < *first+*seeds/10 && failures < 5; seed++ {
		o := play(t, seed, with)
		if o.violation != "" {
			failures++
			t.Errorf("%s\nreplay: go test ./pkg/internal/testing/sim -run TestSeedsWithExecutions -v -seed %d", o.violation, seed)
		}
		for _, what := range []string{"completed", "failed", "decided", "resumed", "told of a discard"} {
			seen[what] += o.seen["execution "+what]
		}
	}
	t.Logf("%d seeds: %v", *seeds/10, seen)
	for what, n := range seen {
		if n == 0 && *seeds >= quickSeeds {
			t.Errorf("no seed led to an execution that was %s", what)
		}
	}
}
