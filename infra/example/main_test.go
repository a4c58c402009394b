package main

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/infra/internal/stack"
	"github.com/baton-agent/baton/pkg/api"
	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/heartbeat"
	"github.com/baton-agent/baton/pkg/ingress"
	"github.com/baton-agent/baton/pkg/tool"
)

// TestMain lets the local stack run the test binary as each function, with the example's main as the worker.
// It is also the worker that a check asks for its tools.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "function" {
		map[string]func(){"worker": main, "ingress": ingress.Main, "heartbeat": heartbeat.Main, "api": api.Main}[os.Args[2]]()
	}
	if os.Getenv("BATON_LIST_TOOLS") != "" {
		main()
	}
	m.Run()
}

func TestTheToolAnswersInSlack(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute) // Only to turn a hang into a failure.
	defer cancel()
	opts := stack.Scratch("agents: {default: {models: [demo]}}", 10*time.Second)
	opts.Workers = 1
	s, err := stack.Start(ctx, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })

	ask := func(text string) string {
		thread, events := s.Slack.Mention(stack.Channel, "", stack.User, text)
		s.Slack.Send(events...)
		return thread
	}
	firstPost := func(thread string, fits func(batontest.SlackMessage) bool) batontest.SlackMessage {
		t.Helper()
		if s.Slack.Wait(ctx, func() bool { return slices.ContainsFunc(s.Slack.Replies(stack.Channel, thread), fits) }) != nil {
			t.Fatalf("the thread has only %+v", s.Slack.Thread(stack.Channel, thread))
		}
		posts := s.Slack.Replies(stack.Channel, thread)
		return posts[slices.IndexFunc(posts, fits)]
	}
	anything := func(batontest.SlackMessage) bool { return true }

	staging := ask(`call restart_service {"service": "checkout"}`)
	if reply := firstPost(staging, anything); !strings.Contains(reply.Text, "Restarted checkout for "+stack.User) {
		t.Errorf("a restart in staging was answered with %q", reply.Text)
	}

	production := ask(`call restart_service {"service": "billing", "env": "production"}`)
	card := firstPost(production, anything)
	click, err := s.Slack.Click(card, stack.User, "Approve")
	if err != nil {
		t.Fatalf("a restart in production was answered with %q: %v", card.Text, err)
	}
	s.Slack.Send(click...)
	firstPost(production, func(m batontest.SlackMessage) bool {
		return strings.Contains(m.Text, "Restarted billing for "+stack.User)
	})
}

func TestCheckFindsOnlyTheCallThatRan(t *testing.T) {
	args := restartArgs{Service: "checkout"}
	if _, err := restart.Run(t.Context(), tool.Call{IdempotencyKey: "ran"}, args); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]bool{"ran": true, "lost": false} {
		if _, done, err := restart.Check(t.Context(), tool.Call{IdempotencyKey: key}, args); done != want || err != nil {
			t.Errorf("the call %q: done is %t, with %v", key, done, err)
		}
	}
}

func TestTheManualShowsThisProgram(t *testing.T) {
	page, err := os.ReadFile("../../specs/tools.md")
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile("main.go")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(page), "```go\n"+string(source)+"```\n") {
		t.Error("the listing in specs/tools.md differs from main.go")
	}
}
