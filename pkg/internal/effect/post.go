package effect

import (
	"context"
	"errors"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/slackout"
	"github.com/baton-agent/baton/pkg/internal/slice"
)

// maxLookTries is how often a post waits for a thread that cannot be read for now, before it is sent regardless.
const maxLookTries = 3

func (a *agent) sendPost(ctx context.Context, e conversation.SendPost, at slice.Place) conversation.Outcome {
	blind := false
	if e.Look {
		ts, err := a.Slack.Find(ctx, a.thread, e.Tag, e.Post.QueuedAt.UTC())
		if ts != "" {
			return conversation.PostResult{Start: e.Start, TS: ts}
		}
		if blind = err != nil; blind {
			if failed := postFailure(e.Start, err); failed.Retry && e.Post.Tries < maxLookTries {
				return failed
			}
		}
		if err := at.Live(ctx); err != nil { // The look took time.
			return postFailure(e.Start, err)
		}
	}
	ts, err := a.Slack.Send(ctx, a.thread, slackout.Message{
		Text: a.Platform.Secrets.RedactKnown(e.Post.Text), Tag: e.Tag, Buttons: e.Post.Buttons, Only: e.Post.Only,
	})
	if err != nil {
		failed := postFailure(e.Start, err)
		at.Log.Warn("could not post", "turn", e.Post.Turn, "reason", failed.Reason, "retry", failed.Retry)
		return failed
	}
	if blind { // A duplicate, which the sweep removes, is better than silence.
		a.Platform.Metrics.Count(metrics.BlindPosts, 1)
	}
	return conversation.PostResult{Start: e.Start, TS: ts}
}

func postFailure(start conversation.Key, err error) conversation.PostResult {
	if e, ok := errors.AsType[*slackout.Error](err); ok {
		return conversation.PostResult{Start: start, Reason: e.Reason, Retry: e.Retry, Unsure: e.Unsure, RetryAfter: e.RetryAfter}
	}
	return conversation.PostResult{Start: start, Reason: "interrupted", Retry: true, Unsure: true}
}

func (a *agent) removeDuplicates(ctx context.Context, e conversation.RemoveDuplicates, at slice.Place) conversation.Outcome {
	removed, err := a.Slack.RemoveDuplicates(ctx, a.thread, e.Tags, e.Since.UTC())
	if err != nil {
		at.Log.Warn("could not look for duplicates", "error", err)
	}
	return &conversation.Swept{StartedAt: e.StartedAt, Removed: removed, Failed: err != nil && postFailure(0, err).Retry}
}
