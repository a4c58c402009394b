package provider

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"

	"github.com/baton-agent/baton/pkg/model"
)

func chatParams(spec *Spec, req *model.Request) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: spec.Model}
	params.StreamOptions.IncludeUsage = optional(true)
	// OpenAI's newer models refuse max_tokens, and other servers ignore or refuse what replaced it.
	if version, own := openAIVersion(spec); own {
		params.MaxCompletionTokens = optional(int64(req.MaxTokens))
		params.PromptCacheKey = cacheKey(spec, req)
		if version >= 5.6 && len(req.Tools) > 0 {
			params.ReasoningEffort = shared.ReasoningEffortNone // On this API, they take tools only with reasoning off.
		}
	} else {
		params.MaxTokens = optional(int64(req.MaxTokens))
	}
	for _, t := range req.Tools {
		function := shared.FunctionDefinitionParam{Name: t.Name, Description: optional(t.Description)}
		function.SetExtraFields(map[string]any{"parameters": t.Schema})
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	// Claude caches only up to a marker, which gateways pass on.
	mark := !spec.NoCache && strings.Contains(spec.Model, "claude")
	switch {
	case blank(req.System):
	case mark:
		marked := []openai.ChatCompletionContentPartTextParam{chatText(req.System, true)}
		params.Messages = append(params.Messages, openai.SystemMessage(marked))
	default:
		params.Messages = append(params.Messages, openai.SystemMessage(req.System))
	}
	for i, m := range req.Messages {
		if m.Role == model.Assistant {
			params.Messages = append(params.Messages, chatAssistant(m.Parts))
		} else {
			params.Messages = append(params.Messages, chatUser(m.Parts, mark && endsCachedPrefix(req, i))...)
		}
	}
	return params
}

// openAIVersion reports whether the model is one of OpenAI's hosted ones, and its GPT version if it has one.
func openAIVersion(spec *Spec) (version float64, own bool) {
	_, err := fmt.Sscanf(spec.Model, "gpt-%f", &version)
	oSeries := len(spec.Model) > 1 && spec.Model[0] == 'o' && spec.Model[1] >= '1' && spec.Model[1] <= '9'
	atOpenAI := spec.BaseURL == "" || containsAny(spec.BaseURL, "//api.openai.com", ".openai.azure.com")
	return version, err == nil || oSeries || atOpenAI
}

func chatText(text string, mark bool) openai.ChatCompletionContentPartTextParam {
	part := openai.ChatCompletionContentPartTextParam{Text: text}
	if mark {
		part.SetExtraFields(map[string]any{"cache_control": map[string]string{"type": "ephemeral"}})
	}
	return part
}

// chatUser sends a lone text as a string, which is the form that every server reads.
func chatUser(parts []model.Part, mark bool) []openai.ChatCompletionMessageParamUnion {
	var messages []openai.ChatCompletionMessageParamUnion
	var content []openai.ChatCompletionContentPartUnionParam
	for i, p := range parts {
		marked := mark && i == len(parts)-1
		switch {
		case p.Result != nil && marked:
			text := []openai.ChatCompletionContentPartTextParam{chatText(resultText(p.Result), true)}
			messages = append(messages, openai.ToolMessage(text, p.Result.CallID))
		case p.Result != nil:
			messages = append(messages, openai.ToolMessage(resultText(p.Result), p.Result.CallID))
		case p.File != nil && p.File.MediaType == pdf:
			content = append(content, openai.FileContentPart(openai.ChatCompletionContentPartFileFileParam{
				Filename: optional(pdfName(p.File)), FileData: optional(dataURL(p.File)),
			}))
		case p.File != nil:
			content = append(content,
				openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: dataURL(p.File)}))
		default:
			content = append(content, openai.ChatCompletionContentPartUnionParam{OfText: new(chatText(p.Text, marked))})
		}
	}
	switch {
	case len(content) == 1 && content[0].OfText != nil && !mark:
		messages = append(messages, openai.UserMessage(content[0].OfText.Text))
	case len(content) > 0:
		messages = append(messages, openai.UserMessage(content))
	}
	return messages
}

func chatAssistant(parts []model.Part) openai.ChatCompletionMessageParamUnion {
	m := &openai.ChatCompletionAssistantMessageParam{}
	m.Content.OfString = optional(model.Text(parts))
	var reasoning chatReasoning
	for _, p := range parts {
		switch {
		case p.Reasoning != nil:
			_ = json.Unmarshal([]byte(p.Reasoning.Opaque), &reasoning) // fit has checked it.
			m.SetExtraFields(reasoning.Fields)
		case p.Call != nil:
			call := &openai.ChatCompletionMessageFunctionToolCallParam{ID: p.Call.ID}
			call.Function.Name, call.Function.Arguments = p.Call.Name, p.Call.Input
			if extra := reasoning.Calls[len(m.ToolCalls)]; extra != nil {
				call.SetExtraFields(map[string]any{"extra_content": extra})
			}
			m.ToolCalls = append(m.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: call})
		}
	}
	return openai.ChatCompletionMessageParamUnion{OfAssistant: m}
}
