package page

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/baton-agent/baton/pkg/batontest"
)

const (
	// maxText is Slack's limit on a message, in characters.
	maxText = 40000
	// maxMessages is how many of a thread's newest messages are shown.
	maxMessages = 200
	general     = "C0GENERAL"
)

// Chat is the Slack stand-in.
type Chat struct {
	Slack *batontest.Slack
	// Deliver sends events to ingress, and reports whether it took them all.
	Deliver func([]batontest.SlackEvent) bool
}

// viewer is a thread, and the person who is looking at it.
type viewer struct {
	Channel string `json:"channel"`
	Thread  string `json:"thread"`
	User    string `json:"user"`
}

func (p viewer) checkUser() error {
	if p.User != you && p.User != colleague {
		return refuse(http.StatusBadRequest, "user must be %s or %s", you, colleague)
	}
	return nil
}

// visible returns the messages of a thread that the user can see.
func (c *Chat) visible(p viewer) ([]batontest.SlackMessage, error) {
	if err := p.checkUser(); err != nil {
		return nil, err
	}
	all := c.Slack.Thread(p.Channel, p.Thread)
	if len(all) == 0 || all[0].TS != p.Thread || all[0].Thread != "" {
		return nil, refuse(http.StatusNotFound, "the stand-in has no such thread")
	}
	return slices.DeleteFunc(all, func(m batontest.SlackMessage) bool { return m.Only != "" && m.Only != p.User }), nil
}

type thread struct {
	Title    string    `json:"title"`
	Status   string    `json:"status"`
	Activity string    `json:"activity"`
	Earlier  int       `json:"earlier"`
	Messages []message `json:"messages"`
}

func (c *Chat) thread(r *http.Request) (any, error) {
	q := r.URL.Query()
	p := viewer{Channel: q.Get("channel"), Thread: q.Get("thread"), User: q.Get("user")}
	all, err := c.visible(p)
	if err != nil {
		return nil, err
	}
	session := c.Slack.Session(p.Channel, p.Thread)
	t := thread{
		Title: session.Title, Status: session.Status, Activity: session.Activity, Earlier: max(0, len(all)-maxMessages),
	}
	for _, m := range all[t.Earlier:] {
		t.Messages = append(t.Messages, show(m))
	}
	return t, nil
}

type sayRequest struct {
	viewer
	Text string `json:"text"`
	// Direct begins a new thread as a direct message.
	Direct  bool `json:"direct"`
	Mention bool `json:"mention"`
}

func (c *Chat) say(_ *http.Request, s sayRequest) (any, error) {
	if strings.TrimSpace(s.Text) == "" || utf8.RuneCountInString(s.Text) > maxText {
		return nil, refuse(http.StatusBadRequest, "a message must have 1 to %d characters", maxText)
	}
	err := s.checkUser()
	switch {
	case s.Thread != "":
		_, err = c.visible(s.viewer)
	case s.Direct:
		s.Channel = "D" + s.User
	default:
		s.Channel = general
	}
	if err != nil {
		return nil, err
	}
	say := c.Slack.Say
	if s.Mention {
		say = c.Slack.Mention
	}
	ts, events := say(s.Channel, s.Thread, s.User, slackEscape.Replace(s.Text))
	if s.Thread == "" {
		s.Thread = ts
	}
	return s.viewer, c.deliver(events)
}

type clickRequest struct {
	viewer
	TS     string `json:"ts"`
	Action string `json:"action"`
	Value  string `json:"value"`
}

func (c *Chat) click(_ *http.Request, p clickRequest) (any, error) {
	all, err := c.visible(p.viewer)
	if err != nil {
		return nil, err
	}
	for _, m := range all {
		// Two buttons may share an action, and Click takes the first.
		m.Buttons = slices.DeleteFunc(m.Buttons, func(b batontest.SlackButton) bool {
			return b.Action != p.Action || b.Value != p.Value
		})
		if m.TS != p.TS || len(m.Buttons) == 0 {
			continue
		}
		events, err := c.Slack.Click(m, p.User, p.Action)
		if err != nil {
			return nil, err
		}
		return p.viewer, c.deliver(events)
	}
	return nil, refuse(http.StatusConflict, "that button is no longer there")
}

func (c *Chat) stop(_ *http.Request, p viewer) (any, error) {
	if _, err := c.visible(p); err != nil {
		return nil, err
	}
	return p, c.deliver(c.Slack.PressStop(p.Channel, p.Thread, p.User))
}

func (c *Chat) deliver(events []batontest.SlackEvent) error {
	if !c.Deliver(events) {
		return refuse(http.StatusBadGateway, "ingress has not taken it yet; see the log of `baton dev`")
	}
	return nil
}
