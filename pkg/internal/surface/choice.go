package surface

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/conversation/outbox"
	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
)

const (
	decidePrefix = wait.ActionDecide + ":"
	resumeWord   = "resume"
)

// Click returns the mail for a press of a button, without its id, sender and time.
func Click(action, value string) (m conversation.Mail, ok bool) {
	number, err := strconv.Atoi(value)
	choice, decides := strings.CutPrefix(action, decidePrefix)
	switch {
	case err != nil || number <= 0:
	case decides:
		return conversation.Mail{Kind: mail.KindDecision, Decision: &wait.Decision{Wait: number, Choice: choice}}, true
	case action == conversation.ActionResume:
		return conversation.Mail{Kind: mail.KindResume, Turn: number}, true
	}
	return conversation.Mail{}, false
}

// WithTypedChoices replaces a post's buttons with commands to type, such as "/approve 3", for a surface that has no
// buttons. A command names its wait or turn, so it can never decide another one.
func (p Post) WithTypedChoices() Post {
	if len(p.Buttons) == 0 {
		return p
	}
	choices := "To choose, reply with:"
	for _, button := range p.Buttons {
		choices += fmt.Sprintf("\n- `%s` %s", command(button), plainLabel(button.Label))
	}
	p.Buttons = nil
	if p.Card {
		p.Footer = strings.TrimSpace(p.Footer + "\n" + choices)
	} else {
		p.Text += "\n\n" + choices
	}
	return p
}

func command(button outbox.Button) string {
	word := strings.TrimPrefix(button.Action, decidePrefix)
	if button.Action == conversation.ActionResume {
		word = resumeWord
	}
	return "/" + word + " " + button.Value
}

// plainLabel quotes a label as code. A model may have written it, and a card's footer is free to mention anyone.
func plainLabel(label string) string {
	return "for `" + strings.Join(strings.Fields(strings.ReplaceAll(label, "`", "'")), " ") + "`"
}

var commandPattern = regexp.MustCompile("^`?/([a-z][a-z0-9.]*) +([0-9]+)`?$")

// TypedChoice is [Click] for a message that is nothing but a command from [Post.WithTypedChoices].
func TypedChoice(text string) (m conversation.Mail, ok bool) {
	match := commandPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return conversation.Mail{}, false
	}
	word, value := match[1], match[2]
	if word == resumeWord {
		return Click(conversation.ActionResume, value)
	}
	return Click(decidePrefix+word, value)
}
