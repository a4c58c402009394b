package batontest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/model"
)

const maxModelCacheMarkers = 4

// modelCall is a request as read from any service's wire, with that service's rules.
type modelCall struct {
	name string
	req  model.Request
	// signatures has an entry for each reasoning part that must be signed.
	signatures map[*model.Reasoning]string
	// lastThought is the reasoning that the next one follows.
	lastThought  string
	cacheMarkers int

	// claude turns on the rules of Anthropic's models, which Bedrock shares.
	claude                  bool
	maxCallID, maxImageSize int
}

// add merges neighbours of one role, as the services that allow them do.
func (c *modelCall) add(role model.Role, parts ...model.Part) {
	if n := len(c.req.Messages); n > 0 && c.req.Messages[n-1].Role == role {
		c.req.Messages[n-1].Parts = append(c.req.Messages[n-1].Parts, parts...)
		return
	}
	c.req.Messages = append(c.req.Messages, model.Message{Role: role, Parts: parts})
}

func (c *modelCall) signed(text, signature string) model.Part {
	if c.signatures == nil {
		c.signatures = map[*model.Reasoning]string{}
	}
	r := &model.Reasoning{Opaque: text}
	c.signatures[r] = signature
	return model.Part{Reasoning: r}
}

// textOf checks and joins the blocks of a system prompt or a result.
func (c *modelCall) textOf(parts []model.Part, err error) (string, error) {
	for _, p := range parts {
		err = errors.Join(err, c.checkPart(model.User, p))
	}
	return model.Text(parts), err
}

func (c *modelCall) check() error {
	messages := c.req.Messages
	switch {
	case c.name == "":
		return errors.New("model: field required")
	case len(messages) == 0 || messages[0].Role != model.User:
		return errors.New("messages: the first message must be the user's")
	case messages[len(messages)-1].Role != model.User:
		return errors.New("messages: the conversation must end with a user message")
	case c.cacheMarkers > maxModelCacheMarkers:
		return fmt.Errorf("a maximum of %d blocks with cache_control may be provided", maxModelCacheMarkers)
	}
	if err := c.checkTools(); err != nil {
		return err
	}
	seen := map[string]bool{}
	var open []string
	for i, m := range messages {
		var err error
		open, err = c.checkMessage(m, open, seen)
		if err == nil {
			err = c.checkThoughts(i)
		}
		if err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return nil
}

func (c *modelCall) checkTools() error {
	names := map[string]bool{}
	for i, t := range c.req.Tools {
		var schema struct {
			Type                string
			OneOf, AllOf, AnyOf any
		}
		err := json.Unmarshal(t.Schema, &schema)
		switch {
		case !modelIdentifier(t.Name, 64):
			return fmt.Errorf("tools.%d.name: must match ^[a-zA-Z0-9_-]{1,64}$", i)
		case names[t.Name]:
			return errors.New("tools: tool names must be unique")
		case err != nil || schema.Type != "object":
			return fmt.Errorf("tools.%d: the schema's type must be object", i)
		case schema.OneOf != nil || schema.AllOf != nil || schema.AnyOf != nil:
			return fmt.Errorf("tools.%d: the schema cannot have oneOf, allOf or anyOf at the top level", i)
		}
		names[t.Name] = true
	}
	return nil
}

// checkMessage takes the calls that m must answer, and returns those that it makes.
func (c *modelCall) checkMessage(m model.Message, open []string, seen map[string]bool) ([]string, error) {
	if m.Role != model.User && m.Role != model.Assistant {
		return nil, fmt.Errorf("unexpected role %q", m.Role)
	}
	if len(m.Parts) == 0 {
		return nil, errors.New("content must not be empty")
	}
	var made []string
	for _, p := range m.Parts {
		if p.Result == nil && len(open) > 0 {
			break
		}
		if err := c.checkPart(m.Role, p); err != nil {
			return nil, err
		}
		switch {
		case p.Result != nil:
			i := slices.Index(open, p.Result.CallID)
			if i < 0 {
				return nil, fmt.Errorf("the result for %q answers no call in the previous message", p.Result.CallID)
			}
			open = slices.Delete(open, i, i+1)
		case p.Call != nil:
			if seen[p.Call.ID] {
				return nil, errors.New("tool call ids must be unique")
			}
			seen[p.Call.ID] = true
			made = append(made, p.Call.ID)
		}
	}
	if len(open) > 0 {
		return nil, fmt.Errorf("calls were found without results immediately after: %s", strings.Join(open, ", "))
	}
	if last := m.Parts[len(m.Parts)-1].Reasoning; c.signatures[last] != "" {
		return nil, errors.New("the final block of a message cannot be reasoning")
	}
	return made, nil
}

func (c *modelCall) checkPart(role model.Role, p model.Part) error {
	onlyAssistants := p.Call != nil || p.Reasoning != nil
	onlyUsers := p.Result != nil || p.File != nil
	switch {
	case role == model.User && onlyAssistants, role == model.Assistant && onlyUsers:
		return fmt.Errorf("this block is not permitted in the %s's message", role)
	case p.Call != nil:
		var input modelJSON
		isObject := json.Unmarshal([]byte(p.Call.Input), &input) == nil && input != nil
		switch {
		case !c.validCallID(p.Call.ID):
			return fmt.Errorf("the call id %q is not valid", p.Call.ID)
		case !modelIdentifier(p.Call.Name, 64):
			return fmt.Errorf("the tool name %q is not valid", p.Call.Name)
		case c.claude && !isObject:
			return errors.New("a call's input must be an object")
		}
	case p.Result != nil:
		if c.claude && p.Result.IsError && p.Result.Text == "" {
			return errors.New("a result that is an error cannot be empty")
		}
	case p.File != nil:
		image := slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, p.File.MediaType)
		switch {
		case !image && p.File.MediaType != "application/pdf":
			return fmt.Errorf("the media type %q is not supported", p.File.MediaType)
		case len(p.File.Data) == 0:
			return errors.New("a file cannot be empty")
		case image && len(p.File.Data) > c.maxImageSize:
			return errors.New("the image exceeds the maximum size")
		}
	case p.Reasoning == nil && c.claude && strings.TrimSpace(p.Text) == "":
		return errors.New("text content blocks must contain non-whitespace text")
	}
	return nil
}

func (c *modelCall) validCallID(id string) bool {
	if c.claude {
		return modelIdentifier(id, c.maxCallID)
	}
	return id != "" && len(id) <= c.maxCallID
}

// checkThoughts checks the reasoning in message i. The oldest blocks may be left out, and no other change is allowed.
func (c *modelCall) checkThoughts(i int) error {
	for _, p := range c.req.Messages[i].Parts {
		signature, ok := c.signatures[p.Reasoning]
		if !ok {
			continue
		}
		first := c.lastThought == ""
		got := strings.Split(signature, "-")
		want := c.signature(i, p.Reasoning.Opaque)
		switch {
		case len(got) != len(want) || got[0] != want[0]:
			return errors.New("invalid signature in reasoning block")
		case c.claude && (got[1] != want[1] || !first && got[2] != want[2]):
			return errors.New("the thinking block is bound to a different conversation")
		}
	}
	return nil
}

// sign is for the answer's reasoning. A signature holds all that checking it needs, so the stand-in keeps nothing.
func (c *modelCall) sign(text string) string {
	return strings.Join(c.signature(len(c.req.Messages), text), "-")
}

// signature binds reasoning in message i to its model, to its prefix and to the reasoning before it.
func (c *modelCall) signature(i int, text string) []string {
	digest := func(v ...any) string { return fmt.Sprintf("%.8x", sha256.Sum256(modelEncode(v))) }
	prefix := []any{c.req.System, c.req.Tools}
	for _, m := range c.req.Messages[:i] {
		for _, p := range m.Parts {
			if p.File != nil {
				prefix = append(prefix, p.File.Data)
			} else if p.Reasoning == nil {
				prefix = append(prefix, m.Role, p)
			}
		}
	}
	own := digest(c.name, text)
	position := digest(prefix...)
	before := c.lastThought
	c.lastThought = digest(own, position)
	return []string{own, position, before}
}

func modelIdentifier(s string, limit int) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return s != "" && len(s) <= limit && strings.Trim(s, allowed) == ""
}

// modelContent is a message's content, which the services take as a list of blocks or as a bare string.
type modelContent[Block any] []Block

func (c *modelContent[Block]) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, data)
	}
	return modelDecode(data, (*[]Block)(c))
}
