package webapi

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/slack-go/slack"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/render"
)

// maxStream is the most bytes that are streamed, with a margin below where Slack refuses.
const maxStream = 9000

const notStreaming = "message_not_in_streaming_state"

// Recipient is who a stream is for. Slack requires one in channels.
type Recipient struct {
	// Team defaults to the bot's.
	User, Team string
}

// Stream is a post that is being written. It is not safe for concurrent use.
type Stream struct {
	// TS is the post's timestamp.
	TS string

	thread   conversation.Thread
	pingable []string
	shown    string
	// broken is why the stream takes no more appends.
	broken error
}

// showable returns as much of an unfinished text as may be streamed.
func showable(text string, pingable []string) string {
	end := min(len(text), maxStream)
	for i := max(end-utf8.UTFMax+1, 0); i < end; i++ {
		if utf8.RuneStart(text[i]) && !utf8.FullRuneInString(text[i:end]) {
			end = i
		}
	}
	return render.SafePrefix(strings.ToValidUTF8(text[:end], "\uFFFD"), pingable)
}

// chunk always uses chunks, since Slack refuses a stream that mixes them with bare text.
func chunk(text string) slack.MsgOption {
	if text == "" {
		return slack.MsgOptionCompose()
	}
	return slack.MsgOptionChunks(slack.NewMarkdownTextChunk(text))
}

// StartStream opens a post with the start of m.Text, and takes m.Pingable for the whole stream. It is decoration.
// After an Unsure error a stream may be open, which [Client.RemoveStreams] finds.
func (c *Client) StartStream(ctx context.Context, thread conversation.Thread, to Recipient, m Message) (*Stream, error) {
	if to.Team == "" {
		self, err := c.Self(ctx)
		if err != nil {
			return nil, err
		}
		to.Team = self.Team
	}
	s := &Stream{thread: thread, pingable: m.Pingable, shown: showable(m.Text, m.Pingable)}
	err := c.call(ctx, request{method: "chat.startStream", decoration: true}, func(ctx context.Context, api caller) (err error) {
		_, s.TS, err = api.StartStreamContext(ctx, thread.Channel, slack.MsgOptionTS(thread.TS), chunk(s.shown), noUnfurls(),
			slack.MsgOptionRecipientUserID(to.User), slack.MsgOptionRecipientTeamID(to.Team))
		if err == nil && s.TS == "" {
			return &surface.Error{Reason: ReasonNoAnswer, Retry: true, Unsure: true}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// AppendStream shows more. It takes the whole text so far, so a call that was throttled or left out loses nothing.
// It is decoration, and whatever its error, [Client.StopStream] still completes the post.
func (c *Client) AppendStream(ctx context.Context, s *Stream, textSoFar string) error {
	more, continues := strings.CutPrefix(showable(textSoFar, s.pingable), s.shown)
	if s.broken != nil || !continues || more == "" {
		return s.broken
	}
	err := c.call(ctx, request{method: "chat.appendStream", decoration: true}, func(ctx context.Context, api caller) error {
		_, _, err := api.AppendStreamContext(ctx, s.thread.Channel, s.TS, chunk(more))
		return err
	})
	if err == nil {
		s.shown += more
	} else if failure := classify(err); failure.Unsure || !failure.Retry {
		s.broken = err // Appends have no offset, so one that may have landed cannot be repeated.
	}
	return err
}

// StopStream ends a stream as the post m, even if it has expired or overflowed, or showed another text. The tag goes
// on in the same call as the last of the text, so a post that [Client.Find] finds is whole. After an error, go on as
// after a failed [Client.Send], and call [Client.RemoveStreams]. Slack sets the thread's status to active.
func (c *Client) StopStream(ctx context.Context, s *Stream, m Message) error {
	whole := render.Markdown(strings.ToValidUTF8(m.Text, "\uFFFD"), m.Pingable)
	rest, continues := strings.CutPrefix(whole, s.shown)
	onlyText := len(m.Buttons) == 0 && !m.Quiet && !m.Card
	if continues && onlyText && s.broken == nil && len(whole) <= maxStream {
		err := c.stop(ctx, s.thread, s.TS, chunk(rest), m.metadata())
		if err != nil {
			s.broken = err
		}
		if !refusedFormat(err) && !is(err, notStreaming, ReasonStoppedByUser, "invalid_chunks") {
			return err
		}
	}
	if err := c.closeStream(ctx, s.thread, s.TS); err != nil {
		return err
	}
	return c.Update(ctx, s.thread, s.TS, m)
}

func (c *Client) stop(ctx context.Context, thread conversation.Thread, ts string, options ...slack.MsgOption) error {
	return c.call(ctx, request{method: "chat.stopStream"}, func(ctx context.Context, api caller) error {
		_, _, err := api.StopStreamContext(ctx, thread.Channel, ts, options...)
		return err
	})
}

// closeStream ends a stream as it stands, with no tag.
func (c *Client) closeStream(ctx context.Context, thread conversation.Thread, ts string) error {
	return except(c.stop(ctx, thread, ts), notStreaming, ReasonStoppedByUser)
}

// RemoveStreams deletes the streams that were never completed, open or not, except those to keep. They are the bot's
// posts in the thread with neither metadata nor files, from five minutes before since.
func (c *Client) RemoveStreams(
	ctx context.Context, thread conversation.Thread, since time.Time, keep ...string,
) (removed int, err error) {
	if thread.TS == "" {
		return 0, nil // Only threads have streams.
	}
	removed, err = c.removeWhere(ctx, thread, since, func(m message) bool {
		return m.Metadata.Type == "" && len(m.Files) == 0 && !slices.Contains(keep, m.TS)
	})
	return removed, except(err, surface.ReasonThreadGone)
}
