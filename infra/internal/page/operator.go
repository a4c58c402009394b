package page

import (
	"errors"
	"net/http"
	"strings"

	"github.com/baton-agent/baton/pkg/ops"
)

const (
	maxListed = 100
	// maxTitle is in characters.
	maxTitle = 120
)

// operator is the part of the page that works for a deployed stack too.
type operator struct {
	ops *ops.Client
	// chat, if there is one, supplies titles.
	chat *Chat
}

type row struct {
	ops.Conversation
	Title string `json:"title,omitempty"`
}

type listing struct {
	Rows []row `json:"rows"`
	More bool  `json:"more"`
}

func (o operator) list(r *http.Request) (any, error) {
	found, err := o.ops.Conversations(r.Context(), ops.Filter{
		Stages: strings.Fields(r.URL.Query().Get("stage")), Limit: maxListed + 1,
	})
	out := listing{Rows: []row{}, More: len(found) > maxListed}
	for _, c := range found[:min(len(found), maxListed)] {
		out.Rows = append(out.Rows, row{c, o.chat.title(c.ID)})
	}
	return out, explain(err)
}

func (o operator) timeline(r *http.Request) (any, error) {
	t, err := o.ops.Timeline(r.Context(), r.URL.Query().Get("id"))
	return t, explain(err)
}

type steerRequest struct {
	ID     string `json:"id"`
	Action string `json:"action"`
	Turn   int    `json:"turn"`
	Wait   int    `json:"wait"`
	Reason string `json:"reason"`
}

func (o operator) steer(r *http.Request, in steerRequest) (_ any, err error) {
	var mail string
	ctx := r.Context()
	switch in.Action {
	case "stop":
		mail, err = o.ops.Stop(ctx, in.ID)
	case "resume":
		mail, err = o.ops.Resume(ctx, in.ID, in.Turn)
	case "approve":
		mail, err = o.ops.Approve(ctx, in.ID, in.Wait)
	case "deny":
		mail, err = o.ops.Deny(ctx, in.ID, in.Wait, in.Reason)
	default:
		err = refuse(http.StatusBadRequest, "the action must be stop, resume, approve or deny")
	}
	return map[string]string{"mail": mail}, explain(err)
}

// explain gives a status to the errors that are not AWS's.
func explain(err error) error {
	switch {
	case errors.Is(err, ops.ErrInvalid):
		return refuse(http.StatusBadRequest, "%v", err)
	case errors.Is(err, ops.ErrNotFound):
		return refuse(http.StatusNotFound, "%v", err)
	case errors.Is(err, ops.ErrRefused):
		return refuse(http.StatusConflict, "%v", err)
	}
	return err
}

// title returns the prose that begins a conversation's thread, if the stand-in has it.
func (c *Chat) title(id string) string {
	parts := strings.Split(id, ":")
	if c == nil || len(parts) != 3 || parts[0] != "slack" {
		return ""
	}
	messages := c.Slack.Thread(parts[1], parts[2])
	if len(messages) == 0 {
		return ""
	}
	title := []rune(strings.TrimSpace(prose(mrkdwn(messages[0].Text))))
	return string(title[:min(len(title), maxTitle)])
}

// prose leaves out mentions and code.
func prose(nodes []node) string {
	var b strings.Builder
	for _, n := range nodes {
		if n.Kind == "" {
			b.WriteString(n.Text)
		}
		b.WriteString(prose(n.Children))
	}
	return b.String()
}
