package sse

import (
	"fmt"

	"github.com/baton-agent/baton/pkg/internal/conversation/wait"
	"github.com/baton-agent/baton/pkg/internal/view/execution"
)

// UI is the Vercel AI SDK's UI message stream. An execution is one assistant message, which has its id.
type UI struct {
	ID string
}

func (u UI) chunks(f execution.Fact) []object {
	switch f := f.(type) {
	case execution.Asked:
		return []object{{"type": "start", "messageId": u.ID}}
	case execution.Stepped:
		return []object{{"type": "start-step"}}
	case execution.Wrote:
		delta := object{"type": "text-delta", "id": partID(f.Part), "delta": f.Text}
		if f.Piece == 0 {
			return []object{{"type": "text-start", "id": partID(f.Part)}, delta}
		}
		return []object{delta}
	case execution.Finished:
		return []object{{"type": "text-end", "id": partID(f.Part)}}
	case execution.Called: // providerExecuted keeps the client from running it.
		return []object{{
			"type": "tool-input-available", "toolCallId": f.ID, "toolName": f.Name, "input": f.Input, "providerExecuted": true,
		}}
	case execution.Gated:
		return []object{{"type": "tool-approval-request", "approvalId": f.CallID, "toolCallId": f.CallID}}
	case execution.Decided:
		if f.Outcome == string(wait.Denied) {
			return []object{{"type": "tool-output-denied", "toolCallId": f.CallID}}
		}
	case execution.Returned:
		if f.IsError {
			return []object{{"type": "tool-output-error", "toolCallId": f.CallID, "errorText": f.Output}}
		}
		return []object{{"type": "tool-output-available", "toolCallId": f.CallID, "output": f.Output}}
	case execution.Moved:
		return moved(f)
	}
	return nil
}

func moved(m execution.Moved) []object {
	chunks := []object{{"type": "data-lifecycle", "data": m.Progress, "transient": true}}
	switch {
	case m.Status == execution.Running, m.Failure != nil:
		return chunks
	case m.Status == execution.Suspended:
		return append(chunks, object{"type": "finish", "finishReason": "tool-calls"})
	}
	return append(chunks, object{"type": "finish", "finishReason": finishReason(m)})
}

func partID(n int) string { return fmt.Sprint("text-", n) }

func (UI) failure(_, message string) object { return object{"type": "error", "errorText": message} }
