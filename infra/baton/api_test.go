package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/model"
)

const apiKey = "acme-0123456789abcdef"

// apiStack is `baton dev` with a key. Its model answers "Hold on." in two halves, and anything else with a call that
// needs approval.
type apiStack struct {
	*devProcess
	held atomic.Int32
	// release lets one answer have its second half.
	release chan struct{}
}

func startAPI(t *testing.T) *apiStack {
	s, dir := &apiStack{release: make(chan struct{}, 1)}, t.TempDir()
	server := httptest.NewServer(batontest.NewModelAPI(batontest.ModelFunc(s.generate)))
	t.Cleanup(server.Close)
	config := filepath.Join(dir, "agent.yaml")
	text := "agents: {default: {tools: {current_time: {approval: always}}}}\napi_keys: [{key: '${ACME_KEY}', project: acme}]"
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=stand-in-key", "BATON_LEASE=2s", "ACME_KEY=" + apiKey}
	s.devProcess = startDev(t, dir, env, "--config", config, "--data=")
	return s
}

func (s *apiStack) generate(ctx context.Context, req *model.Request, onText func(string)) (*model.Response, error) {
	part := model.Part{Call: &model.Call{ID: "toolu_1", Name: "current_time", Input: "{}"}}
	switch asked := model.Text(req.Messages[len(req.Messages)-1].Parts); {
	case strings.Contains(asked, "Hold on."):
		part = model.Part{Text: fmt.Sprintf("First half %d,", s.held.Add(1))}
		onText(part.Text)
		select {
		case <-s.release:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		onText(" second half.")
		part.Text += " second half."
	case strings.Contains(asked, "approved by"):
		part = model.Part{Text: "It was approved."}
	case strings.Contains(asked, "denied by") && strings.Contains(asked, "as I please"):
		part = model.Part{Text: "It was denied."}
	}
	return &model.Response{Stop: model.Finished, Parts: []model.Part{part}}, nil
}

// killWorker kills the worker that has begun on a conversation.
func (s *apiStack) killWorker(conversationID string) {
	pid, _ := strconv.Atoi(s.await(`worker (\d+) +slice began.*api:acme:default:` + conversationID)[1])
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		s.t.Fatal(err)
	}
}

// readUntil makes a request, reads its answer as far as a line with text, and leaves.
func (s *apiStack) readUntil(method, path, body, text string) (id, read string) {
	s.t.Helper()
	request, _ := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+apiKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	for lines := bufio.NewReader(response.Body); !strings.Contains(read, text); {
		line, err := lines.ReadString('\n')
		if read += line; err != nil && (err != io.EOF || !strings.Contains(read, text)) {
			s.t.Fatalf("%s ended with %v, and without %q:\n%s", path, err, text, read)
		}
	}
	return response.Header.Get("X-Workflow-Run-Id"), read
}

func TestDevStreamsAnExecutionAcrossACrash(t *testing.T) {
	t.Parallel()
	s := startAPI(t)
	if status, body := s.request(http.MethodPost, "/run/api/executions", nil); status != http.StatusUnauthorized {
		t.Errorf("with no key: %d %s", status, body)
	}
	id, _ := s.readUntil(http.MethodPost, "/run/api/executions",
		`{"conversationId": "c", "messages": [{"role": "user", "content": "Hold on."}]}`, "First half 1")
	s.killWorker("c")
	s.await(`logged.*discarded`)
	s.release <- struct{}{}

	_, whole := s.readUntil(http.MethodGet, "/run/api/executions/"+id+"/stream", "", "[DONE]")
	if strings.Count(whole, "First half") != 1 || !strings.Contains(whole, "First half 2") || strings.Count(whole, "second half.") != 1 {
		t.Errorf("the answer is not there once:\n%s", whole)
	}
	_, history := s.readUntil(http.MethodGet, "/run/api/conversations/c/events", "", "caught-up")
	if strings.Count(history, "Hold on.") != 1 {
		t.Errorf("the request is not there once:\n%s", history)
	}
}
