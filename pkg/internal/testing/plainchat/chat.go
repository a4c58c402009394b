// Package plainchat is a second surface for tests, and the smallest example of one. It has no edits, buttons, private
// messages, streams, files or signs of work. People's ids are like "chat:ann", and "@chat:ann" mentions one.
package plainchat

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/surface"
)

const (
	// Kind begins the ids of the surface's threads and people.
	Kind ident.Kind = "chat"
	// Bot is the bot's id.
	Bot = "chat:bot"
	// MaxText is the most text in one post, in bytes.
	MaxText = 2000
)

// Chat is the service that holds the messages. Its zero value is ready to use.
type Chat struct {
	// NoFind takes away the ability to find posts by their tags.
	NoFind bool
	// Shared lets people outside the organisation read every channel.
	Shared bool

	mu       sync.Mutex
	messages []Message
	last     int
	banned   []string
}

// Message is something that a person or the bot has said. Everyone in its channel sees it.
type Message struct {
	Thread         conversation.Thread
	TS, From, Text string
	tag            string
	sentAt         conversation.Time
}

// Ban keeps a person from using the bot.
func (c *Chat) Ban(person string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.banned = append(c.banned, person)
}

func (c *Chat) isBanned(person string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Contains(c.banned, person)
}

// Messages returns a thread's messages, oldest first.
func (c *Chat) Messages(thread conversation.Thread) []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.messages), func(m Message) bool { return m.Thread != thread })
}

// add stores a message. If its thread has no TS, it starts one.
func (c *Chat) add(m Message) Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last++
	m.TS = strconv.Itoa(c.last)
	m.Thread.TS = cmp.Or(m.Thread.TS, m.TS)
	m.sentAt = conversation.At(time.Now())
	c.messages = append(c.messages, m)
	return m
}

func (c *Chat) remove(ts string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.messages = slices.DeleteFunc(c.messages, func(m Message) bool { return m.TS == ts })
}

// Say has a person write in a thread, or start one if that has no TS. It returns the mail that an ingress would deliver.
func (c *Chat) Say(thread conversation.Thread, from, text string) (conversation.Thread, conversation.Mail) {
	m := c.add(Message{Thread: thread, From: from, Text: text})
	words := trimMention(text)
	sent, isChoice := surface.TypedChoice(words)
	switch {
	case isChoice:
	case strings.EqualFold(words, "stop"):
		sent.Kind = mail.KindStop
	default:
		sent.Kind = mail.KindMessage
		sent.Message = &mail.Message{TS: m.TS, Text: text, Addressed: slices.Contains(mentions(text), Bot)}
	}
	sent.ID = m.mailID()
	sent.From = from
	sent.SentAt = m.sentAt
	return m.Thread, sent
}

func (m Message) mailID() string { return "m:" + m.TS }
