package slack

import (
	"context"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
)

type thread = conversation.Thread

// Send implements [surface.Sender].
func (s *Surface) Send(ctx context.Context, t thread, post surface.Post) (string, error) {
	return s.api.Send(ctx, t, webapi.Message(post))
}

// Upload implements [surface.Sender].
func (s *Surface) Upload(ctx context.Context, t thread, file surface.File) (string, error) {
	return s.api.Upload(ctx, t, file)
}

// Edit implements [surface.Editor].
func (s *Surface) Edit(ctx context.Context, t thread, ts string, post surface.Post) error {
	return s.api.Update(ctx, t, ts, webapi.Message(post))
}

// Delete implements [surface.ProgressLine].
func (s *Surface) Delete(ctx context.Context, t thread, ts string) error {
	return s.api.Delete(ctx, t, ts)
}

// KeepFirst implements [surface.ProgressLine].
func (s *Surface) KeepFirst(ctx context.Context, t thread, tag string, since time.Time) (string, error) {
	return s.api.KeepFirst(ctx, t, tag, since)
}

// Find implements [surface.Finder].
func (s *Surface) Find(ctx context.Context, t thread, tag string, since time.Time) (string, error) {
	return s.api.Find(ctx, t, tag, since)
}

// FindUpload implements [surface.Finder].
func (s *Surface) FindUpload(ctx context.Context, t thread, file surface.File, since time.Time) (string, error) {
	return s.api.FindUpload(ctx, t, file, since)
}

// RemoveDuplicates implements [surface.Finder].
func (s *Surface) RemoveDuplicates(ctx context.Context, t thread, tags []string, since time.Time) (int, error) {
	return s.api.RemoveDuplicates(ctx, t, tags, since)
}

// StartStream implements [surface.Streamer].
func (s *Surface) StartStream(ctx context.Context, t thread, person, text string) (surface.Stream, error) {
	open, err := s.api.StartStream(ctx, t, webapi.Recipient{User: person}, webapi.Message{Text: text})
	if err != nil {
		return nil, err
	}
	return stream{api: s.api, thread: t, open: open}, nil
}

// RemoveStreams implements [surface.Streamer].
func (s *Surface) RemoveStreams(ctx context.Context, t thread, since time.Time, keep []string) error {
	_, err := s.api.RemoveStreams(ctx, t, since, keep...)
	return err
}

// stream implements [surface.Stream].
type stream struct {
	api    *webapi.Client
	thread thread
	open   *webapi.Stream
}

func (s stream) TS() string { return s.open.TS }

func (s stream) Append(ctx context.Context, text string) error {
	return s.api.AppendStream(ctx, s.open, text)
}

func (s stream) Complete(ctx context.Context, post surface.Post) error {
	return s.api.StopStream(ctx, s.open, webapi.Message(post))
}

func (s stream) Delete(ctx context.Context) error { return s.api.Delete(ctx, s.thread, s.open.TS) }
