package ops

import (
	"context"
	"crypto/rand"
	"strings"
	"unicode/utf8"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
)

const (
	// askPrefix cannot begin the id of an API caller's conversation, since no project's name has a dot.
	askPrefix = "api:baton.ask:"
	// MaxRequest is the most text in a [Request], in bytes.
	MaxRequest = 100 << 10
)

// Request is something to ask an agent, with the authority of an API caller named after the AWS principal.
type Request struct {
	Text string
	// Conversation is that of an earlier request. Without one, a new one is opened with Agent, whose name is not checked.
	Conversation, Agent string
}

// Ask sends a request, and returns the ids that [Client.Follow] takes.
func (c *Client) Ask(ctx context.Context, r Request) (id, mailID string, err error) {
	name := conversation.ID(askPrefix + strings.ToLower(rand.Text()[:12]))
	switch {
	case strings.TrimSpace(r.Text) == "":
		return "", "", errorf(ErrInvalid, "the request is empty")
	case len(r.Text) > MaxRequest:
		return "", "", errorf(ErrInvalid, "the request is longer than %d KiB", MaxRequest>>10)
	case !utf8.ValidString(r.Text):
		return "", "", errorf(ErrInvalid, "the request is not UTF-8 text")
	case r.Conversation == "":
	case !strings.HasPrefix(r.Conversation, askPrefix):
		return "", "", errorf(ErrInvalid, "only a conversation that `baton ask` opened can be continued, and its id begins with %s",
			askPrefix)
	default:
		if name, _, err = c.load(ctx, r.Conversation); err != nil {
			return "", "", err
		}
	}
	who, err := c.principal(ctx)
	if err != nil {
		return "", "", err
	}
	actor := conversation.Actor{Person: conversation.Person{ID: who}, Via: ident.ViaAPI, Impersonal: true}
	mailID, err = c.send(ctx, name, conversation.Mail{
		Kind: mail.KindMessage, From: who, Agent: r.Agent,
		Message: &mail.Message{Text: r.Text, Execution: &mail.Execution{Actor: actor, Stream: true}},
	})
	return string(name), mailID, err
}
