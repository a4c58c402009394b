package ops

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/schedule"
	"github.com/baton-agent/baton/pkg/internal/conversation/timetable"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/state/ledger"
)

// Schedule is a row of the list of schedules. Its ID is also its conversation's.
type Schedule struct {
	ID     string `json:"id"`
	Agent  string `json:"agent"`
	Owner  string `json:"owner"`
	Prompt string `json:"prompt"`
	// Channel is where it was made, and is empty for one from the config.
	Channel string `json:"channel,omitempty"`
	// When is its timetable in words.
	When   string    `json:"when"`
	Next   time.Time `json:"next,omitzero"`
	Paused bool      `json:"paused,omitempty"`
	// LastResult is reported, quiet, skipped, expired or failed.
	LastRun    time.Time `json:"lastRun,omitzero"`
	LastResult string    `json:"lastResult,omitempty"`
	LastReason string    `json:"lastReason,omitempty"`
}

// Schedules lists every schedule: those that people have made, and those from the config.
func (c *Client) Schedules(ctx context.Context) ([]Schedule, error) {
	listings, err := ledger.Schedules(ctx, c.store, "")
	all := make([]Schedule, len(listings))
	for i, l := range listings {
		all[i] = Schedule{
			ID: string(l.ID), Agent: l.Agent, Owner: l.Owner, Prompt: l.Prompt, Channel: l.Channel,
			Next: moment(l.Next), Paused: l.Paused,
			LastRun: moment(l.Last.At), LastResult: string(l.Last.Result), LastReason: l.Last.Reason,
		}
		if when, err := timetable.Parse(l.When, c.now()); err == nil {
			all[i].When = when.Words()
		}
	}
	return all, err
}

// madeScheduleID matches the short id of a schedule that a person made.
var madeScheduleID = regexp.MustCompile(`^[0-9a-f]{16}$`)

// findSchedule finds a schedule by what Slack shows of it: a short id, or its name in the config. If the text is
// neither, the error is notAnID.
func (c *Client) findSchedule(ctx context.Context, short string, notAnID error) (conversation.ID, state.Head, error) {
	for _, id := range []conversation.ID{schedule.ParseID(short), schedule.ConfiguredID(short)} {
		if !id.Valid() {
			continue
		}
		if head, err := c.store.Head(ctx, id); !errors.Is(err, state.ErrNotFound) {
			return id, head, err
		}
	}
	if madeScheduleID.MatchString(short) {
		return "", state.Head{}, errorf(ErrNotFound, "there is no schedule %s; `baton schedules` lists them", short)
	}
	return "", state.Head{}, notAnID
}

// ChangeSchedule does one of pause, resume, run and delete to a schedule.
func (c *Client) ChangeSchedule(ctx context.Context, id, action string) (mailID string, err error) {
	order := &schedule.Order{Action: schedule.Action(action)}
	if !slices.Contains([]schedule.Action{schedule.Pause, schedule.Resume, schedule.RunNow, schedule.Delete}, order.Action) {
		return "", errorf(ErrInvalid, "%.40q is not one of pause, resume, run and delete", action)
	}
	name, s, err := c.load(ctx, id)
	if err != nil {
		return "", err
	}
	if s.Schedule.Definition == nil {
		return "", errorf(ErrRefused, "%s is not a schedule that still runs; `baton schedules` lists those", name)
	}
	if _, configured := schedule.ConfiguredName(name); configured && order.Action == schedule.Delete {
		return "", errorf(ErrRefused, "%s comes from the config; remove it there and deploy, or pause it", name)
	}
	return c.send(ctx, name, conversation.Mail{Kind: mail.KindOrder, Order: order})
}
