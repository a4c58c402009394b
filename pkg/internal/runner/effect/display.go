// This file makes a thread show the signs of work that the core wants, as far as the surface has them.

package effect

import (
	"context"
	"maps"
	"slices"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/surface"
)

// displayMemory is what a slice remembers from one update to the next. Only one update runs at a time.
type displayMemory struct {
	// progressTS is the surface's id for the progress line, if that is known.
	progressTS string
	// unmarked holds the messages that did not get their mark of work, which then needs no removing.
	unmarked map[string]bool
}

// updater performs one [status.Update].
type updater struct {
	*agent
	status.Update
	out status.UpdateResult
}

func (a *agent) updateDisplay(ctx context.Context, e status.Update) conversation.Outcome {
	u := &updater{agent: a, Update: e, out: status.UpdateResult{Shown: e.Want, Full: e.Stale != nil}}
	if streamer, ok := a.surface.(surface.Streamer); ok {
		u.removeStreams(ctx, streamer) // This comes first, since ending a stream changes the status.
	}
	if indicator, ok := a.surface.(surface.Indicator); ok {
		u.updateMarks(ctx, indicator)
		u.updateStatus(ctx, indicator)
	}
	if line, ok := a.surface.(surface.ProgressLine); ok {
		u.updateProgress(ctx, line)
	}
	return u.out
}

// required takes the result of a call whose failure may leave a false sign standing, and so needs another update.
func (u *updater) required(err error) {
	if failure := surface.Classify(err); failure.Retry {
		u.out.Failed = true
		u.out.Unsure = u.out.Unsure || failure.Unsure
		u.out.RetryAfter = max(u.out.RetryAfter, failure.RetryAfter)
	}
}

// optional takes the result of a call that shows work in progress. If the call surely failed, the sign is dropped.
// If it may yet land, another update has to remove it.
func (u *updater) optional(err error) (dropped bool) {
	if surface.Classify(err).Unsure {
		u.required(err)
		return false
	}
	return err != nil
}

func (u *updater) updateMarks(ctx context.Context, indicator surface.Indicator) {
	var stale []string
	if u.Stale != nil {
		stale = u.Stale.Marks
	}
	all := slices.Concat(stale, slices.Collect(maps.Keys(u.Shown.Marks)), slices.Collect(maps.Keys(u.Want.Marks)))
	slices.Sort(all)
	for _, ts := range slices.Compact(all) {
		u.updateMark(ctx, indicator, ts, slices.Contains(stale, ts))
	}
}

// updateMark sets one message's mark. If that is stale, the message may have any mark.
func (u *updater) updateMark(ctx context.Context, indicator surface.Indicator, ts string, stale bool) {
	shown, want := u.Shown.Marks[ts], u.Want.Marks[ts]
	if shown == want && !stale {
		return
	}
	if want == status.Working {
		dropped := indicator.CannotUnmark()
		if !dropped {
			dropped = u.optional(indicator.Mark(ctx, u.thread, ts, want))
		}
		u.display.unmarked[ts] = dropped && !stale
		return
	}
	if want == status.Answered {
		u.required(indicator.Mark(ctx, u.thread, ts, want))
	}
	showsWorking := shown == status.Working && !u.display.unmarked[ts]
	if showsWorking || stale {
		u.required(indicator.Unmark(ctx, u.thread, ts, status.Working))
	}
}

// statusOf returns "" for a display that says nothing about the status.
func statusOf(d status.Display) surface.Status {
	switch {
	case d.Activity == "":
		return ""
	case d.Busy:
		return surface.StatusWorking
	case d.Activity == status.Waiting, d.Activity == status.Blocked:
		return surface.StatusWaiting
	}
	return surface.StatusIdle
}

func (u *updater) updateStatus(ctx context.Context, indicator surface.Indicator) {
	want := statusOf(u.Want)
	// A reply may clear the status of work, so each turn sets it again.
	newWork := u.Want.Busy && u.Want.Turn != u.Shown.Turn
	upToDate := u.Stale == nil && want == statusOf(u.Shown) && !newWork
	if want == "" || upToDate {
		return
	}
	err := indicator.SetStatus(ctx, u.thread, want, u.Platform.Secrets.RedactKnown(u.Want.Title))
	if u.Want.Busy {
		u.optional(err)
	} else {
		u.required(err)
	}
}

func (u *updater) updateProgress(ctx context.Context, line surface.ProgressLine) {
	stale := u.Stale != nil && u.Stale.Progress
	if u.Want.Progress == u.Shown.Progress && !stale {
		return
	}
	post := surface.Post{Text: u.Want.Progress, Tag: ident.Digest(u.id) + "-progress", Quiet: true}
	postedByEarlierSlice := u.display.progressTS == "" && u.Shown.Progress != ""
	var err error
	if stale || postedByEarlierSlice {
		since := u.Shown.LineSince
		if stale {
			since = u.Stale.Since
		}
		u.display.progressTS, err = line.KeepFirst(ctx, u.thread, post.Tag, since.UTC())
		if err != nil {
			u.required(err)
			return
		}
	}
	switch ts := u.display.progressTS; {
	case post.Text == "" && ts != "":
		u.required(line.Delete(ctx, u.thread, ts))
		u.display.progressTS = ""
	case post.Text == "":
	case ts != "":
		u.optional(line.Edit(ctx, u.thread, ts, post))
	case !u.out.Failed: // After a failure, a line that we do not know of may stand already.
		u.display.progressTS, err = u.surface.Send(ctx, u.thread, post)
		u.optional(err)
	}
}
