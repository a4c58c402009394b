package provider

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"

	"github.com/baton-agent/baton/pkg/model"
)

// minOutputTokens is the least that the service accepts as a limit.
const minOutputTokens = 16

func streamResponses(ctx context.Context, conn *connection, req *model.Request, out *reply) error {
	service := responses.NewResponseService(openAIOptions(conn)...)
	stream := service.NewStreaming(ctx, responsesParams(conn.spec, req))
	defer stream.Close()
	for stream.Next() {
		switch ev := stream.Current(); ev.Type {
		case "response.output_text.delta":
			out.write(out.at(textBlock, ev.OutputIndex), ev.Delta)
		case "response.function_call_arguments.delta":
			out.write(out.at(callBlock, ev.OutputIndex), ev.Delta)
		case "response.output_item.added":
			if ev.Item.Type == "function_call" {
				b := out.at(callBlock, ev.OutputIndex)
				b.id, b.name = ev.Item.CallID, ev.Item.Name
			}
		case "response.output_item.done":
			if err := endResponsesItem(out, ev.OutputIndex, ev.Item.RawJSON()); err != nil {
				return err
			}
		case "response.completed", "response.incomplete":
			return endResponse(out, &ev.Response)
		case "response.created", "response.in_progress":
			countResponse(out, &ev.Response)
		case "response.failed":
			countResponse(out, &ev.Response)
			return parseFault([]byte(ev.Response.Error.RawJSON()))
		case "error":
			return parseFault([]byte(ev.RawJSON()))
		}
		if err := out.afterEvent(); err != nil {
			return err
		}
	}
	if e, ok := errors.AsType[*ssestream.StreamError](stream.Err()); ok {
		return parseFault(e.Event.Data)
	}
	return stream.Err()
}

// reasoningItem is what the service wants back. It refuses an item's other fields as input.
type reasoningItem struct {
	Type      string            `json:"type"`
	ID        string            `json:"id"`
	Summary   []json.RawMessage `json:"summary"`
	Encrypted string            `json:"encrypted_content"`
}

func endResponsesItem(out *reply, index int64, raw string) error {
	var item struct {
		reasoningItem
		Name, Phase string
		CallID      string `json:"call_id"`
		Arguments   looseText
		Content     []struct{ Text, Refusal string }
	}
	if err := json.Unmarshal([]byte(raw), &item); err != nil {
		return err
	}
	switch item.Type {
	case "message":
		b := out.at(textBlock, index)
		b.phase = item.Phase
		streamed := b.body.Len() > 0
		for _, c := range item.Content {
			out.refuse(b, c.Refusal)
			if !streamed {
				out.write(b, c.Text)
			}
		}
	case "function_call":
		b := out.at(callBlock, index)
		b.id, b.name = item.CallID, item.Name
		out.setWhole(b, string(item.Arguments))
	case "reasoning":
		// The service stores nothing for us, so an item without its content could not be found again.
		if item.Encrypted != "" {
			item.Summary = append([]json.RawMessage{}, item.Summary...)
			b := out.at(reasoningBlock, index)
			b.toOpaque = func(whole string) string { return whole }
			out.setWhole(b, encode(item.reasoningItem))
		}
	}
	return nil
}

func countResponse(out *reply, resp *responses.Response) {
	if u := resp.Usage; u.InputTokens+u.OutputTokens > 0 {
		cached := u.InputTokensDetails
		countOpenAI(out, u.InputTokens, u.OutputTokens, cached.CachedTokens, cached.CacheWriteTokens)
	}
}

func endResponse(out *reply, resp *responses.Response) error {
	defer countResponse(out, resp) // Last, since the count includes the items below, even if one cannot be read.
	if len(out.blocks) == 0 {      // A gateway may send nothing but the final event.
		for i, item := range resp.Output {
			if err := endResponsesItem(out, int64(i), item.RawJSON()); err != nil {
				return err
			}
		}
	}
	reason := resp.IncompleteDetails.Reason
	if resp.Status == responses.ResponseStatusIncomplete && reason != "content_filter" {
		reason = "max_output_tokens" // Whatever the cause, the response is cut off.
	}
	out.end(reason)
	return out.afterEvent()
}

func responsesParams(spec *Spec, req *model.Request) responses.ResponseNewParams {
	params := responses.ResponseNewParams{
		Model:          spec.Model,
		Instructions:   optional(req.System),
		PromptCacheKey: cacheKey(spec, req),
		Store:          param.NewOpt(false), // The log is the only record.
	}
	if !strings.HasPrefix(spec.Model, "gpt-4") { // GPT-4 models do not reason, and may refuse this option.
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	if req.MaxTokens > 0 {
		params.MaxOutputTokens = optional(int64(max(req.MaxTokens, minOutputTokens)))
	}
	for _, t := range req.Tools {
		// Strict mode, the default, would make every optional argument a required one.
		tool := &responses.FunctionToolParam{
			Name: t.Name, Description: optional(t.Description), Strict: param.NewOpt(false),
		}
		tool.SetExtraFields(map[string]any{"parameters": t.Schema})
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: tool})
	}
	for _, m := range req.Messages {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, responsesItems(m)...)
	}
	return params
}

func responsesItems(m model.Message) []responses.ResponseInputItemUnionParam {
	var items []responses.ResponseInputItemUnionParam
	var content responses.ResponseInputMessageContentListParam
	for _, p := range m.Parts {
		switch {
		case p.Reasoning != nil:
			items = append(items,
				param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(p.Reasoning.Opaque)))
		case p.Call != nil:
			items = append(items, responses.ResponseInputItemParamOfFunctionCall(p.Call.Input, p.Call.ID, p.Call.Name))
		case p.Result != nil:
			item := responses.ResponseInputItemParamOfFunctionCallOutput(resultText(p.Result))
			item.OfFunctionCallOutput.CallID = optional(p.Result.CallID)
			items = append(items, item)
		case m.Role == model.Assistant:
			item := responses.ResponseInputItemParamOfMessage(p.Text, responses.EasyInputMessageRoleAssistant)
			item.OfMessage.Phase = responses.EasyInputMessagePhase(p.Phase)
			items = append(items, item)
		case p.File != nil && p.File.MediaType == pdf:
			content = append(content, responses.ResponseInputContentUnionParam{OfInputFile: &responses.ResponseInputFileParam{
				Filename: optional(pdfName(p.File)), FileData: optional(dataURL(p.File)),
			}})
		case p.File != nil:
			content = append(content, responses.ResponseInputContentUnionParam{OfInputImage: &responses.ResponseInputImageParam{
				Detail: responses.ResponseInputImageDetailAuto, ImageURL: optional(dataURL(p.File)),
			}})
		default:
			content = append(content, responses.ResponseInputContentParamOfInputText(p.Text))
		}
	}
	if len(content) > 0 {
		items = append(items, responses.ResponseInputItemParamOfMessage(content, responses.EasyInputMessageRoleUser))
	}
	return items
}
