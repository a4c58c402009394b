package effect

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/intake"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/events"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// historyReplies is how many of a thread's newest replies are read on joining it, and historyText how much of each.
	historyReplies = 50
	historyText    = 4000
	// laterReplies is the room for replies that have come since the mention.
	laterReplies = 50
)

// join reads a thread around the message that asks the bot in: what was said before it, and what ingress may have
// dropped after it. A thread that cannot be read is no reason not to answer.
func (r *reader) join(ctx context.Context, ask conversation.Mail, batch []conversation.Mail, out *intake.ReadResult) {
	isRoot := ask.Message.TS == r.thread.TS && ask.Kind != mail.KindEdit
	if isRoot && ask.Message.DM { // Ingress drops nothing that is said in a direct message.
		return
	}
	excerpt, trouble := r.replies(ctx)
	if trouble != "" {
		what := "earlier messages"
		if isRoot {
			what = "replies, if any,"
		}
		out.History = append(out.History, note("The %s in this thread could not be read (%s). Say so if that matters.", what, trouble))
		return
	}
	asked := ask.Message.TS
	if ask.Kind == mail.KindEdit { // The thread has gone on since the message was first sent.
		asked = fmt.Sprintf("%d.%03d999", ask.SentAt/1000, ask.SentAt%1000)
	}
	var before []json.RawMessage
	for _, raw := range excerpt.Messages {
		m := events.ParseMessage(raw)
		switch {
		case m.TS == ask.Message.TS, slices.ContainsFunc(batch, func(other conversation.Mail) bool { return other.ID == "m:"+m.TS }):
		case events.Earlier(m.TS, asked):
			before = append(before, raw)
		case !ask.Message.DM:
			out.Missed = append(out.Missed, m.FollowUp(r.self, ask.Message.Shared)...)
		}
	}
	excess := max(len(before)-historyReplies, 0)
	excerpt.Messages, excerpt.Omitted = before[excess:], excerpt.Omitted+excess
	if ask.Message.TS == r.thread.TS {
		excerpt.Root = nil
	}
	r.history(ctx, excerpt, &out.MailRead)
}

// replies returns the end of the thread, or else why it could not be read.
func (r *reader) replies(ctx context.Context) (excerpt webapi.Excerpt, trouble string) {
	if r.bare {
		return excerpt, "it crashed or took too long"
	}
	excerpt, err := r.Slack.Replies(ctx, r.thread, historyReplies+laterReplies, "")
	if mendable(err) {
		excerpt, err = r.Slack.Replies(ctx, r.thread, historyReplies+laterReplies, "")
	}
	return excerpt, webapi.Reason(err)
}

// history reads the root first and then the newest replies, since those get the files if not all can.
func (r *reader) history(ctx context.Context, excerpt webapi.Excerpt, out *intake.MailRead) {
	if excerpt.Root != nil {
		out.History = r.earlier(ctx, excerpt.Root, out)
	}
	if excerpt.Omitted > 0 {
		const leftOut = "%d earlier replies are left out here. Say so if that matters; read_thread can fetch more."
		out.History = append(out.History, note(leftOut, excerpt.Omitted))
	}
	replies := make([][]transcript.Message, len(excerpt.Messages))
	for i, raw := range slices.Backward(excerpt.Messages) {
		replies[i] = r.earlier(ctx, raw, out)
	}
	out.History = append(out.History, slices.Concat(replies...)...)
}

func note(format string, args ...any) transcript.Message {
	return transcript.Message{Kind: transcript.Note, Parts: []model.Part{{Text: fmt.Sprintf(format, args...)}}}
}

func (r *reader) earlier(ctx context.Context, raw json.RawMessage, out *intake.MailRead) []transcript.Message {
	m := events.ParseMessage(raw)
	said := m.Said()
	from := conversation.Person{ID: m.BotID, Name: said.BotName}
	if m.BotID == "" {
		from = conversation.Person{ID: m.User, Name: r.name(ctx, m.User)}
		if m.Subtype != "tombstone" && !slices.Contains(out.People, m.User) {
			out.People = append(out.People, m.User)
		}
	}
	files, trouble := r.fetchAll(ctx, said.Files)
	text := clip.Middle(strings.TrimSpace(said.Text+"\n"+said.Quoted), historyText)
	text = strings.Join(append([]string{transcript.WithNames(text, r.namesIn(ctx, text))}, trouble...), "\n")
	if text == "" && len(files) == 0 {
		return nil
	}
	return []transcript.Message{{
		Kind: transcript.Context, From: from, TS: m.TS, SentAt: events.TimeOf(m.TS), Parts: append([]model.Part{{Text: text}}, files...),
	}}
}
