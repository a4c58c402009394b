package ops

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/state"
)

// family returns a conversation and all its sub-agents' conversations, which hold parts of what was said in it.
func (c *Client) family(ctx context.Context, root conversation.ID) ([]conversation.ID, error) {
	family := []conversation.ID{root}
	for i := 0; i < len(family); i++ {
		records, err := c.store.Log(ctx, family[i], 0)
		if err != nil {
			return nil, err
		}
		replay := &state.Replay{Blobs: c.store, OnEvent: func(_ *conversation.State, _ *conversation.Entry, ev conversation.Event) {
			opened, ok := ev.(*wait.Opened)
			if ok && opened.ChildID() != "" && !slices.Contains(family, opened.ChildID()) {
				family = append(family, opened.ChildID())
			}
		}}
		if err := replay.Run(ctx, records); err != nil {
			return nil, err
		}
	}
	return family, nil
}

// Forget erases a conversation and those of its sub-agents, each once no work is under way in it. Audit records and
// Slack's messages stay.
func (c *Client) Forget(ctx context.Context, id string) (mailID string, err error) {
	name, s, err := c.load(ctx, id)
	if err != nil {
		return "", err
	}
	if s.Schedule.Definition != nil {
		return "", errorf(ErrRefused, "%s is a schedule that still runs; delete it first", name)
	}
	family, err := c.family(ctx, name)
	if err != nil {
		return "", err
	}
	for _, member := range slices.Backward(family) { // The root goes last, since a second try needs its list of children.
		if mailID, err = c.send(ctx, member, conversation.Mail{Kind: mail.KindForget}); err != nil {
			return "", err
		}
	}
	return mailID, nil
}

// exported is a line of an export.
type exported struct {
	Conversation conversation.ID `json:"conversation"`
	Entry        int64           `json:"entry,omitempty"`
	Mail         string          `json:"mail,omitempty"`
	Object       string          `json:"object,omitempty"`
	// JSON is the content as it is stored, and Base64 content that is not JSON. Missing names an object that is gone.
	JSON    json.RawMessage `json:"json,omitempty"`
	Base64  []byte          `json:"base64,omitempty"`
	Missing string          `json:"missing,omitempty"`
}

// Export writes all that is stored of a conversation and its sub-agents, damaged or not. Each entry, piece of mail
// and file is a line of JSON, and one call to w.
func (c *Client) Export(ctx context.Context, id string, w io.Writer) error {
	name, _, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	family, err := c.family(ctx, name)
	for _, member := range family {
		if err == nil {
			err = c.exportOne(ctx, member, w)
		}
	}
	return err
}

func (c *Client) exportOne(ctx context.Context, id conversation.ID, w io.Writer) error {
	records, items, err := c.store.LogAndMail(ctx, id, 0)
	if err != nil {
		return err
	}
	blobs, err := c.store.ListBlobs(ctx, string(id)+"/")
	written := map[string]bool{}
	write := func(line exported, p state.Payload) {
		if err == nil && (len(p.Body) > 0 || p.Blob != "") {
			line.Conversation = id
			written[p.Blob] = true
			err = c.exportLine(ctx, line, p, w)
		}
	}
	for _, r := range records {
		write(exported{Entry: r.Seq}, r.Payload)
	}
	for _, m := range items {
		write(exported{Mail: m.ID}, m.Payload)
	}
	for _, b := range blobs {
		if !written[b.Key] {
			write(exported{Object: b.Key}, state.Payload{Blob: b.Key})
		}
	}
	return err
}

func (c *Client) exportLine(ctx context.Context, line exported, p state.Payload, w io.Writer) (err error) {
	if p.Blob != "" {
		p.Body, err = c.store.GetBlob(ctx, p.Blob)
		if errors.Is(err, state.ErrNotFound) {
			line.Missing = p.Blob
		} else if err != nil {
			return err
		}
	}
	if line.Object == "" && json.Valid(p.Body) && utf8.Valid(p.Body) {
		line.JSON = p.Body
	} else {
		line.Base64 = p.Body
	}
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	return out.Encode(line)
}
