package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const bankConfig = `
agents:
  default:
    models: [demo]
    mcp:
      bank:
        url: %s
        tools:
          pay: {approval: never}
`

func TestKillingDevInAnUnsafeToolLosesNothingAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	var payments atomic.Int32
	var victim atomic.Pointer[os.Process]
	killed := make(chan struct{})
	bank := mcp.NewServer(&mcp.Implementation{Name: "bank", Version: "1"}, nil)
	pay := func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		if payments.Add(1) == 1 {
			_ = victim.Load().Kill()
			<-killed
		}
		return &mcp.CallToolResult{}, nil, nil
	}
	mcp.AddTool(bank, &mcp.Tool{Name: "pay"}, pay)
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return bank }, nil))
	t.Cleanup(server.Close)
	dir, env := t.TempDir(), []string{"BATON_LEASE=2s"}
	if err := os.WriteFile(filepath.Join(dir, "agent.yaml"), fmt.Appendf(nil, bankConfig, server.URL), 0o600); err != nil {
		t.Fatal(err)
	}

	d := startDev(t, dir, env, "--config", "agent.yaml")
	victim.Store(d.cmd.Process)
	first := d.thread(http.MethodPost, "/standin/say", url.Values{"text": {"first"}, "wait": {"2m"}})
	// The kill may come before this request's answer does.
	_ = d.post("/standin/say", url.Values{"text": {"call bank_pay {}"}, "thread": {first.Thread}})
	_ = d.end(syscall.Signal(0)) // This sends nothing, and waits for the tool's kill.
	close(killed)
	_ = startDev(t, dir, env, "--config", "agent.yaml").end(syscall.SIGKILL)

	d = startDev(t, dir, env, "--config", "agent.yaml")
	d.thread(http.MethodGet, "/standin/thread", url.Values{"thread": {first.Thread}, "wait": {"2m"}})
	thread := fmt.Sprint(d.thread(http.MethodGet, "/standin/thread", url.Values{"thread": {first.Thread}}).Messages)
	if n := payments.Load(); n != 1 {
		t.Errorf("the tool ran %d times", n)
	}
	if strings.Count(thread, "The outcome of `bank_pay` is unknown") != 1 || strings.Count(thread, "You said: “first”") != 1 {
		t.Errorf("want the first answer and one notice of the unknown outcome, in %s", thread)
	}
}

// post is for a request that may fail.
func (d *devProcess) post(path string, form url.Values) error {
	req, err := http.NewRequestWithContext(d.t.Context(), http.MethodPost, d.url+path, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	return nil
}

func TestEveryAcknowledgedWriteSurvivesAKillOfDev(t *testing.T) {
	t.Parallel()
	const writesBeforeKill = 10
	dir, env := t.TempDir(), []string{"SLACK_BOT_TOKEN=xoxb-test"}
	d := startDev(t, dir, env)
	thread := d.thread(http.MethodPost, "/standin/say", url.Values{"text": {"hello"}, "mention": {"false"}}).Thread
	ctx := t.Context()
	writers := map[string]*writer{
		"row": rowWriter(ctx), "object": objectWriter(ctx), "message": messageWriter(ctx), "deletion": deletionWriter(ctx),
		"post": postWriter(thread),
	}

	// Each writer has a round in which the kill follows its acknowledgement at once, while the others are in mid-write.
	for _, killer := range writers {
		var writing sync.WaitGroup
		for _, w := range writers {
			writing.Go(func() {
				for count := 1; ; count++ {
					w.tried++
					if w.write(d, w.tried) != nil {
						_ = d.cmd.Process.Kill() // Nobody else may be left to do it.
						return
					}
					w.acknowledged = append(w.acknowledged, w.tried)
					if w == killer && count == writesBeforeKill {
						_ = d.cmd.Process.Kill()
					}
				}
			})
		}
		writing.Wait()
		_ = d.end(syscall.SIGKILL) // Its lock is free once it is gone.
		killWhileStarting(t, dir, env)
		d = startDev(t, dir, env)
		if len(killer.acknowledged) < writesBeforeKill {
			t.Fatal("a write failed before the kill")
		}
		for kind, w := range writers {
			for _, n := range w.acknowledged {
				if !w.has(d, n) {
					t.Errorf("%s %d of %d was acknowledged, and is lost or changed", kind, n, w.tried)
				}
			}
		}
	}
}

// killWhileStarting kills a `baton dev` that has restored its data in memory, and has not had the time to save it.
func killWhileStarting(t *testing.T, dir string, env []string) {
	t.Helper()
	functions := t.TempDir()
	writeProgram(t, filepath.Join(functions, "worker"), "#!/bin/sh\nkill -s KILL $PPID\n")
	cmd := batonProcess(t, dir, env, "dev", "--addr", "127.0.0.1:0", "--functions", functions)
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.Exited() {
		t.Fatalf("it ended by itself: %s", out)
	}
}
