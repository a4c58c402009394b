package sse

import (
	"slices"

	"github.com/baton-agent/baton/pkg/internal/view/execution"
	"github.com/baton-agent/baton/pkg/model"
)

// OpenAI is the chat completions format. Tool calls are left out, since a client would try to run them.
type OpenAI struct {
	// ID is the execution's, and Model the agent's name.
	ID, Model string

	created int64
	// parts are those whose text stands.
	parts []int
}

func (o *OpenAI) chunks(f execution.Fact) []object {
	switch f := f.(type) {
	case execution.Asked:
		o.created = f.At.UTC().Unix()
		return []object{o.chunk(object{"role": model.Assistant, "content": ""}, nil)}
	case execution.Wrote:
		if f.Piece == 0 {
			o.parts = append(o.parts, f.Part)
			if len(o.parts) > 1 {
				f.Text = "\n\n" + f.Text
			}
		}
		return []object{o.chunk(object{"content": f.Text}, nil)}
	case execution.Retracted:
		o.parts = slices.DeleteFunc(o.parts, func(n int) bool { return slices.Contains(f.Parts, n) })
	case execution.Moved:
		if f.Status == execution.Running {
			return nil
		}
		chunk := o.chunk(object{}, nil)
		if f.Status == execution.Completed {
			chunk = o.chunk(object{}, finishReason(f))
			chunk["usage"] = usage(f.Usage)
		}
		chunk["baton"] = f.Progress
		return []object{chunk}
	}
	return nil
}

func (o *OpenAI) chunk(delta object, finish any) object {
	return object{
		"id": o.ID, "object": "chat.completion.chunk", "created": o.created, "model": o.Model,
		"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}},
	}
}

func (*OpenAI) failure(code, message string) object {
	return object{"error": object{"type": "execution_error", "code": code, "message": message}}
}

// Completion is the answer to a request that did not stream. The execution must have stopped running.
func (o *OpenAI) Completion(x *execution.Execution) any {
	last, _ := x.Facts[len(x.Facts)-1].(execution.Moved)
	return object{
		"id": o.ID, "object": "chat.completion", "created": x.CreatedAt.UTC().Unix(), "model": o.Model,
		"choices": []object{{
			"index": 0, "finish_reason": finishReason(last), "logprobs": nil,
			"message": object{"role": model.Assistant, "content": x.Turn.Reply, "refusal": nil},
		}},
		"usage": usage(x.Usage), "baton": x.Progress,
	}
}

func finishReason(m execution.Moved) string {
	if m.Truncated {
		return "length"
	}
	return "stop"
}

func usage(u execution.Usage) object {
	prompt := u.Input + u.CacheRead + u.CacheWrite
	return object{
		"prompt_tokens": prompt, "completion_tokens": u.Output, "total_tokens": prompt + u.Output,
		"prompt_tokens_details": object{"cached_tokens": u.CacheRead},
	}
}
