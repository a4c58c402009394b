package provider

import (
	"encoding/json"

	"github.com/baton-agent/baton/pkg/model"
)

// claudeReasoning is Claude's reasoning as Opaque holds it, from Anthropic and from Bedrock.
type claudeReasoning struct {
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

func readClaudeReasoning(r *model.Reasoning) claudeReasoning {
	var t claudeReasoning
	_ = json.Unmarshal([]byte(r.Opaque), &t) // fit has checked it.
	return t
}

// claudeReasoningAt returns a reasoning block. One that was cut off before its signature cannot be sent back.
func claudeReasoningAt(out *reply, index int64) *block {
	b := out.at(reasoningBlock, index)
	if b.toOpaque == nil {
		b.toOpaque = func(text string) string {
			if b.signature.Len() == 0 {
				return ""
			}
			return encode(claudeReasoning{Text: text, Signature: b.signature.String()})
		}
	}
	return b
}
