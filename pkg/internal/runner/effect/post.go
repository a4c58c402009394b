package effect

import (
	"cmp"
	"context"
	"errors"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/model"
)

// maxLookTries is how often a post waits for a thread that cannot be read for now, before it is sent regardless.
const maxLookTries = 3

func (a *agent) sendPost(ctx context.Context, e outbox.SendPost, at runner.Place) conversation.Outcome {
	stream, blind := a.claimStream(e), false
	if e.FindFirst {
		ts, err := a.find(ctx, e)
		if ts != "" {
			return outbox.PostResult{Start: e.Start, TS: ts}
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
	return outbox.PostResult{Start: e.Start, TS: ts}
}

func (a *agent) find(ctx context.Context, e outbox.SendPost) (string, error) {
	file, isFile := e.Post.Body.(outbox.File)
	if !isFile {
		return a.Slack.Find(ctx, e.Thread, e.Tag, e.Post.QueuedAt.UTC())
	}
	f, err := a.attachment(ctx, &file.File)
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

func (a *agent) send(ctx context.Context, e outbox.SendPost, stream *webapi.Stream) (ts string, err error) {
	redact := a.Platform.Secrets.RedactKnown
	m := webapi.Message{Tag: e.Tag, Pingable: e.Pingable}
	withCard := func(card outbox.Card) webapi.Message {
		m.Card, m.Text, m.Literal, m.Footer, m.Buttons = true, redact(card.Text), redact(card.Literal), card.Footer, card.Buttons
		return m
	}
	switch body := e.Post.Body.(type) {
	case outbox.File:
		f, err := a.attachment(ctx, &body.File)
		if err != nil {
			return "", err
		}
		return a.Slack.Upload(ctx, e.Thread, f)
	case outbox.SignInLink:
		return a.sendLink(ctx, e.Thread, body)
	case outbox.CardEdit:
		return a.edit(ctx, e, body, withCard(body.Card))
	case outbox.Card:
		m = withCard(body)
	case outbox.Reply:
		m.Text = redact(body.Text)
	case outbox.Notice:
		m.Text, m.Buttons = redact(body.Text), body.Buttons
	case outbox.Private:
		m.Text, m.Only = redact(body.Text), body.To
	case outbox.Opening:
		m.Text = redact(body.Text)
	}
	if stream != nil {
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
func (a *agent) edit(ctx context.Context, e outbox.SendPost, edit outbox.CardEdit, m webapi.Message) (ts string, err error) {
	if ts = edit.TS; ts != "" {
		if err := a.Slack.Update(ctx, e.Thread, ts, m); webapi.Reason(err) != webapi.ReasonMessageGone {
			return ts, err
		}
	}
	if ts, err = a.Slack.Find(ctx, e.Thread, e.Tag, edit.Since.UTC()); ts == "" {
		return "", cmp.Or(err, error(&webapi.Error{Reason: webapi.ReasonMessageGone}))
	}
	return ts, a.Slack.Update(ctx, e.Thread, ts, m)
}

func postFailure(start conversation.Key, err error) outbox.PostResult {
	if e, ok := errors.AsType[*webapi.Error](err); ok {
		return outbox.PostResult{Start: start, Reason: e.Reason, Retry: e.Retry, Unsure: e.Unsure, RetryAfter: e.RetryAfter}
	}
	return outbox.PostResult{Start: start, Reason: "interrupted", Retry: true, Unsure: true}
}

func (a *agent) removeDuplicates(ctx context.Context, e outbox.RemoveDuplicates, at runner.Place) conversation.Outcome {
	removed, err := a.Slack.RemoveDuplicates(ctx, e.Thread, e.Tags, e.Since.UTC())
	if err != nil {
		at.Log.Warn("could not look for duplicates", "error", err)
	}
	return &outbox.Swept{StartedAt: e.StartedAt, Removed: removed, Failed: err != nil && postFailure(0, err).Retry}
}
