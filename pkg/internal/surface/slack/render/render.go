// Package render is the pure half of the Slack surface. It writes what the core wants shown in Slack's markup.
package render

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/clock"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/internal/conversation/status"
)

// MaxText is the most text in one post, in bytes. Slack takes 12,000 characters, and escaping needs room.
const MaxText = 10000

// Slack implements [conversation.Surface].
type Slack struct{}

var _ conversation.Surface = Slack{}

// Name implements [conversation.Surface].
func (Slack) Name() string { return "Slack" }

// Abilities implements [conversation.Surface].
func (Slack) Abilities() outbox.Abilities {
	return outbox.Abilities{MaxText: MaxText, Edit: true, Find: true, Buttons: true, Private: true, Stream: true}
}

// IsGroup implements [conversation.Surface].
func (Slack) IsGroup(id string) bool { return IsGroup(id) }

// IsGroup reports whether an id is that of a user group.
func IsGroup(id string) bool { return strings.HasPrefix(id, "S") }

// Mention implements [conversation.Surface].
func (Slack) Mention(id string) string { return mention(id) }

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

func mention(id string) string {
	switch {
	case strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") != "":
		return "`" + escaper.Replace(id) + "`"
	case IsGroup(id):
		return "<!subteam^" + id + ">"
	}
	return "<@" + id + ">"
}

// anyOf mentions each of some people and groups.
func anyOf(ids []string) string {
	mentions := make([]string, len(ids))
	for i, id := range ids {
		mentions[i] = mention(id)
	}
	return strings.Join(mentions, " or ")
}

// requester names whoever asked, who may be a trigger or a schedule.
func requester(actor ident.Actor) string {
	if actor.Impersonal {
		return "the " + string(actor.Via) + " `" + actor.ID + "`"
	}
	return mention(actor.ID)
}

var leadingMention = regexp.MustCompile(`^\s*<@\w+(\|[^>]*)?>[\s,:]*`)

// TrimMention implements [conversation.Surface].
func (Slack) TrimMention(text string) string { return leadingMention.ReplaceAllString(text, "") }

// date is shown in each reader's own time zone.
func date(t clock.Time) string {
	fallback := t.UTC().Format("2 Jan 2006 at 15:04 UTC")
	return fmt.Sprintf("<!date^%d^{date_short_pretty} at {time}|%s>", t.UTC().Unix(), fallback)
}

// Reaction returns the name of the emoji that shows a mark, or "" for no mark.
func Reaction(mark status.Mark) string {
	switch mark {
	case status.Working:
		return "eyes"
	case status.Answered:
		return "white_check_mark"
	}
	return ""
}
