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
	"github.com/baton-agent/baton/pkg/model"
)

// maxArgumentBytes is far more than any model writes in one response.
const maxArgumentBytes = 1 << 20

// Vet applies the present policy and the tool's schema to a call. If ctx ends first, a server that has not answered
// yet counts as down.
func (s *Session) Vet(ctx context.Context, actor conversation.Person, call model.Call) conversation.Verdict {
	e, _, refusal := s.admit(ctx, actor, call)
	if refusal != "" {
		return conversation.Verdict{Refusal: refusal}
	}
	return conversation.Verdict{Replay: e.replay}
}

// admit returns a call's tool and arguments, or a refusal in words for the model.
func (s *Session) admit(ctx context.Context, actor conversation.Person, call model.Call) (_ *entry, _ json.RawMessage, refusal string) {
	e, troubles := s.lookup(ctx, call.Name)
	switch {
	case e == nil && len(troubles) > 0:
		return nil, nil, "Not run. " + troubles[0].note()
	case e == nil:
		return nil, nil, fmt.Sprintf("There is no tool named %q. %s", shorten(call.Name, 2*maxNameBytes), s.inventory(ctx, actor))
	case e.withheld() != "":
		return nil, nil, fmt.Sprintf("%s was not run, because %s. %s", e.name, e.withheld(), s.inventory(ctx, actor))
	}
	args, err := guard(context.WithoutCancel(ctx), func() (json.RawMessage, error) { return e.arguments(call.Input) })
	if p, ok := errors.AsType[*panicked](err); ok {
		s.logPanic(e, p)
	}
	if err != nil {
		return nil, nil, fmt.Sprintf("%s was not run, because %s.", e.name, s.errorText(err))
	}
	return e, args, ""
}

// lookup waits only for the servers that could have the tool.
func (s *Session) lookup(ctx context.Context, name string) (*entry, []trouble) {
	if e := find(s.local, name); e != nil {
		return e, nil
	}
	entries, troubles := s.survey(ctx, slices.DeleteFunc(slices.Clone(s.servers), func(srv *server) bool { return !srv.mayOwn(name) }))
	return find(entries, name), troubles
}

func (s *Session) inventory(ctx context.Context, actor conversation.Person) string {
	tools, _ := s.Offer(ctx, actor)
	if len(tools) == 0 {
		return "There are no tools now."
	}
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return "The tools now are: " + shorten(strings.Join(names, ", "), maxDescriptionBytes) + "."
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
	if err := e.schema.resolved.Validate(value); err != nil {
		return nil, fmt.Errorf("its arguments do not fit its schema: %w", err)
	}
	if e.approval == ApprovalByArguments && e.needsApproval(args) {
		return nil, fmt.Errorf("with these arguments %s", noApprovals)
	}
	return args, nil
}
