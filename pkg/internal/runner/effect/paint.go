package effect

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/render"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
)

// canvas is what a slice remembers of its own decoration. Only one paint runs at a time.
type canvas struct {
	// line is the timestamp of the progress line, if that is known.
	line string
	// unmarked holds the messages that did not get their eyes, which then need no removing.
	unmarked map[string]bool
}

type painter struct {
	*agent
	status.Update
	out status.UpdateResult
}

func (a *agent) paint(ctx context.Context, e status.Update) conversation.Outcome {
	p := &painter{agent: a, Update: e, out: status.UpdateResult{Shown: e.Want, Full: e.Stale != nil}}
	p.tidyStreams(ctx) // First, since ending a stream changes the status.
	p.marks(ctx)
	p.status(ctx)
	p.progress(ctx)
	return p.out
}

// must notes a failure that may leave something stuck.
func (p *painter) must(err error) {
	if failure, ok := errors.AsType[*webapi.Error](err); ok && failure.Retry {
		p.out.Failed, p.out.Unsure = true, p.out.Unsure || failure.Unsure
		p.out.RetryAfter = max(p.out.RetryAfter, failure.RetryAfter)
	}
}

// may is for a sign of work in progress, which is dropped if it fails, unless it may yet land and stay.
func (p *painter) may(err error) (dropped bool) {
	if failure, ok := errors.AsType[*webapi.Error](err); ok && failure.Unsure {
		p.must(err)
		return false
	}
	return err != nil
}

func (p *painter) marks(ctx context.Context) {
	var doubted []string
	if p.Stale != nil {
		doubted = p.Stale.Marks
	}
	all := slices.Concat(doubted, slices.Collect(maps.Keys(p.Shown.Marks)), slices.Collect(maps.Keys(p.Want.Marks)))
	slices.Sort(all)
	for _, ts := range slices.Compact(all) {
		shown, want, doubt := p.Shown.Marks[ts], p.Want.Marks[ts], slices.Contains(doubted, ts)
		switch {
		case shown == want && !doubt:
			continue
		case want == status.Working:
			p.canvas.unmarked[ts] = p.Slack.CannotUnreact() || p.may(p.Slack.React(ctx, p.thread.Channel, ts, render.Reaction(want)))
			p.canvas.unmarked[ts] = p.canvas.unmarked[ts] && !doubt
			continue
		case want == status.Answered:
			p.must(p.Slack.React(ctx, p.thread.Channel, ts, render.Reaction(want)))
		}
		if doubt || shown == status.Working && !p.canvas.unmarked[ts] {
			p.must(p.Slack.Unreact(ctx, p.thread.Channel, ts, render.Reaction(status.Working)))
		}
	}
}

func statusOf(l status.Display) webapi.Status {
	switch {
	case l.Activity == "":
		return ""
	case l.Busy:
		return webapi.Processing
	case l.Activity == status.Waiting || l.Activity == status.Blocked:
		return webapi.Suspended
	}
	return webapi.Active
}

func (p *painter) status(ctx context.Context) {
	want := statusOf(p.Want)
	// A reply clears the status of work, so each turn sets it again.
	if want == "" || p.Stale == nil && want == statusOf(p.Shown) && (!p.Want.Busy || p.Want.Turn == p.Shown.Turn) {
		return
	}
	if err := p.Slack.SetStatus(ctx, p.thread, want, p.Platform.Secrets.RedactKnown(p.Want.Title)); p.Want.Busy {
		p.may(err)
	} else {
		p.must(err)
	}
}

func (p *painter) progress(ctx context.Context) {
	doubt := p.Stale != nil && p.Stale.Progress
	if p.Want.Progress == p.Shown.Progress && !doubt {
		return
	}
	m := webapi.Message{Text: p.Want.Progress, Tag: ident.Digest(p.id) + "-progress", Quiet: true}
	if doubt || p.canvas.line == "" && p.Shown.Progress != "" {
		since := p.Shown.LineSince
		if doubt {
			since = p.Stale.Since
		}
		line, err := p.Slack.KeepFirst(ctx, p.thread, m.Tag, since.UTC())
		if p.canvas.line = line; err != nil {
			p.must(err)
			return
		}
	}
	switch line := p.canvas.line; {
	case m.Text == "" && line != "":
		p.must(p.Slack.Delete(ctx, p.thread, line))
		p.canvas.line = ""
	case m.Text == "":
	case line != "":
		p.may(p.Slack.Update(ctx, p.thread, line, m))
	case !p.out.Failed: // After a failure, one that we do not know of may stand.
		var err error
		p.canvas.line, err = p.Slack.Send(ctx, p.thread, m)
		p.may(err)
	}
}
