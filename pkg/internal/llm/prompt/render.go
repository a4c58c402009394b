package prompt

import (
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/model"
)

// ourTags matches text that could pass for the start or the end of one of the tags that frame a message.
var ourTags = regexp.MustCompile(`(?i)<(\s*/?\s*(?:request|note|summary|context|outcome|transcript)\b)`)

// tag frames text, which cannot break out of it. attrs holds names and values in turn; empty values are left out.
func tag(name, text string, attrs ...string) string {
	var b strings.Builder
	b.WriteString("<" + name)
	for i := 0; i+1 < len(attrs); i += 2 {
		if attrs[i+1] != "" {
			fmt.Fprintf(&b, ` %s="%s"`, attrs[i], html.EscapeString(attrs[i+1]))
		}
	}
	return b.String() + ">" + ourTags.ReplaceAllString(text, "&lt;$1") + "</" + name + ">"
}

// render frames what is neither a response nor a result, so that the model knows how far to trust it.
func render(m transcript.Message) string {
	text := model.Text(m.Parts)
	switch m.Kind {
	case transcript.Request:
		return tag("request", text, "from", m.From.ID, "name", m.From.Name, "in", place(m.Place), "sent", sent(m))
	case transcript.WaitResult:
		return tag("outcome", text, "wait", strconv.Itoa(m.Wait), "tool", m.Tool, "status", m.Status)
	case transcript.Note:
		return tag("note", text)
	case transcript.Summary:
		return tag("summary", text)
	default:
		return tag("context", text, "from", m.From.ID, "name", m.From.Name, "sent", sent(m))
	}
}

// sent formats a message's date. The date is not in the system prompt, which has to stay the same to be cached.
func sent(m transcript.Message) string {
	if m.SentAt == 0 {
		return ""
	}
	zone, err := time.LoadLocation(m.From.Zone)
	if err != nil || zone == time.Local {
		zone = time.UTC
	}
	return m.SentAt.UTC().In(zone).Format("Monday 2 January 2006, 15:04 -07:00 ") + zone.String()
}

func place(p conversation.Place) string {
	switch {
	case p.DM:
		return "a direct message"
	case p.Channel == "":
		return ""
	case p.Shared:
		return fmt.Sprintf("#%s (%s), which people outside the organisation can read", p.Name, p.Channel)
	}
	return fmt.Sprintf("#%s (%s)", p.Name, p.Channel)
}
