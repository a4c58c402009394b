package effect

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
)

const (
	// logEvery is how often text is logged for the API's readers.
	logEvery = 100 * time.Millisecond
	// showEvery is how often text is streamed to Slack. An answer that takes less is simply posted.
	showEvery = 700 * time.Millisecond
	// writingAfter spares a quick call the entry that says it has begun to write.
	writingAfter = time.Second
)

// pen collects a model call's text, and passes it on at a steady pace.
type pen struct {
	mu     sync.Mutex
	text   strings.Builder
	began  chan struct{}
	ended  chan struct{}
	passes sync.WaitGroup
}

func newPen() *pen { return &pen{began: make(chan struct{}), ended: make(chan struct{})} }

func (p *pen) write(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.text.Len() == 0 && text != "" {
		close(p.began)
	}
	p.text.WriteString(text)
}

func (p *pen) soFar() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.String()
}

// every calls pass with the text so far, at an interval from the first text on, for as long as it returns true.
func (p *pen) every(interval time.Duration, pass func(text string) bool) {
	p.passes.Go(func() {
		select {
		case <-p.began:
		case <-p.ended:
			return
		}
		for timer := time.NewTimer(interval); ; timer.Reset(interval) {
			select {
			case <-timer.C:
			case <-p.ended:
				timer.Stop()
				return
			}
			if !pass(p.soFar()) {
				return
			}
		}
	})
}

func (p *pen) end() {
	close(p.ended)
	p.passes.Wait()
}

// follow passes a call's text to those who asked for it. The function that it returns is called when the call has ended.
func (a *agent) follow(ctx context.Context, e conversation.CallModel, at runner.Place) (write func(string), end func()) {
	p, logged := newPen(), 0
	log := func(text string) bool {
		// Bytes that are not yet a whole character, or may become a secret, wait for the rest.
		text = a.Platform.Secrets.RedactUnfinished(text)
		if batch := wholeCharacters(text[min(logged, len(text)):]); batch != "" {
			logged += len(batch)
			at.Report(conversation.Writing{Start: e.Start, Text: batch})
		}
		return true
	}
	if e.Logs {
		p.every(logEvery, log)
	} else {
		p.every(writingAfter, func(string) bool {
			at.Report(conversation.Writing{Start: e.Start})
			return false
		})
	}
	if e.Shows {
		p.every(showEvery, func(text string) bool { return a.show(ctx, e, at, text) })
	}
	return p.write, p.end
}

func wholeCharacters(text string) string {
	if valid := strings.ToValidUTF8(text, ""); strings.HasPrefix(text, valid) {
		return valid
	}
	return text
}

// streams holds the slice's Slack streams by their model calls. A stream is only a preview: the answer's post completes
// it, or else a paint removes it.
type streams struct {
	mu   sync.Mutex
	open map[conversation.Key]*webapi.Stream
	// strays is set once a stream may exist that we have no timestamp for.
	strays bool
	// ended is set if a stream was ended since the last paint, which makes Slack set the status to active.
	ended bool
	// overtaken is the newest model call whose stream another post now stands below.
	overtaken conversation.Key
}

func (s *streams) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (a *agent) show(ctx context.Context, e conversation.CallModel, at runner.Place, text string) bool {
	if word := strings.Trim(text, "*_`. \n"); strings.HasPrefix(conversation.NoReply, word) || at.Live(ctx) != nil {
		return true
	}
	text = a.Platform.Secrets.RedactUnfinished(strings.TrimLeft(text, " \n"))
	var stream *webapi.Stream
	a.streams.with(func() { stream = a.streams.open[e.Start] })
	if stream != nil {
		err := a.Slack.AppendStream(ctx, stream, text)
		return err == nil || mendable(err)
	}
	// Not cancelled with the call, so that a stop does not leave a stream that we know nothing of.
	a.streams.with(func() { a.streams.open[e.Start] = nil })
	stream, err := a.Slack.StartStream(context.WithoutCancel(ctx), a.thread, webapi.Recipient{User: e.Actor.ID}, webapi.Message{Text: text})
	a.streams.with(func() {
		if a.streams.open[e.Start] = stream; err != nil {
			delete(a.streams.open, e.Start)
			a.streams.strays = a.streams.strays || postFailure(0, err).Unsure
		}
	})
	return err == nil
}

// claimStream returns the stream that a post is to complete, or nil.
func (a *agent) claimStream(e outbox.SendPost) (stream *webapi.Stream) {
	s := &a.streams
	s.with(func() {
		if e.Completes > s.overtaken && !e.FindFirst {
			stream = s.open[e.Completes]
			delete(s.open, e.Completes)
		}
		if !e.Post.IsPrivate() && e.Post.Edits() == 0 {
			s.overtaken = e.Start
		}
	})
	return stream
}

func (p *painter) tidyStreams(ctx context.Context) {
	var unwanted []*webapi.Stream
	var keep []string
	s := &p.streams
	s.with(func() {
		for _, key := range slices.Sorted(maps.Keys(s.open)) {
			switch stream := s.open[key]; {
			case stream == nil:
				s.strays = s.strays || key < p.Want.StreamsFrom // It is still starting.
			case key < p.Want.StreamsFrom:
				unwanted = append(unwanted, stream)
				delete(s.open, key)
			default:
				keep = append(keep, stream.TS)
			}
		}
		if s.ended || len(unwanted) > 0 {
			p.Shown.Activity, s.ended = "", false
		}
		// A stream that a past slice left open for its answer is lost to this one.
		if s.strays || p.Shown.MaybeOpenStream {
			p.out.Failed, p.out.Unsure, s.strays = true, s.strays, false
		}
	})
	for _, stream := range unwanted {
		p.must(p.Slack.Delete(ctx, p.thread, stream.TS))
	}
	switch {
	case p.Stale == nil || !p.Config.Slack.Stream:
	case p.Want.Busy: // Any stream may be this slice's own, about to be completed.
		p.out.Failed = true
	default:
		_, err := p.Slack.RemoveStreams(ctx, p.thread, p.Stale.Since.UTC(), keep...)
		p.must(err)
	}
}
