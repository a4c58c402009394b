package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/internal/surface"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/events"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
)

const (
	defaultMessages = 50
	// maxNames bounds the look-ups of one call.
	maxNames   = 30
	readSchema = `"limit": {"type": "integer", "minimum": 1, "maximum": 200, ` +
		`"description": "How many of the newest messages. The default is 50."}`
)

type readArgs struct {
	Link, Channel, TS string
	Limit             int
}

// inSlack keeps these tools from other surfaces, since who may read what is judged by the members of a Slack channel.
func inSlack(s caller) bool { return hasPlace(s) && surface.OfActor(s.Actor) == ident.Format1Surface }

func (k *Kit) readThread() toolbox.Native {
	return toolbox.Native{
		Name: "read_thread", Offered: inSlack,
		Description: "Reads another Slack thread, by its link or by its channel's id and its timestamp.",
		Schema:      object("", `"link": {"type": "string"}, "channel": {"type": "string"}, "ts": {"type": "string"}, `+readSchema),
		Run: runs(func(ctx context.Context, s caller, a readArgs) (returned, error) {
			thread := conversation.Thread{Channel: channelID(a.Channel), TS: a.TS}
			if a.Link != "" {
				thread, _ = events.ThreadOf(a.Link)
			}
			if thread.Channel == "" || events.TimeOf(thread.TS) == 0 {
				return returned{}, errors.New("give a link to a Slack message, or a channel's id and a timestamp")
			}
			return k.read(ctx, s, thread.Channel, func() (webapi.Excerpt, error) {
				return k.Slack.Replies(ctx, thread, cmp.Or(a.Limit, defaultMessages), "")
			})
		}),
	}
}

func (k *Kit) readChannel() toolbox.Native {
	return toolbox.Native{
		Name: "read_channel", Offered: inSlack,
		Description: "Reads the newest messages at the top of a Slack channel, by its id.",
		Schema:      object("channel", `"channel": {"type": "string"}, `+readSchema),
		Run: runs(func(ctx context.Context, s caller, a readArgs) (returned, error) {
			channel := channelID(a.Channel)
			if channel == "" {
				return returned{}, errors.New("give the channel's id, as in C024BE91L; a mention of a channel has it")
			}
			return k.read(ctx, s, channel, func() (webapi.Excerpt, error) {
				return k.Slack.History(ctx, channel, cmp.Or(a.Limit, defaultMessages))
			})
		}),
	}
}

var channelPattern = regexp.MustCompile(`^(?:<#)?([CGD][A-Z0-9]{1,30})(?:[|>]|$)`)

// channelID reads a channel's id, bare or in a mention. It returns "" for anything else.
func channelID(text string) string {
	if match := channelPattern.FindStringSubmatch(strings.TrimSpace(text)); match != nil {
		return match[1]
	}
	return ""
}

func (k *Kit) read(ctx context.Context, s caller, channel string, fetch func() (webapi.Excerpt, error)) (returned, error) {
	excerpt, err := k.fetchVisible(ctx, s.Actor.Place.Channel, channel, fetch)
	if failure, ok := errors.AsType[*surface.Error](err); ok {
		return returned{}, fmt.Errorf("it could not be read (%s)", failure.Reason)
	}
	if err != nil {
		return returned{}, errHidden
	}
	return text("%s", k.transcribe(ctx, excerpt)), nil
}

func (k *Kit) transcribe(ctx context.Context, excerpt webapi.Excerpt) string {
	names := map[string]string{}
	var lines []string
	add := func(raw json.RawMessage) {
		m := events.ParseMessage(raw)
		said := m.Said()
		if _, known := names[m.User]; !known && m.User != "" && len(names) < maxNames {
			u, _ := k.Slack.User(ctx, m.User) // The id will do.
			names[m.User] = u.Name
		}
		body := strings.TrimSpace(transcript.WithNames(said.Text, names) + "\n" + said.Quoted)
		for _, f := range said.Files {
			body += fmt.Sprintf("\n[File %q]", f.Name)
		}
		lines = append(lines, fmt.Sprintf("%s (%s) at %s, ts %s:\n  %s", cmp.Or(names[m.User], said.BotName),
			cmp.Or(m.User, m.BotID),
			events.TimeOf(m.TS).UTC().Format("2006-01-02 15:04 UTC"), m.TS, strings.ReplaceAll(body, "\n", "\n  ")))
	}
	if excerpt.Root != nil {
		add(excerpt.Root)
	}
	if excerpt.More {
		lines = append(lines, "[Earlier messages are left out.]")
	}
	for _, raw := range excerpt.Messages {
		add(raw)
	}
	return cmp.Or(strings.Join(lines, "\n"), "There are no messages.")
}
