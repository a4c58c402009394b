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
	e, args, refusal := s.admit(ctx, actor, call)
	if refusal != "" {
		return conversation.Verdict{Refusal: refusal}
	}
	return s.judge(ctx, e, actor, args)
}

// judge says what an admitted call needs. That can depend on a Go tool's own code, which may panic.
func (s *Session) judge(ctx context.Context, e *entry, actor conversation.Actor, args json.RawMessage) conversation.Verdict {
	v, err := guard(context.WithoutCancel(ctx), func() (v conversation.Verdict, err error) {
		v = conversation.Verdict{Replay: conversation.Replay(e.Replay), Background: e.background, Timeout: e.timeout}
		v.Approval, err = s.approval(ctx, e, actor, args)
		if err == nil && e.native != nil && e.native.Wait != nil {
			v.Wait, err = e.native.Wait(s.scope(actor), args)
		}
		if err == nil && v.Wait != nil {
			err = s.applyPolicy(ctx, e, v.Wait)
		}
		return v, err
	})
	if err != nil {
		return conversation.Verdict{Refusal: s.refusal(e, err)}
	}
	return v
}

func (s *Session) refusal(e *entry, err error) string {
	if p, ok := errors.AsType[*panicked](err); ok {
		s.logPanic(e, p)
	}
	return fmt.Sprintf("%s was not run, because %s.", e.name, s.errorText(err))
}

// admit returns a call's tool and arguments, or a refusal in words for the model.
func (s *Session) admit(ctx context.Context, actor conversation.Actor, call model.Call) (_ *entry, _ json.RawMessage, refusal string) {
	e, troubles := s.lookup(ctx, actor, call.Name)
	switch {
	case e == nil && len(troubles) > 0:
		return nil, nil, "Not run. " + troubles[0].note()
	case e == nil:
		return nil, nil, fmt.Sprintf("There is no tool named %q. %s", clip.End(call.Name, 2*maxNameBytes), s.inventory(ctx, actor))
	}
	if why := s.barred(ctx, e, actor); why != "" {
		return nil, nil, fmt.Sprintf("%s was not run, because %s. %s", e.name, why, s.inventory(ctx, actor))
	}
	args, err := guard(context.WithoutCancel(ctx), func() (json.RawMessage, error) { return e.arguments(call.Input) })
	if err != nil {
		return nil, nil, s.refusal(e, err)
	}
	return e, args, ""
}

// lookup waits only for the servers that could have the tool.
func (s *Session) lookup(ctx context.Context, actor conversation.Actor, name string) (*entry, []trouble) {
	if e := find(s.local, name); e != nil {
		return e, nil
	}
	views := s.views(ctx, actor, slices.DeleteFunc(slices.Clone(s.servers), func(srv *server) bool { return !mayOwn(srv.name, name) }))
	entries, troubles := s.survey(ctx, views)
	if e := find(entries, name); e != nil || len(troubles) > 0 {
		return e, troubles
	}
	return s.standIn(views, name), nil
}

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
func (e *entry) arguments(input string) (json.RawMessage, error) {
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
	if err := e.schema.resolved.Validate(value); err != nil {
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
