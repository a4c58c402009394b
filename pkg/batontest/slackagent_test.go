package batontest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/batontest"
)

func slackChunk(text string) string { return `chunks=[{"type":"markdown_text","text":"` + text + `"}]` }

// stream starts one, and returns the argument that names it.
func (w *workspace) stream(args ...string) string {
	w.t.Helper()
	args = append(args, "thread_ts="+w.root, "recipient_user_id=UANN", "recipient_team_id="+batontest.SlackTeam)
	return "ts=" + w.ok("chat.startStream", args...).at("ts")
}

func TestSlackStreams(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	w.ok("agents.sessions.setStatus", "thread_ts="+w.root, "status=processing")
	ts := w.stream(slackChunk("a <!he"), slackTagged)
	w.same("at the start", []any{w.last().Streaming, w.last().Tag}, []any{true, ""})
	w.ok("chat.appendStream", ts, slackChunk("re>"))
	w.ok("chat.appendStream", ts, slackChunk("re>"))
	w.refuses("streaming_mode_mismatch", "chat.appendStream", ts, "markdown_text=b")
	w.refuses("invalid_chunks", "chat.appendStream", ts, `chunks=[{"type":"video"}]`)
	w.refuses("msg_too_long", "chat.appendStream", ts, slackChunk(strings.Repeat("x", 11000)))
	w.refuses("streaming_state_conflict", "chat.update", ts, "text=b")
	w.refuses("streaming_state_conflict", "chat.delete", ts)
	w.ok("chat.stopStream", ts, slackChunk("."), slackTagged)
	m := w.last()
	w.same("at the end", []any{m.Text, m.Pinged, m.Streaming, m.Tag, w.Session("C1", w.root).Status},
		[]any{"a <!here>re>.", []string{"here"}, false, "t1", "active"})
	w.refuses("message_not_in_streaming_state", "chat.stopStream", ts)
	w.refuses("message_not_owned_by_app", "chat.appendStream", "ts="+w.root, slackChunk("a"))
}

func TestSlackStreamsNeedARecipientInChannels(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	w.refuses("missing_recipient_team_id", "chat.startStream", "thread_ts="+w.root, "recipient_user_id=UANN")
	w.refuses("missing_recipient_user_id", "chat.startStream", "thread_ts="+w.root, "recipient_team_id=T1")
	direct, _ := w.Say("D1", "", "UANN", "hi")
	w.refuses("invalid_thread_ts", "chat.startStream", "channel=D1")
	w.ok("chat.startStream", "channel=D1", "thread_ts="+direct)
}

func TestSlackClosesAnActiveStreamAfterFiveMinutes(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	ts := w.stream()
	w.pass(5*time.Minute - time.Second)
	w.ok("chat.appendStream", ts, slackChunk("a"))
	w.pass(time.Second)
	w.refuses("message_not_in_streaming_state", "chat.appendStream", ts, slackChunk("b"))
	w.refuses("message_not_in_streaming_state", "chat.stopStream", ts)
	w.ok("chat.update", ts, "text=whole")
}

func TestSlackStopButtonHaltsStreamsAndLeavesTheStatus(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	w.ok("agents.sessions.setStatus", "thread_ts="+w.root, "status=processing")
	ts := w.stream()
	e := slackDocOf(w.PressStop("C1", w.root, "UBOB")[0].Body)
	w.same("event", []string{e.at("event.type"), e.at("event.thread_ts"), e.at("event.user"), "ts=" + e.at("event.streaming_message_ts")},
		[]string{"agent_session_stopped", w.root, "UBOB", ts})
	w.refuses("stopped_by_user", "chat.appendStream", ts, slackChunk("a"))
	w.same("status", w.Session("C1", w.root).Status, "processing")
}

func TestSlackSessions(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	const set = "agents.sessions.setStatus"
	thread := "thread_ts=" + w.root
	w.refuses("invalid_arguments", set, thread, "status=busy")
	w.refuses("invalid_arguments", set, thread, "status=active", "title="+strings.Repeat("é", 201))
	w.refuses("invalid_thread_ts", set, "status=active")
	w.ok(set, thread, "status=active", "title=First")
	w.ok(set, thread, "status=processing", "title=Second")
	w.reply("text=done")
	w.pass(time.Hour - time.Second)
	s := w.Session("C1", w.root)
	w.same("after a post", s.Status+" "+s.Title, "processing First")
	w.pass(time.Second)
	w.same("after an hour", w.Session("C1", w.root).Status, "active")

	newWorkspace(t, batontest.SlackOptions{Disabled: []string{set}}).refuses("feature_disabled", set, thread, "status=active")
}

func TestSlackOlderStatusEnds(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	for how, end := range map[string]func(){
		"after two minutes":    func() { w.pass(2 * time.Minute) },
		"with an empty status": func() { w.ok("assistant.threads.setStatus", "thread_ts="+w.root) },
		"with a reply":         func() { w.reply("text=done") },
	} {
		w.ok("assistant.threads.setStatus", "thread_ts="+w.root, "status=is working")
		w.same("activity", w.Session("C1", w.root).Activity, "is working")
		end()
		w.same("activity "+how, w.Session("C1", w.root).Activity, "")
	}
}

func TestSlackTakesFourPrompts(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	prompts := func(n int) string {
		return "prompts" + strings.TrimPrefix(slackBlocks(n, `{"title":"T","message":"m"}`), "blocks")
	}
	w.ok("assistant.threads.setSuggestedPrompts", prompts(4))
	w.refuses("invalid_arguments", "assistant.threads.setSuggestedPrompts", prompts(5))
	w.same("prompts", w.Session("C1", "").Prompts, []string{"m", "m", "m", "m"})
}

func TestSlackHome(t *testing.T) {
	w := newWorkspace(t, batontest.SlackOptions{})
	view := func(n int, block string) string {
		return `view={"type":"home","blocks":` + strings.TrimPrefix(slackBlocks(n, block), "blocks=") + "}"
	}
	opened := slackDocOf(w.OpenHome("UANN", "messages")[0].Body)
	w.same("event", opened.at("event.type")+" "+opened.at("event.tab"), "app_home_opened messages")
	section := slackSection("mrkdwn", "a", true)
	w.ok("views.publish", "user_id=UANN", view(100, section))
	w.refuses("invalid_arguments", "views.publish", "user_id=UANN", view(101, section))
	w.refuses("invalid_arguments", "views.publish", "user_id=UANN", view(1, `{"type":"markdown","text":"a"}`))
	w.same("home", w.Home("UANN").Text+"\n", strings.Repeat("a\n", 100))
}
