package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/secrets"
)

// caller is what a key stands for.
type caller struct {
	project, agent string
	// formerAgents are the names that the agent has had.
	formerAgents []string
}

func (c caller) actor() conversation.Actor {
	person := conversation.Person{ID: "api:" + c.project, Name: c.project}
	return conversation.Actor{Person: person, Via: ident.ViaAPI, Impersonal: true}
}

func (s *server) authenticate(ctx context.Context, header string) (caller, error) {
	scheme, key, _ := strings.Cut(header, " ")
	key = strings.TrimSpace(key)
	if key == "" || !strings.EqualFold(scheme, "Bearer") {
		return caller{}, refuse(http.StatusUnauthorized, "unauthorized", "Send a key from api_keys, as Authorization: Bearer KEY.")
	}
	c, err := s.match(ctx, key)
	if c.project == "" { // The key may be newer than our copy of the secrets.
		c, err = s.match(secrets.Fresh(ctx), key)
	}
	switch {
	case c.project != "":
		return c, nil
	case err != nil:
		return caller{}, err
	}
	return caller{}, refuse(http.StatusUnauthorized, "unauthorized", "The key is not one of api_keys.")
}

// match compares the hash of every configured key, so that the time it takes says nothing about any of them. A key
// whose secret is not set matches nothing.
func (s *server) match(ctx context.Context, key string) (c caller, failed error) {
	got := sha256.Sum256([]byte(key))
	for _, k := range s.config.APIKeys {
		value, err := k.Key.Expand(ctx, s.p.Secrets)
		if err != nil && !errors.Is(err, secrets.ErrMissing) {
			failed = err
		}
		want := sha256.Sum256([]byte(value))
		if subtle.ConstantTimeCompare(got[:], want[:]) == 1 && err == nil && c.project == "" {
			c = caller{project: k.Project, agent: k.Agent, formerAgents: s.config.Agents[k.Agent].RenamedFrom}
		}
	}
	return c, failed
}
