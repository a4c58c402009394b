package page

import (
	"cmp"
	"encoding/json"

	"github.com/baton-agent/baton/pkg/batontest"
)

// The people whom the page can speak as. The second shows what someone other than the requester sees and may do.
const (
	you       = "U0YOU"
	colleague = "U0COLLEAGUE"
)

func nameOf(user string) string {
	return cmp.Or(map[string]string{
		you: "Developer", colleague: "Colleague", batontest.SlackBotUser: "Baton",
	}[user], user)
}

// message is a message of the stand-in, ready to draw.
type message struct {
	TS        string                  `json:"ts"`
	Name      string                  `json:"name"`
	Bot       bool                    `json:"bot"`
	Body      []node                  `json:"body,omitempty"`
	Card      bool                    `json:"card"`
	Quiet     bool                    `json:"quiet"`
	Private   bool                    `json:"private"`
	Streaming bool                    `json:"streaming"`
	Buttons   []batontest.SlackButton `json:"buttons,omitempty"`
	Reactions []string                `json:"reactions,omitempty"`
}

func show(m batontest.SlackMessage) message {
	out := message{
		TS: m.TS, Name: nameOf(cmp.Or(m.User, m.BotID)), Bot: m.BotID != "", Quiet: m.Quiet, Private: m.Only != "",
		Streaming: m.Streaming, Buttons: m.Buttons, Reactions: m.Reactions,
	}
	var blocks []block
	hasBlocks := json.Unmarshal(m.Blocks, &blocks) == nil && len(blocks) > 0
	switch {
	case hasBlocks:
		for _, b := range blocks {
			out.Body = append(out.Body, b.nodes()...)
			if b.Type == "section" && !out.Private {
				out.Card = true
			}
		}
	case m.Markdown:
		out.Body = markdown(m.Text)
	default:
		out.Body = []node{{Kind: "paragraph", Children: mrkdwn(m.Text)}}
	}
	for _, f := range m.Files {
		out.Body = append(out.Body, node{Kind: "paragraph", Text: "File: " + f.Name})
	}
	return out
}

// block is a Block Kit block or text object. Its Text is a string, or another of these.
type block struct {
	Type     string          `json:"type"`
	Text     json.RawMessage `json:"text"`
	Elements []block         `json:"elements"`
}

func (b block) nodes() (nodes []node) {
	var text string
	var inner block
	isString := json.Unmarshal(b.Text, &text) == nil
	if !isString && json.Unmarshal(b.Text, &inner) == nil {
		return inner.nodes()
	}
	switch b.Type {
	case "markdown":
		return markdown(text)
	case "mrkdwn":
		return []node{{Kind: "paragraph", Children: mrkdwn(text)}}
	case "plain_text":
		return []node{{Kind: "literal", Text: text}}
	case "divider":
		return []node{{Kind: "rule"}}
	case "context":
		for _, e := range b.Elements {
			nodes = append(nodes, e.nodes()...)
		}
	}
	return nodes
}
