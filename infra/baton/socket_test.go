package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/baton-agent/baton/pkg/batontest"
)

const appToken = "xapp-stand-in"

// socketSlack is the Slack stand-in with Socket Mode before it.
type socketSlack struct {
	*batontest.Slack
	t     *testing.T
	env   []string
	conns chan *websocket.Conn
	sent  int
}

func newSocketSlack(t *testing.T) *socketSlack {
	s := &socketSlack{Slack: batontest.NewSlack(batontest.SlackOptions{}), t: t, conns: make(chan *websocket.Conn, 8)}
	mux := http.NewServeMux()
	mux.Handle("/api/", s.Slack)
	mux.HandleFunc("POST /api/apps.connections.open", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Header.Get("Authorization") != "Bearer "+appToken {
			fmt.Fprint(w, `{"ok": false, "error": "invalid_auth"}`)
			return
		}
		fmt.Fprintf(w, `{"ok": true, "url": "ws://%s/link"}`, r.Host)
	})
	mux.HandleFunc("/link", func(w http.ResponseWriter, r *http.Request) {
		upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
		if conn, err := upgrader.Upgrade(w, r, nil); err == nil && conn.WriteJSON(map[string]string{"type": "hello"}) == nil {
			s.conns <- conn
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.env = []string{"SLACK_API_URL=" + server.URL + "/api/", "SLACK_BOT_TOKEN=" + batontest.SlackToken}
	return s
}

func (s *socketSlack) write(conn *websocket.Conn, e batontest.SlackEvent) (id string) {
	s.sent++
	kind, id := "events_api", fmt.Sprint("envelope-", s.sent)
	if e.Type == "block_actions" {
		kind = "interactive"
	}
	if err := conn.WriteJSON(map[string]any{"type": kind, "envelope_id": id, "payload": e.Body}); err != nil {
		s.t.Fatal(err)
	}
	return id
}

// send requires that each event is the next to be acknowledged.
func (s *socketSlack) send(conn *websocket.Conn, events ...batontest.SlackEvent) {
	s.t.Helper()
	for _, e := range events {
		id, ack := s.write(conn, e), map[string]any{}
		if err := conn.ReadJSON(&ack); err != nil || ack["envelope_id"] != id {
			s.t.Fatalf("%s was acknowledged with %v, %v", id, ack, err)
		}
	}
}

func (s *socketSlack) post(thread, text string) (found batontest.SlackMessage) {
	s.t.Helper()
	if err := s.Wait(s.t.Context(), func() bool {
		posts := s.BotPosts("C1", thread)
		i := slices.IndexFunc(posts, func(m batontest.SlackMessage) bool { return strings.Contains(m.Text, text) })
		if i >= 0 {
			found = posts[i]
		}
		return i >= 0
	}); err != nil {
		s.t.Fatal(err)
	}
	return found
}

func TestSocketMode(t *testing.T) {
	t.Parallel()
	s, dir := newSocketSlack(t), t.TempDir()
	out, err := batonProcess(t, dir, append(s.env, "SLACK_APP_TOKEN=xapp-wrong"),
		"dev", "--socket-mode", "--addr", "127.0.0.1:0", "--data=").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "invalid_auth; check SLACK_APP_TOKEN") || strings.Contains(string(out), "xapp-wrong") {
		t.Errorf("with a wrong token: %v, %s", err, out)
	}
	if err := os.WriteFile(filepath.Join(dir, "agent.yaml"),
		[]byte("agents: {default: {tools: {current_time: {approval: always}}}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	d := startDev(t, dir, append(s.env, "SLACK_APP_TOKEN="+appToken), "--socket-mode", "--config", "agent.yaml")
	conn := <-s.conns
	defer conn.Close()
	s.write(conn, batontest.SlackEvent{Body: json.RawMessage(`"no event"`)})
	d.await("not acknowledged: ingress answered 400")
	s.send(conn, batontest.SlackEvent{Body: json.RawMessage(`{"type": "event_callback", "event": {"type": "unheard_of"}}`)})
	thread, events := s.Mention("C1", "", "U1", "call current_time {}")
	s.send(conn, events...)
	click, err := s.Click(s.post(thread, "asks to run"), "U1", "Approve")
	if err != nil {
		t.Fatal(err)
	}

	if err := conn.WriteJSON(map[string]string{"type": "disconnect", "reason": "refresh_requested"}); err != nil {
		t.Fatal(err)
	}
	next := <-s.conns
	defer next.Close()
	s.send(next, click...)
	s.post(thread, "You said")
	if err := d.end(syscall.SIGINT); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
}
