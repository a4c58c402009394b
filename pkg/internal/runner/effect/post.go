package effect

import (
	"cmp"
	"context"
	"errors"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/model"
)

// maxLookTries is how often a post waits for a thread that cannot be read for now, before it is sent regardless.
const maxLookTries = 3

func (a *agent) sendPost(ctx context.Context, e conversation.SendPost, at runner.Place) conversation.Outcome {
	stream, blind := a.claimStream(e), false
	if e.Look {
		ts, err := a.find(ctx, e)
		if ts != "" {
			return conversation.PostResult{Start: e.Start, TS: ts}
		}
		if blind = err != nil; mendable(err) && e.Post.Tries < maxLookTries {
			return postFailure(e.Start, err)
		}
		if err := at.Live(ctx); err != nil { // The look took time.
			return postFailure(e.Start, err)
		}
	}
	ts, err := a.send(ctx, e, stream)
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

func (a *agent) find(ctx context.Context, e conversation.SendPost) (string, error) {
	if e.Post.File == nil {
		return a.Slack.Find(ctx, e.Thread, e.Tag, e.Post.QueuedAt.UTC())
	}
	f, err := a.attachment(ctx, e.Post.File)
	if err != nil {
		return "", err
	}
	return a.Slack.FindUpload(ctx, e.Thread, f, e.Post.QueuedAt.UTC())
}

func (a *agent) attachment(ctx context.Context, f *model.File) (webapi.File, error) {
	data, err := a.Platform.Store.GetBlob(ctx, f.Key)
	if err != nil {
		return webapi.File{}, &webapi.Error{Reason: "file_unavailable", Retry: !errors.Is(err, state.ErrNotFound)}
	}
	return webapi.File{Name: f.Name, Data: data}, nil
}

func (a *agent) send(ctx context.Context, e conversation.SendPost, stream *webapi.Stream) (ts string, err error) {
	p, redact := e.Post, a.Platform.Secrets.RedactKnown
	m := webapi.Message{
		Text: redact(p.Text), Tag: e.Tag, Buttons: p.Buttons, Only: p.Only, Pingable: e.Pingable,
		Card: p.Kind == conversation.PostCard, Literal: redact(p.Literal), Footer: p.Footer,
	}
	switch {
	case p.File != nil:
		f, err := a.attachment(ctx, p.File)
		if err != nil {
			return "", err
		}
		return a.Slack.Upload(ctx, e.Thread, f)
	case p.SignIn != nil:
		return a.sendLink(ctx, e)
	case p.Edits != 0:
		return a.edit(ctx, e, m)
	case stream != nil:
		err := a.Slack.StopStream(ctx, stream, m)
		if a.streams.with(func() { a.streams.ended = true }); err == nil {
			return stream.TS, nil
		}
		a.streams.with(func() { a.streams.strays = true })
		if postFailure(0, err).Unsure {
			return "", err
		}
	}
	return a.Slack.Send(ctx, e.Thread, m)
}

// edit changes a card. The one that we knew of may have been a duplicate, so it goes by the tag if that is gone.
func (a *agent) edit(ctx context.Context, e conversation.SendPost, m webapi.Message) (ts string, err error) {
	if ts = e.Post.TS; ts != "" {
		if err := a.Slack.Update(ctx, e.Thread, ts, m); webapi.Reason(err) != webapi.ReasonMessageGone {
			return ts, err
		}
	}
	if ts, err = a.Slack.Find(ctx, e.Thread, e.Tag, e.Post.Since.UTC()); ts == "" {
		return "", cmp.Or(err, error(&webapi.Error{Reason: webapi.ReasonMessageGone}))
	}
	return ts, a.Slack.Update(ctx, e.Thread, ts, m)
}

func postFailure(start conversation.Key, err error) conversation.PostResult {
	if e, ok := errors.AsType[*webapi.Error](err); ok {
		return conversation.PostResult{Start: start, Reason: e.Reason, Retry: e.Retry, Unsure: e.Unsure, RetryAfter: e.RetryAfter}
	}
	return conversation.PostResult{Start: start, Reason: "interrupted", Retry: true, Unsure: true}
}

func (a *agent) removeDuplicates(ctx context.Context, e conversation.RemoveDuplicates, at runner.Place) conversation.Outcome {
	removed, err := a.Slack.RemoveDuplicates(ctx, e.Thread, e.Tags, e.Since.UTC())
	if err != nil {
		at.Log.Warn("could not look for duplicates", "error", err)
	}
	return &conversation.Swept{StartedAt: e.StartedAt, Removed: removed, Failed: err != nil && postFailure(0, err).Retry}
}
