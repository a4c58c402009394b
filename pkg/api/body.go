package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Lambda's image has no time zones.

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/transcript"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// maxBody limits a request that starts an execution.
	maxBody = 1 << 20
	// maxDecisionBody is Lambda's own limit. The AI SDK sends the whole chat with a decision, which must get through.
	maxDecisionBody = 6 << 20
)

var errTooLarge = refuse(http.StatusRequestEntityTooLarge, "too_large",
	"The body is over 1 MiB. With a conversation's id, only the last message is needed.")

// decode reads a JSON body, and returns its size. Keys that it does not know are ignored, since stock clients send many.
func (e *exchange) decode(into any, limit int) (int, error) {
	data, err := io.ReadAll(io.LimitReader(e.r.Body, int64(limit)+1))
	switch {
	case err != nil:
		return 0, badRequest("The body could not be read.")
	case len(data) > limit:
		return 0, errTooLarge
	}
	err = json.Unmarshal(data, into)
	switch wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); {
	case err == nil:
		return len(data), nil
	case len(data) > maxBody:
		return 0, errTooLarge
	case !ok:
		return 0, badRequest("The body is not JSON: %v.", err)
	case wrong.Field == "":
		return 0, badRequest("The body must be a JSON object.")
	default:
		return 0, badRequest("%s cannot be a JSON %s.", wrong.Field, wrong.Value)
	}
}

// request is the body of each route that starts an execution.
type request struct {
	Messages       []message `json:"messages"`
	ConversationID string    `json:"conversationId"`
}

// message is OpenAI's or the AI SDK's.
type message struct {
	ID      string  `json:"id"`
	Role    string  `json:"role"`
	Content content `json:"content"`
	Parts   []part  `json:"parts"`
}

type part struct {
	Type       string `json:"type"`
	Text       string `json:"text"`
	State      string `json:"state"`
	ToolCallID string `json:"toolCallId"`
	Approval   struct {
		ID string `json:"id"`
		verdict
	} `json:"approval"`
}

// content is a string or a list of parts.
type content []part

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]part)(c))
}

// text joins a message's text, and names a part that it had to leave out.
func (m message) text() (text, leftOut string) {
	var parts []model.Part
	sentBoth := len(m.Content) > 0 && len(m.Parts) > 0 // Some clients send the same text in both.
	for _, p := range slices.Concat(m.Content, m.Parts) {
		repeated := sentBoth && slices.Contains(parts, model.Part{Text: p.Text})
		if p.Type != "text" {
			leftOut = fmt.Sprintf("%.40q", p.Type)
		} else if !repeated {
			parts = append(parts, model.Part{Text: p.Text})
		}
	}
	return model.Text(parts), leftOut
}

// kinds says how far each role is trusted. A caller's system message counts as its request, and never as
// instructions from the team or from Baton.
var kinds = map[string]transcript.Kind{
	"system": transcript.Request, "developer": transcript.Request, "user": transcript.Request,
	"assistant": transcript.Response, "tool": transcript.Context, "function": transcript.Context,
}

// split returns the text of the last user message, and the messages before it.
func (q request) split(from conversation.Person) (text string, history []transcript.Message, err error) {
	last := -1
	for i, m := range q.Messages {
		if kinds[m.Role] == "" {
			return "", nil, badRequest("messages[%d].role is %.40q, and must be system, developer, user, assistant or tool.", i, m.Role)
		}
		if m.Role == "user" {
			last = i
		}
	}
	if last < 0 {
		return "", nil, badRequest("messages must hold a message whose role is user.")
	}
	text, leftOut := q.Messages[last].text()
	switch {
	case leftOut != "":
		return "", nil, badRequest("messages[%d] has a part of type %s, and only text is taken.", last, leftOut)
	case strings.TrimSpace(text) == "":
		return "", nil, badRequest("messages[%d], the last user message, has no text.", last)
	}
	for _, m := range q.Messages[:last] {
		if said, _ := m.text(); said != "" {
			history = append(history, transcript.Message{Kind: kinds[m.Role], From: from, Parts: []model.Part{{Text: said}}})
		}
	}
	return text, history, nil
}

var zonePattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9/_+-]{1,63}$`)

// clientTime is the client's clock in its own zone. The two headers count only together.
func clientTime(h http.Header) (time.Time, bool) {
	name := h.Get("X-Inkeep-Client-Timezone")
	at, err := time.Parse(time.RFC3339, h.Get("X-Inkeep-Client-Timestamp"))
	if err != nil || !zonePattern.MatchString(name) || name == "Local" {
		return time.Time{}, false
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.Time{}, false
	}
	return at.In(zone), true
}
