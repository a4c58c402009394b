// Package slackin reads what Slack sends, and turns it into mail. It calls nothing.
//
// It decodes only the fields that it needs, and lets any of them be missing or of another shape, because Slack adds
// event types, fields and blocks without notice.
package slackin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// Inbound is what a request asks of ingress. With neither Challenge nor Mail, it asks nothing, and Ignored says why.
type Inbound struct {
	// Challenge is to be echoed.
	Challenge string
	Thread    conversation.Thread
	Mail      *conversation.Mail
	// IfJoined restricts the mail to a conversation that exists.
	IfJoined bool
	Ignored  string
}

func ignore(why string) Inbound { return Inbound{Ignored: why} }

type envelope struct {
	Type           string `json:"type"`
	Challenge      string `json:"challenge"`
	AppID          string `json:"api_app_id"`
	Authorizations []struct {
		UserID string `json:"user_id"`
	} `json:"authorizations"`
	Event event `json:"event"`
}

type event struct {
	Message
	Type        string `json:"type"`
	Channel     string `json:"channel"`
	ChannelType string `json:"channel_type"`
	EventTS     string `json:"event_ts"`
}

// decode accepts any JSON object. A field of the wrong type is left empty, and the rest is still read.
func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field != "" {
			return nil
		}
		return errors.New("the body is not a JSON object")
	}
	if err != nil {
		return fmt.Errorf("the body is not JSON: %w", err)
	}
	return nil
}

// ParseEvent reads a body from the Events API. It fails only if that is not a JSON object.
func ParseEvent(body []byte) (Inbound, error) {
	var env envelope
	if err := decode(body, &env); err != nil {
		return Inbound{}, err
	}
	switch {
	case env.Type == "url_verification" && env.Challenge != "":
		return Inbound{Challenge: env.Challenge}, nil
	case env.Type != "event_callback":
		return ignore("not an event"), nil
	}
	switch env.Event.Type {
	case "message", "app_mention":
		return checked(env.message()), nil
	case "agent_session_stopped":
		return checked(env.stopButton()), nil
	}
	return ignore("unknown event type"), nil
}

func (env *envelope) self() string {
	if len(env.Authorizations) == 0 {
		return ""
	}
	return env.Authorizations[0].UserID
}

func (env *envelope) stopButton() Inbound {
	ev := env.Event
	return Inbound{
		Thread: conversation.Thread{Channel: ev.Channel, TS: ev.ThreadTS}, IfJoined: true,
		Mail: &conversation.Mail{ID: "stop:" + ev.EventTS, Kind: conversation.MailStop, SentAt: TimeOf(ev.EventTS), From: ev.User},
	}
}

func (env *envelope) message() Inbound {
	ev := env.Event
	switch {
	case ev.Subtype != "" && ev.Subtype != "file_share" && ev.Subtype != "thread_broadcast" && ev.Subtype != "me_message":
		return ignore("not something that a person said")
	case ev.BotID != "" || ev.User == env.self():
		return ignore("a bot's post")
	}
	said := ev.Said()
	said.Addressed = ev.Type == "app_mention" || ev.ChannelType == "im" || ev.mentions(env.self())
	if !said.Addressed && ev.ThreadTS == "" {
		return ignore("not addressed to the bot")
	}
	// The id leaves the event out, so that a mention's twins and their retries are all one piece of mail.
	mail := &conversation.Mail{ID: "m:" + ev.TS, Kind: conversation.MailMessage, SentAt: TimeOf(ev.TS), From: ev.User, Message: &said}
	if stopWord.MatchString(ev.Text) {
		mail.Kind, mail.Message = conversation.MailStop, nil
	}
	return Inbound{Thread: conversation.Thread{Channel: ev.Channel, TS: cmp.Or(ev.ThreadTS, ev.TS)}, Mail: mail, IfJoined: !said.Addressed}
}

var (
	stopWord  = regexp.MustCompile(`(?i)^\s*(<@\w+(\|[^>]*)?>[\s,:]*)?stop[\s.!]*$`)
	idPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	tsPattern = regexp.MustCompile(`^(\d{1,12})\.(\d{1,9})$`)
)

// checked keeps ids that are not Slack's out of keys and logs.
func checked(in Inbound) Inbound {
	if m := in.Mail; m != nil && (m.SentAt == 0 || !idPattern.MatchString(m.From) ||
		!idPattern.MatchString(in.Thread.Channel) || !tsPattern.MatchString(in.Thread.TS)) {
		return ignore("no valid channel, user or timestamp")
	}
	return in
}

// TimeOf reads a Slack timestamp. It returns zero for anything else.
func TimeOf(ts string) conversation.Time {
	match := tsPattern.FindStringSubmatch(ts)
	if match == nil {
		return 0
	}
	ms, _ := strconv.ParseInt(match[1]+(match[2] + "00")[:3], 10, 64) // At most 15 digits.
	return conversation.Time(ms)
}
