package slackin

import (
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// Message is a message as events and the Web API give it.
type Message struct {
	Subtype  string `json:"subtype"`
	User     string `json:"user"`
	BotID    string `json:"bot_id"`
	TS       string `json:"ts"`
	ThreadTS string `json:"thread_ts"`
	Text     string `json:"text"`
}

var unescape = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")

// Said returns what a person would see.
func (m *Message) Said() conversation.Said {
	return conversation.Said{TS: m.TS, Text: unescape.Replace(m.Text)}
}

func (m *Message) mentions(user string) bool {
	return user != "" && (strings.Contains(m.Text, "<@"+user+">") || strings.Contains(m.Text, "<@"+user+"|"))
}
