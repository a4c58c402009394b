package api

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/state"
)

const (
	// maxName leaves room for a project and an agent in a conversation's id.
	maxName = 128
	// generatedPrefix begins the name of a conversation that its caller did not name.
	generatedPrefix = "conv_"
)

var (
	namePattern      = regexp.MustCompile(`^[A-Za-z0-9._:-]*[A-Za-z0-9][A-Za-z0-9._:-]*$`)
	executionPattern = regexp.MustCompile(`^exec_(x[0-9a-f]{24})_(.+)$`)
	// storedPattern matches the ids that operators see, which no caller may use.
	storedPattern = regexp.MustCompile(`^(slack|api|child|schedule|home):`)
)

// address names one of the caller's conversations. Its id holds the project and the agent, so no key can name another's.
type address struct {
	id conversation.ID
	// name is the conversationId.
	name string
}

func checkName(name string) error {
	switch {
	case storedPattern.MatchString(name), executionPattern.MatchString(name):
		return notFound("conversation")
	case len(name) > maxName || !namePattern.MatchString(name):
		return badRequest("A conversation's id has 1 to %d letters, digits and . _ : -, with at least one letter or digit.", maxName)
	}
	return nil
}

// address finds a conversation. One that was opened before its agent was renamed keeps the id that it had.
func (e *exchange) address(name string) (address, error) {
	if err := checkName(name); err != nil {
		return address{}, err
	}
	under := func(agent string) address {
		return address{id: conversation.ID(fmt.Sprintf("%s:%s:%s:%s", ident.KindAPI, e.caller.project, agent, name)), name: name}
	}
	for _, former := range e.caller.formerAgents {
		if _, err := e.p.Store.Head(e.ctx, under(former).id); !errors.Is(err, state.ErrNotFound) {
			return under(former), err
		}
	}
	return under(e.caller.agent), nil
}

// execution splits an execution's id into its conversation and the id of its request.
func (e *exchange) execution(id string) (at address, mail string, err error) {
	m := executionPattern.FindStringSubmatch(id)
	if m == nil || checkName(m[2]) != nil {
		return address{}, "", notFound("execution")
	}
	at, err = e.address(m[2])
	return at, m[1], err
}

func (p address) executionID(mail string) string { return "exec_" + mail + "_" + p.name }

// requestID differs between conversations, so that another project's execution id finds nothing in one of the same name.
func (p address) requestID(key string) string { return "x" + hash(string(p.id), key) }

func isRequest(mailID string) bool { return strings.HasPrefix(mailID, "x") }

func hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
