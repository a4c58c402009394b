package provider

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/baton-agent/baton/pkg/model"
)

const (
	// maxCallID and maxToolName are the strictest of the services' limits.
	maxCallID   = 40
	maxToolName = 64
)

// fit returns a copy of req that the service accepts, whichever model wrote the transcript. In the copy, each Opaque is
// the adapter's own JSON. A message is changed the same way on every call, so that the prompt cache keeps working.
func fit(req *model.Request, api string, limits fileLimits) *model.Request {
	out := *req
	out.Messages = make([]model.Message, len(req.Messages))
	for i, m := range req.Messages {
		out.Messages[i] = model.Message{Role: m.Role, Parts: slices.Clone(m.Parts)}
	}
	out.Tools = slices.Clone(req.Tools)
	for i := range out.Tools {
		out.Tools[i].Schema = fitSchema(out.Tools[i].Schema)
	}
	fitCalls(out.Messages)
	rewritten := fitFiles(out.Messages, limits)
	if len(out.Tools) == 0 {
		rewritten = callsToText(out.Messages) || rewritten
	}
	refused := lastFreshStart(out.Messages)
	for i := range out.Messages {
		fitReasoning(&out.Messages[i], api, rewritten || i < refused)
	}
	return &out
}

// fitCalls gives each call a name and an id that every service accepts, and makes the ids unique.
func fitCalls(messages []model.Message) {
	used := map[string]bool{}
	unanswered := map[string][]string{}
	for p := range parts(messages) {
		switch {
		case p.Call != nil:
			c := *p.Call
			if c.ID != safeName(c.ID, maxCallID) || used[c.ID] {
				sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", len(used), c.ID))
				c.ID = fmt.Sprintf("call_%x", sum[:12])
			}
			c.Name = safeName(c.Name, maxToolName)
			if !strings.HasPrefix(strings.TrimSpace(c.Input), "{") || !json.Valid([]byte(c.Input)) {
				c.Input = "{}"
			}
			used[c.ID] = true
			unanswered[p.Call.ID] = append(unanswered[p.Call.ID], c.ID)
			p.Call = &c
		case p.Result != nil:
			r := *p.Result
			if ids := unanswered[r.CallID]; len(ids) > 0 {
				unanswered[r.CallID] = ids[1:]
				r.CallID = ids[0]
			}
			if blank(r.Text) {
				r.Text = "(no output)"
			}
			p.Result = &r
		}
	}
}

// safeName returns s as 1 to limit letters, digits, underscores and hyphens.
func safeName(s string, limit int) string {
	s = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, s)
	if s == "" {
		return "_"
	}
	return s[:min(len(s), limit)]
}

// callsToText turns calls and results into text, because Bedrock and gateways to it refuse them in a request that
// offers no tools. It reports whether there were any. A result is escaped so that it cannot pose as a request.
func callsToText(messages []model.Message) (rewritten bool) {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	for p := range parts(messages) {
		switch {
		case p.Call != nil:
			*p = model.Part{
				Text: fmt.Sprintf("<past_call id=%q tool=%q>%s</past_call>",
					p.Call.ID, p.Call.Name, escape(p.Call.Input)),
			}
		case p.Result != nil:
			*p = model.Part{
				Text: fmt.Sprintf("<tool_output id=%q>%s</tool_output>", p.Result.CallID, escape(resultText(p.Result))),
			}
		default:
			continue
		}
		rewritten = true
	}
	return rewritten
}

// fitReasoning drops reasoning that another API wrote, that ends its message, or that is stale because the prompt
// before it has changed. It drops blank text too, and leaves no message empty.
func fitReasoning(m *model.Message, api string, stale bool) {
	var kept []model.Part
	for _, p := range m.Parts {
		if p.Reasoning != nil {
			own, ok := strings.CutPrefix(p.Reasoning.Opaque, api+":")
			if !ok || stale || !json.Valid([]byte(own)) {
				continue
			}
			p.Reasoning = &model.Reasoning{Opaque: own}
		} else if p.File == nil && p.Call == nil && p.Result == nil && blank(p.Text) {
			continue
		}
		kept = append(kept, p)
	}
	for len(kept) > 0 && kept[len(kept)-1].Reasoning != nil {
		kept = kept[:len(kept)-1]
	}
	if len(kept) == 0 {
		kept = []model.Part{{Text: "(nothing)"}}
	}
	m.Parts = kept
}

func parts(messages []model.Message) iter.Seq[*model.Part] {
	return func(yield func(*model.Part) bool) {
		for _, m := range messages {
			for i := range m.Parts {
				if !yield(&m.Parts[i]) {
					return
				}
			}
		}
	}
}

// resultText is a result for a service that has no flag for a failed one.
func resultText(r *model.Result) string {
	if r.IsError {
		return "Error: " + r.Text
	}
	return r.Text
}

// endsCachedPrefix reports whether message i gets a cache marker. The marker on the last message writes the cache. The
// one on the user's message before it reads what the previous step wrote, since the service looks back only 20 blocks.
func endsCachedPrefix(req *model.Request, i int) bool {
	return i == len(req.Messages)-1 || i == len(req.Messages)-3
}

// encode is for values made of strings, numbers and valid JSON, which cannot fail.
func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}
