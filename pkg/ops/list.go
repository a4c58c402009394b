package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/events"
)

const (
	defaultListed = 50
	maxListed     = 10000
)

// Conversation is a row of a listing.
type Conversation struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	// Stage is one of [Stages].
	Stage    string    `json:"stage"`
	ActiveAt time.Time `json:"activeAt,omitzero"`
}

// Stages lists the stages of a conversation's lifecycle.
func Stages() []string {
	names := make([]string, len(status.Activities))
	for i, s := range status.Activities {
		names[i] = string(s)
	}
	return names
}

// Filter selects conversations. The zero value selects the 50 newest.
type Filter struct {
	Stages []string
	Agent  string
	// Since leaves out those that were last active before it.
	Since time.Time
	// Limit is at most 10,000.
	Limit int
}

// Conversations lists conversations, the most recently active first. It reads an index, which a worker brings up to
// date when it renews or releases its lease.
func (c *Client) Conversations(ctx context.Context, f Filter) ([]Conversation, error) {
	if f.Limit < 0 || f.Limit > maxListed {
		return nil, errorf(ErrInvalid, "the limit is %d; it must be from 1 to %d", f.Limit, maxListed)
	}
	q := state.Search{
		Limit: cmp.Or(f.Limit, defaultListed),
		Match: func(row state.Listed) bool { return f.Agent == "" || row.Agent == f.Agent },
	}
	if f.Since.Unix() > 0 {
		q.Since = conversation.At(f.Since)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(f.Stages))) {
		if !slices.Contains(Stages(), name) {
			return nil, errorf(ErrInvalid, "%.40q is not a state; the states are %s", name, strings.Join(Stages(), ", "))
		}
		q.Activities = append(q.Activities, status.Activity(name))
	}
	rows, err := c.store.Recent(ctx, q)
	list := make([]Conversation, len(rows))
	for i, row := range rows {
		list[i] = Conversation{ID: string(row.ID), Agent: row.Agent, Stage: string(row.Activity), ActiveAt: moment(row.ActiveAt)}
	}
	return list, err
}

// wrapping is what comes along with an id or a link that is copied from Slack.
const wrapping = " <>`\n"

// parseID reads a conversation's id, or a link to a message in Slack.
func parseID(text string) (conversation.ID, error) {
	text = strings.Trim(text, wrapping)
	id := conversation.ID(text)
	if thread, ok := events.ThreadOf(text); ok {
		id = thread.ID()
	}
	if !id.Valid() {
		return "", errorf(ErrInvalid, "%.100q is neither a conversation's id, as `baton ls` and `baton schedules` list them, "+
			"nor a link from Slack's Copy link", text)
	}
	return id, nil
}

// find returns the conversation that an id or a link names.
func (c *Client) find(ctx context.Context, text string) (conversation.ID, state.Head, error) {
	id, err := parseID(text)
	if err != nil {
		return c.findSchedule(ctx, strings.Trim(text, wrapping), err)
	}
	head, err := c.store.Head(ctx, id)
	switch {
	case !errors.Is(err, state.ErrNotFound):
	case id.IsThread():
		err = errorf(ErrNotFound, "nothing is stored for %s: the bot was not mentioned there, or Slack's event did not reach ingress, "+
			"or ingress dropped it. Ingress's log gives its reasons, and `baton doctor` checks the way from Slack", id)
	default:
		err = errorf(ErrNotFound, "there is no conversation %s; `baton ls` lists them", id)
	}
	return id, head, err
}

func moment(t conversation.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.UTC()
}
