package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/baton-agent/baton/infra/internal/emulator"
	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/model"
)

func (d *devProcess) request(method, path string, form url.Values) (status int, body string) {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), method, d.url+path+"?"+form.Encode(), nil)
	if err != nil {
		d.t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		d.t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		d.t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

type standInThread struct {
	Thread   string
	Answered bool
	Messages []struct{ Text, Tag string }
}

func (d *devProcess) thread(method, path string, form url.Values) (thread standInThread) {
	d.t.Helper()
	if status, body := d.request(method, path, form); json.Unmarshal([]byte(body), &thread) != nil {
		d.t.Fatalf("%s: %d %s", path, status, body)
	}
	return thread
}

// anthropicEnv serves the demo model as Anthropic's API. Each call first goes through hold.
func anthropicEnv(t *testing.T, hold func(context.Context)) []string {
	api := batontest.NewModelAPI(batontest.ModelFunc(func(
		ctx context.Context, req *model.Request, onText func(string),
	) (*model.Response, error) {
		hold(ctx)
		return batontest.DemoModel().Generate(ctx, req, onText)
	}))
	api.RequireKey("stand-in-key")
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	return []string{"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=stand-in-key"}
}

func TestDevFinishesAfterCtrlCWhatItBeganBefore(t *testing.T) {
	t.Parallel()
	var stall atomic.Bool
	stalled := make(chan struct{})
	dir, env := t.TempDir(), append(anthropicEnv(t, func(ctx context.Context) {
		if stall.Swap(false) {
			close(stalled)
			<-ctx.Done()
		}
	}), "BATON_LEASE=2s")

	d := startDev(t, dir, env)
	if status, _ := d.request(http.MethodGet, "/healthz", nil); status != http.StatusOK {
		t.Errorf("/healthz answered %d", status)
	}
	first := d.thread(http.MethodPost, "/standin/say", url.Values{"text": {"first"}, "wait": {"2m"}})
	if !first.Answered {
		t.Fatalf("no answer: %+v", first)
	}
	if out, err := batonProcess(t, dir, nil, "dev", "--addr", "127.0.0.1:0").CombinedOutput(); err == nil ||
		!strings.Contains(string(out), "is in use") {
		t.Errorf("a second stack on the same data: %v, %s", err, out)
	}
	stall.Store(true)
	d.thread(http.MethodPost, "/standin/say", url.Values{"text": {"second"}, "thread": {first.Thread}})
	<-stalled
	if err := d.end(syscall.SIGINT); err != nil {
		t.Fatalf("after Ctrl-C: %v", err)
	}

	d = startDev(t, dir, env)
	var replies []string
	for _, m := range d.thread(http.MethodGet, "/standin/thread", url.Values{"thread": {first.Thread}, "wait": {"2m"}}).Messages {
		if strings.Contains(m.Text, "You said") {
			replies = append(replies, m.Text)
		}
	}
	if len(replies) != 2 || !strings.Contains(replies[1], "second") || !strings.Contains(replies[1], "1 earlier question") {
		t.Errorf("replies: %q, want the first and then one that remembers it", replies)
	}
}

func TestDevUsesAnotherSlackAndEmulatorWithFourWorkersAtOnce(t *testing.T) {
	t.Parallel()
	const workers = 4
	var calls atomic.Int32
	together := make(chan struct{})
	env := anthropicEnv(t, func(ctx context.Context) {
		if calls.Add(1) == workers {
			close(together)
		}
		select {
		case <-together:
		case <-ctx.Done():
		}
	})
	aws := emulator.Start()
	t.Cleanup(func() { _ = aws.Close() })
	slack := batontest.NewSlack(batontest.SlackOptions{})
	server := httptest.NewServer(slack)
	t.Cleanup(server.Close)
	env = append(env, "SLACK_API_URL="+server.URL+"/api", "SLACK_BOT_TOKEN="+batontest.SlackToken,
		"SLACK_SIGNING_SECRET="+batontest.SlackSigningSecret)
	d := startDev(t, t.TempDir(), env, "--aws-endpoint", aws.URL, "--workers", strconv.Itoa(workers))

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	threads := map[string]string{}
	for i := range workers {
		channel := fmt.Sprint("C", i)
		ts, events := slack.Mention(channel, "", "U1", "hello")
		if threads[channel] = ts; slack.Deliver(ctx, nil, d.url, events...) != nil {
			t.Fatal("ingress did not take the mention")
		}
	}
	for channel, ts := range threads {
		if slack.Wait(ctx, func() bool { return strings.Contains(fmt.Sprint(slack.BotPosts(channel, ts)), "You said") }) != nil {
			t.Fatalf("no reply in %s after %d model calls", channel, calls.Load())
		}
	}
	items, err := dynamodb.NewFromConfig(emulator.Config(aws.URL)).Scan(ctx, &dynamodb.ScanInput{TableName: new("baton-local")})
	if err != nil || items.Count < workers {
		t.Errorf("the other emulator's table: %+v, %v", items, err)
	}
	if status, _ := d.request(http.MethodPost, "/standin/say", url.Values{"text": {"hello"}}); status != http.StatusNotFound {
		t.Errorf("the stand-in is served beside another Slack: %d", status)
	}
	if err := d.end(syscall.SIGTERM); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
}

// Each function here starts a child of its own, and all of them hold a pipe open. It closes when the last is gone.
func TestNoProcessOutlivesDev(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			fifo := filepath.Join(dir, "alive")
			self, _ := os.Executable() // startDev checks it.
			for _, name := range []string{"ingress", "worker", "heartbeat", "api"} {
				script := fmt.Sprintf("#!/bin/sh\nexec 3>'%s'\nsleep 600 >/dev/null 2>&1 &\necho $$ >&3\nexec '%s' function %s\n",
					fifo, self, name)
				writeProgram(t, filepath.Join(dir, name), script)
			}
			holder, alive := openFIFO(t, fifo)
			d := startDev(t, dir, []string{"PATH=" + os.Getenv("PATH")}, "--functions", dir)
			var frozen int
			if _, err := fmt.Fscanln(alive, &frozen); err != nil || syscall.Kill(frozen, syscall.SIGSTOP) != nil {
				t.Fatalf("freeze process %d: %v", frozen, err)
			}
			holder.Close()
			if err := d.end(signal); (err == nil) != (signal == syscall.SIGINT) {
				t.Errorf("exit: %v", err)
			}
			_ = alive.SetReadDeadline(time.Now().Add(time.Minute)) // Where a pipe has none, the test's own limit applies.
			if _, err := io.ReadAll(alive); err != nil {
				t.Errorf("a process is still alive: %v", err)
			}
		})
	}
}

// writeProgram keeps forks out meanwhile: a child that inherited the open file would make it too busy to run.
func writeProgram(t *testing.T, path, text string) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

// openFIFO returns a writer too, without which opening the reader would block.
func openFIFO(t *testing.T, path string) (writer, reader *os.File) {
	t.Helper()
	err := syscall.Mkfifo(path, 0o600)
	if err == nil {
		writer, err = os.OpenFile(path, os.O_RDWR, 0)
	}
	if err == nil {
		reader, err = os.Open(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close() })
	return writer, reader
}

func TestDevSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ env, args, want string }{
		{"", "--port 1", "unknown flag: --port"},
		{"", "--worker-timeout 1h", "--worker-timeout is 1h0m0s"},
		{"", "--config misspelt.yaml", `misspelt.yaml:3: agents.default.modles is not a known key; did you mean "models"?`},
		{"", "--config unguarded.yaml", `"ask_usr", which matches no Go or built-in tool; did you mean "ask_user"?`},
		{"", "--config policy.yaml", `policy.yaml:1: agents.default.tools has "run_paln", which matches no Go or built-in tool`},
		{"", "--functions .", "worker is not a program"},
		{"BATON_LEASE=1s", "", `BATON_LEASE is "1s"`},
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"misspelt.yaml":  "agents:\n  default:\n    modles: [demo]\n",
			"unguarded.yaml": "agents: {default: {}}\ntools: {ask_usr: {approval: always}}\n",
			"policy.yaml":    "agents: {default: {tools: {run_paln: {approvers: [U012AB3CD]}}}}\n",
		} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		cmd := batonProcess(t, dir, strings.Fields(c.env), strings.Fields("dev --addr 127.0.0.1:0 --data= "+c.args)...)
		exit := exitFailed
		if strings.HasPrefix(c.want, "unknown flag") || strings.HasPrefix(c.want, "--worker-timeout") {
			exit = exitUsage
		}
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exit || !strings.Contains(string(out), c.want) {
			t.Errorf("%s %s: %v, and no %q in:\n%s", c.env, c.args, cmd.ProcessState, c.want, out)
		}
	}
}
