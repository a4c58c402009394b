package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/baton-agent/baton/pkg/model"
)

// chatChunk is an event as the compatible servers write it. It allows more than the SDK's type does.
type chatChunk struct {
	Error   any
	Object  string
	Usage   *openai.CompletionUsage
	Choices []struct {
		Delta        chatDelta
		FinishReason string `json:"finish_reason"`
	}
}

type chatDelta struct {
	Content          looseText
	Refusal          string
	Reasoning        string
	ReasoningContent string           `json:"reasoning_content"`
	ReasoningDetails []map[string]any `json:"reasoning_details"`
	ToolCalls        []chatCallDelta  `json:"tool_calls"`
}

type chatCallDelta struct {
	Index    int64
	ID       string
	Function struct {
		Name      string
		Arguments looseText
	}
	// ExtraContent is where Gemini signs a call.
	ExtraContent json.RawMessage `json:"extra_content"`
}

// looseText is a string that some servers write as a list of text parts or, for arguments, as the object itself.
type looseText string

func (t *looseText) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '{':
		*t = looseText(data)
		return nil
	case '[':
		var list []struct{ Text looseText }
		err := json.Unmarshal(data, &list)
		for _, part := range list {
			*t += part.Text
		}
		return err
	}
	return json.Unmarshal(data, (*string)(t))
}

func streamChat(ctx context.Context, conn *connection, req *model.Request, out *reply) error {
	// The SDK's typed stream fails on "error": null, which gateways send, so we take its events undecoded.
	var resp *http.Response
	service := openai.NewChatCompletionService(openAIOptions(conn)...)
	_, err := service.New(ctx, chatParams(conn.spec, req),
		option.WithJSONSet("stream", true), option.WithResponseBodyInto(&resp))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	events := ssestream.NewDecoder(resp)
	r := &chatReader{out: out, text: map[string][]byte{}, extras: map[int]json.RawMessage{}}
	// Reasoning belongs to the whole message, and goes first whenever it arrives.
	out.start(reasoningBlock, 0).toOpaque = r.toOpaque
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if string(data) == "[DONE]" {
			break
		}
		if len(data) == 0 || events.Event().Type == "ping" {
			continue
		}
		if err := cmp.Or(r.read(events.Event().Type, data), out.afterEvent()); err != nil {
			return err
		}
	}
	return out.unlessEnded(events.Err())
}

type chatReader struct {
	out   *reply
	calls int
	// text, details and extras are the reasoning, in the forms that servers give it.
	text    map[string][]byte
	details []map[string]any
	extras  map[int]json.RawMessage
}

func (r *chatReader) read(event string, data []byte) error {
	var chunk chatChunk
	err := json.Unmarshal(data, &chunk)
	defer r.count(chunk.Usage) // Last, since the count includes this chunk's text. It may come with an error too.
	if event == "error" || chunk.Error != nil || chunk.Object == "error" {
		return parseFault(data)
	}
	if err != nil {
		return fmt.Errorf("read an event: %w", err)
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	d := choice.Delta
	r.think("reasoning", d.Reasoning)
	r.think("reasoning_content", d.ReasoningContent)
	if len(d.ReasoningDetails) > 0 {
		r.out.size += len(encode(d.ReasoningDetails))
		r.details = append(r.details, d.ReasoningDetails...)
	}
	if d.Content != "" || d.Refusal != "" {
		b := r.out.at(textBlock, 0)
		r.out.write(b, string(d.Content))
		r.out.refuse(b, d.Refusal)
	}
	for _, call := range d.ToolCalls {
		r.growCall(call)
	}
	// A gateway may follow the real reason with a "stop" of its own.
	if choice.FinishReason != "" && (r.out.stop == "" || r.out.stop == model.Finished) {
		r.out.end(choice.FinishReason)
	}
	return nil
}

func (r *chatReader) count(u *openai.CompletionUsage) {
	if u != nil && u.PromptTokens > 0 {
		cached := u.PromptTokensDetails
		countOpenAI(r.out, u.PromptTokens, u.CompletionTokens, cached.CachedTokens, cached.CacheWriteTokens)
	}
}

func (r *chatReader) think(field, delta string) {
	if delta == "" {
		return
	}
	r.out.size += len(delta)
	r.text[field] = append(r.text[field], delta...)
}

func (r *chatReader) growCall(d chatCallDelta) {
	b := r.out.byKey[blockKey{callBlock, d.Index}]
	if b == nil || startsAnotherCall(b, d) {
		b = r.out.start(callBlock, d.Index)
		r.calls++
	}
	b.id = cmp.Or(b.id, d.ID)
	b.name = cmp.Or(b.name, d.Function.Name)
	r.out.write(b, string(d.Function.Arguments))
	if len(d.ExtraContent) > len("null") {
		r.out.size += len(d.ExtraContent)
		r.extras[r.calls-1] = d.ExtraContent
	}
}

// startsAnotherCall tells calls apart on servers that give them all one index. A name alone does not start a call,
// since other servers repeat the name in each delta.
func startsAnotherCall(b *block, d chatCallDelta) bool {
	if d.Function.Name == "" || b.name == "" {
		return false
	}
	if d.Function.Name != b.name || d.ID != "" && d.ID != b.id {
		return true
	}
	opensArguments := strings.HasPrefix(string(d.Function.Arguments), "{")
	return opensArguments && json.Valid([]byte(b.body.String())) // The present call's arguments are complete.
}

// chatReasoning is what goes back on an assistant's message, and on its calls by position.
type chatReasoning struct {
	Fields map[string]any          `json:"fields,omitempty"`
	Calls  map[int]json.RawMessage `json:"calls,omitempty"`
}

func (r *chatReader) toOpaque(string) string {
	fields := map[string]any{}
	for field, text := range r.text {
		fields[field] = string(text)
	}
	if len(r.details) > 0 {
		fields["reasoning_details"] = joinDetails(r.details)
	}
	if len(fields)+len(r.extras) == 0 {
		return ""
	}
	return encode(chatReasoning{fields, r.extras})
}

// joinDetails makes whole blocks of OpenRouter's fragments, since a signature covers a whole block.
func joinDetails(fragments []map[string]any) []map[string]any {
	var blocks []map[string]any
	var text strings.Builder
	for _, f := range fragments {
		kind, _ := f["type"].(string)
		if kind != "reasoning.text" && kind != "reasoning.summary" {
			blocks = append(blocks, f)
			continue
		}
		field := strings.TrimPrefix(kind, "reasoning.")
		if len(blocks) == 0 || !sameDetail(blocks[len(blocks)-1], f) {
			blocks = append(blocks, map[string]any{})
			text.Reset()
		}
		delta, _ := f[field].(string)
		text.WriteString(delta)
		maps.DeleteFunc(f, func(_ string, v any) bool { return v == nil || v == "" })
		maps.Copy(blocks[len(blocks)-1], f)
		blocks[len(blocks)-1][field] = text.String()
	}
	return blocks
}

func sameDetail(block, fragment map[string]any) bool {
	return block["type"] == fragment["type"] && encode(block["index"]) == encode(fragment["index"])
}
