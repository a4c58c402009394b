package provider

import (
	"encoding/json"

	"github.com/baton-agent/baton/pkg/model"
)

// thought is Claude's reasoning as Opaque holds it, from Anthropic and from Bedrock.
type thought struct {
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

func readThought(r *model.Reasoning) thought {
	var t thought
	_ = json.Unmarshal([]byte(r.Opaque), &t) // fit has checked it.
	return t
}

// thoughtAt returns a reasoning block. One that was cut off before its signature cannot be sent back.
func thoughtAt(out *reply, index int64) *block {
	b := out.at(reasoningBlock, index)
	if b.seal == nil {
		b.seal = func(text string) string {
			if b.signature.Len() == 0 {
				return ""
			}
			return encode(thought{Text: text, Signature: b.signature.String()})
		}
	}
	return b
}
