package provider

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/baton-agent/baton/pkg/model"
)

// defaultMaxTokens is for a request that sets none, since Anthropic requires it.
const defaultMaxTokens = 8192

func streamAnthropic(ctx context.Context, conn *connection, req *model.Request, out *reply) error {
	opts := []option.RequestOption{
		option.WithBaseURL(cmp.Or(conn.spec.BaseURL, "https://api.anthropic.com")),
		option.WithHTTPClient(conn),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
	}
	if conn.key != "" {
		opts = append(opts, option.WithAPIKey(conn.key))
	}
	// A service made without a client reads no key, address or profile from the environment.
	service := anthropic.NewMessageService(opts...)
	stream := service.NewStreaming(ctx, anthropicParams(conn.spec, req))
	defer stream.Close()
	var reason string
	for stream.Next() {
		switch ev := stream.Current(); ev.Type {
		case "message_start":
			u := ev.Message.Usage
			out.count(u.InputTokens, u.OutputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens)
		case "content_block_start":
			startAnthropicBlock(out, &ev)
		case "content_block_delta":
			growAnthropicBlock(out, &ev)
		case "message_delta":
			u := ev.Usage
			out.count(u.InputTokens, u.OutputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens)
			reason = cmp.Or(string(ev.Delta.StopReason), reason)
		case "message_stop":
			out.end(reason)
			return nil
		}
		if err := out.afterEvent(); err != nil {
			return err
		}
	}
	if e, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
		return parseFault([]byte(e.RawJSON()))
	}
	return stream.Err()
}

func startAnthropicBlock(out *reply, ev *anthropic.MessageStreamEventUnion) {
	switch c := &ev.ContentBlock; c.Type {
	case "text":
		out.write(out.at(textBlock, ev.Index), c.Text)
	case "tool_use":
		b := out.at(callBlock, ev.Index)
		b.id, b.name = c.ID, c.Name
		// Anthropic opens with {} and streams the arguments. Some gateways send them whole.
		if input := c.JSON.Input.Raw(); len(input) > len("null") {
			out.setWhole(b, input)
		}
	case "thinking":
		b := claudeReasoningAt(out, ev.Index)
		out.write(b, c.Thinking)
		out.sign(b, c.Signature)
	case "redacted_thinking":
		b := out.at(reasoningBlock, ev.Index)
		b.toOpaque = func(data string) string { return encode(claudeReasoning{Redacted: data}) }
		out.write(b, c.Data)
	}
}

func growAnthropicBlock(out *reply, ev *anthropic.MessageStreamEventUnion) {
	switch d := &ev.Delta; d.Type {
	case "text_delta":
		out.write(out.at(textBlock, ev.Index), d.Text)
	case "input_json_delta":
		// Blocks of other kinds have arguments too, such as the tools that the service runs itself.
		if b := out.byKey[blockKey{callBlock, ev.Index}]; b != nil {
			out.write(b, d.PartialJSON)
		}
	case "thinking_delta":
		out.write(claudeReasoningAt(out, ev.Index), d.Thinking)
	case "signature_delta":
		out.sign(claudeReasoningAt(out, ev.Index), d.Signature)
	}
}

func anthropicParams(spec *Spec, req *model.Request) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{Model: spec.Model, MaxTokens: int64(cmp.Or(req.MaxTokens, defaultMaxTokens))}
	var marker anthropic.CacheControlEphemeralParam
	if !spec.NoCache {
		marker = anthropic.NewCacheControlEphemeralParam()
	}
	if !blank(req.System) {
		params.System = []anthropic.TextBlockParam{{Text: req.System, CacheControl: marker}}
	}
	for _, t := range req.Tools {
		tool := &anthropic.ToolParam{
			Name: t.Name, InputSchema: param.Override[anthropic.ToolInputSchemaParam](t.Schema),
		}
		if t.Description != "" {
			tool.Description = anthropic.String(t.Description)
		}
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: tool})
	}
	for i, m := range req.Messages {
		var blocks []anthropic.ContentBlockParamUnion
		for _, p := range m.Parts {
			blocks = append(blocks, anthropicBlock(p))
		}
		if control := blocks[len(blocks)-1].GetCacheControl(); control != nil && endsCachedPrefix(req, i) {
			*control = marker
		}
		if m.Role == model.Assistant {
			params.Messages = append(params.Messages, anthropic.NewAssistantMessage(blocks...))
		} else {
			params.Messages = append(params.Messages, anthropic.NewUserMessage(blocks...))
		}
	}
	return params
}

func anthropicBlock(p model.Part) anthropic.ContentBlockParamUnion {
	switch {
	case p.Call != nil:
		return anthropic.NewToolUseBlock(p.Call.ID, json.RawMessage(p.Call.Input), p.Call.Name)
	case p.Result != nil:
		return anthropic.NewToolResultBlock(p.Result.CallID, p.Result.Text, p.Result.IsError)
	case p.Reasoning != nil:
		t := readClaudeReasoning(p.Reasoning)
		if t.Redacted != "" {
			return anthropic.NewRedactedThinkingBlock(t.Redacted)
		}
		return anthropic.NewThinkingBlock(t.Signature, t.Text)
	case p.File != nil:
		data := base64.StdEncoding.EncodeToString(p.File.Data)
		if p.File.MediaType == pdf {
			return anthropic.NewDocumentBlock(anthropic.Base64PDFSourceParam{Data: data})
		}
		return anthropic.NewImageBlockBase64(p.File.MediaType, data)
	}
	return anthropic.NewTextBlock(p.Text)
}
