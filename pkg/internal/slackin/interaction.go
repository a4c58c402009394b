package slackin

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

type interaction struct {
	Type string `json:"type"`
	User struct {
		ID string `json:"id"`
	} `json:"user"`
	Channel struct {
		ID string `json:"id"`
	} `json:"channel"`
	Container struct {
		ChannelID string `json:"channel_id"`
		ThreadTS  string `json:"thread_ts"`
	} `json:"container"`
	Message Message `json:"message"`
	Actions []struct {
		ID    string `json:"action_id"`
		Value string `json:"value"`
		TS    string `json:"action_ts"`
	} `json:"actions"`
}

// ParseInteraction reads the form that Slack posts for a click.
func ParseInteraction(body []byte) (Inbound, error) {
	form, err := url.ParseQuery(string(body))
	if err != nil || !form.Has("payload") {
		return Inbound{}, errors.New("the body is not a form with a payload")
	}
	var click interaction
	if err := decode([]byte(form.Get("payload")), &click); err != nil {
		return Inbound{}, err
	}
	if click.Type != "block_actions" || len(click.Actions) == 0 {
		return ignore("not a click"), nil
	}
	action := click.Actions[0]
	turn, err := strconv.Atoi(action.Value)
	if action.ID != conversation.ActionResume || err != nil || turn <= 0 {
		return ignore("unknown action"), nil //nolint:nilerr // Another release's button is no fault of the sender's.
	}
	return checked(Inbound{
		Thread: conversation.Thread{
			Channel: cmp.Or(click.Container.ChannelID, click.Channel.ID),
			TS:      cmp.Or(click.Container.ThreadTS, click.Message.ThreadTS, click.Message.TS),
		},
		Mail: &conversation.Mail{
			ID: "click:" + action.TS + ":" + click.User.ID, Kind: conversation.MailResume,
			SentAt: TimeOf(action.TS), From: click.User.ID, Turn: turn,
		},
	}), nil
}
