package toolbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/model"
)

// maxArgumentBytes is far more than any model writes in one response.
const maxArgumentBytes = 1 << 20

// Vet applies the present policy and the tool's schema to a call. If ctx ends first, a server that has not answered
// yet counts as down.
func (s *Session) Vet(ctx context.Context, actor conversation.Actor, call model.Call) conversation.Verdict {
	t, args, refusal := s.admit(ctx, actor, call)
	verdict := conversation.Verdict{Refusal: refusal}
	if refusal == "" {
		verdict = s.judge(ctx, t, actor, args)
	}
	verdict.Shared = actor.Place.Shared
	return verdict
}

// judge says what an admitted call needs. That can depend on a Go tool's own code, which may panic.
func (s *Session) judge(ctx context.Context, t *knownTool, actor conversation.Actor, args json.RawMessage) conversation.Verdict {
	v, err := guard(context.WithoutCancel(ctx), func() (v conversation.Verdict, err error) {
		v = conversation.Verdict{Replay: conversation.Replay(t.Replay), Background: t.background, Timeout: t.timeout}
		v.Approval, err = s.approval(ctx, t, actor, args)
		if err == nil && t.native != nil && t.native.Wait != nil {
			v.Wait, err = t.native.Wait(s.caller(actor), args)
		}
		if err == nil && v.Wait != nil {
			err = s.applyPolicy(ctx, t, v.Wait)
		}
		return v, err
	})
	if err != nil {
		return conversation.Verdict{Refusal: s.refusal(t, err)}
	}
	return v
}

func (s *Session) refusal(t *knownTool, err error) string {
	if p, ok := errors.AsType[*panicked](err); ok {
		s.logPanic(t, p)
	}
	return fmt.Sprintf("%s was not run, because %s.", t.name, s.errorText(err))
}

// admit finds a call's tool, and checks the actor's access and the arguments. A refusal is in words for the model.
func (s *Session) admit(
	ctx context.Context, actor conversation.Actor, call model.Call,
) (_ *knownTool, _ json.RawMessage, refusal string) {
	t, outages := s.lookup(ctx, actor, call.Name)
	switch {
	case t == nil && len(outages) > 0:
		return nil, nil, "Not run. " + outages[0].note()
	case t == nil:
		return nil, nil, fmt.Sprintf("There is no tool named %q. %s",
			clip.End(call.Name, 2*maxNameBytes), s.inventory(ctx, actor))
	}
	if why := s.whyBarred(ctx, t, actor); why != "" {
		return nil, nil, fmt.Sprintf("%s was not run, because %s. %s", t.name, why, s.inventory(ctx, actor))
	}
	args, err := guard(context.WithoutCancel(ctx), func() (json.RawMessage, error) { return t.arguments(call.Input) })
	if err != nil {
		return nil, nil, s.refusal(t, err)
	}
	return t, args, ""
}

// lookup finds a tool by the model's name for it. It waits only for the servers that could have the tool.
func (s *Session) lookup(ctx context.Context, actor conversation.Actor, name string) (*knownTool, []outage) {
	if t := find(s.local, name); t != nil {
		return t, nil
	}
	candidates := slices.DeleteFunc(slices.Clone(s.servers), func(srv *server) bool { return !mayOwn(srv.name, name) })
	servers := s.serversFor(ctx, actor, candidates)
	known, outages := s.listTools(ctx, servers)
	if t := find(known, name); t != nil || len(outages) > 0 {
		return t, outages
	}
	return s.connectorFor(servers, name), nil
}

// inventory tells the model which tools it can call instead.
func (s *Session) inventory(ctx context.Context, actor conversation.Actor) string {
	tools, _ := s.Offer(ctx, actor)
	if len(tools) == 0 {
		return "There are no tools now."
	}
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return "The tools now are: " + clip.End(strings.Join(names, ", "), maxDescriptionBytes) + "."
}

// arguments checks what the model wrote. It passes the text on unchanged, so that a large number keeps its digits.
func (t *knownTool) arguments(input string) (json.RawMessage, error) {
	args := bytes.TrimSpace([]byte(input))
	if len(args) > maxArgumentBytes {
		return nil, fmt.Errorf("its arguments are over the limit of %d bytes", maxArgumentBytes)
	}
	if len(args) == 0 || string(args) == "null" { // Both are how some models write "no arguments".
		args = []byte("{}")
	}
	var value any
	if err := json.Unmarshal(args, &value); err != nil {
		return nil, fmt.Errorf("its arguments are not valid JSON: %w", err)
	}
	if _, ok := value.(map[string]any); !ok {
		return nil, errors.New("its arguments are not a JSON object")
	}
	if err := uniqueKeys(args); err != nil {
		return nil, err
	}
	if err := t.schema.resolved.Validate(value); err != nil {
		return nil, fmt.Errorf("its arguments do not fit its schema: %w", err)
	}
	return args, nil
}

// uniqueKeys refuses valid JSON in which an object has a key twice. The schema sees only the last value, an approver
// may read only the first, and decoding into a struct merges the two.
func uniqueKeys(args []byte) error {
	dec := json.NewDecoder(bytes.NewReader(args))
	var value func() error
	value = func() error {
		token, err := dec.Token()
		if token != json.Delim('{') && token != json.Delim('[') {
			return err
		}
		seen := map[json.Token]bool{}
		for dec.More() {
			if token == json.Delim('{') {
				key, _ := dec.Token()
				if seen[key] {
					return fmt.Errorf("its arguments have the key %.100q twice", key)
				}
				seen[key] = true
			}
			if err := value(); err != nil {
				return err
			}
		}
		_, err = dec.Token()
		return err
	}
	return value()
}
