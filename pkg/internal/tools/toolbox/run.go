package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"syscall"

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/metrics"
	"github.com/baton-agent/baton/pkg/internal/tools/callback"
	"github.com/baton-agent/baton/pkg/internal/tools/mcp"
	"github.com/baton-agent/baton/pkg/internal/tools/signin"
	"github.com/baton-agent/baton/pkg/tool"
)

var (
	errNotDone  = errors.New("not done")
	errTimedOut = errors.New("timed out")
)

// Run runs a call, or with Check asks its tool whether it was done. It vets the call again first, and returns soon
// after ctx or the tool's timeout ends, whatever the tool does.
func (s *Session) Run(ctx context.Context, run conversation.RunTool) conversation.ToolReturned {
	out := s.vetAndRun(ctx, run)
	out.Start = run.Start
	return out
}

func refused(text string) conversation.ToolReturned {
	return conversation.ToolReturned{Result: conversation.Result{IsError: true, Text: text}}
}

// vetToRun returns the call's tool and arguments if it may run now, or else a refusal in words for the model.
func (s *Session) vetToRun(ctx context.Context, run conversation.RunTool) (_ *knownTool, _ json.RawMessage, refusal string) {
	t, args, refusal := s.admit(ctx, run.Actor, run.Call.Call)
	if refusal != "" {
		return nil, nil, refusal
	}
	verdict := s.judge(ctx, t, run.Actor, args)
	switch {
	case verdict.Approval != nil && !run.Approved:
		return nil, nil, t.name + " was not run, because it needs a person's approval."
	case verdict.Refusal != "":
		return nil, nil, verdict.Refusal
	case t.loggedAsConnect(run.Call):
		return nil, nil, t.name + " was not run, because the account was connected only just now. Call it again."
	}
	return t, args, ""
}

func (s *Session) vetAndRun(ctx context.Context, run conversation.RunTool) conversation.ToolReturned {
	t, args, refusal := s.vetToRun(ctx, run)
	if ctx.Err() != nil || s.life.Err() != nil {
		refusal = "Not run: it was cancelled before it started."
	}
	canCheck := refusal == "" && (t.check != nil || t.native != nil)
	switch {
	case run.Check && !canCheck:
		return conversation.ToolReturned{NoResult: "its worker was lost, and it could not be checked"}
	case refusal != "":
		return refused(refusal)
	case t.connects:
		return s.connect(ctx, t, run.Call.Call.Name)
	case t.native != nil:
		return s.runNative(ctx, t, run, args)
	}
	call := tool.Call{
		IdempotencyKey: run.IdempotencyKey, Conversation: string(s.id), Agent: s.agentName, Requester: run.Actor.ID,
		Secret: s.opts.Secrets.Get,
	}
	if t.background > 0 {
		var err error
		call.CallbackURL, err = callback.URL(ctx, s.opts.Secrets, s.opts.PublicURL, s.id, run.Call.ID)
		if err != nil {
			return refused(s.refusal(t, err))
		}
	}
	return s.run(ctx, t, run, call, args)
}

func (s *Session) run(
	ctx context.Context, t *knownTool, run conversation.RunTool, call tool.Call, args json.RawMessage,
) conversation.ToolReturned {
	f := t.run
	if run.Check {
		f = t.check
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.timeout, errTimedOut)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	result, err := guard(ctx, func() (mcp.Result, error) {
		result, err := f(ctx, call, args)
		if err != nil {
			_ = err.Error() // If the error is a nil pointer, it panics here, where guard catches it.
		}
		return result, err
	})
	if p, ok := errors.AsType[*panicked](err); ok {
		s.logPanic(t, p)
	}
	var lost string
	switch {
	case err == nil:
		return s.cleanResult(result)
	case errors.Is(err, signin.ErrUnlinked):
		return s.signIn(ctx, t.server)
	case errors.Is(err, errNotDone):
		lost = "its worker was lost, and a check found no sign of it yet"
	case run.Check:
		lost = "its worker was lost, and the check on it failed"
	default:
		lost = whyLost(ctx, t, err)
	}
	if lost != "" {
		s.log.Warn("tool call has no result", "tool", t.name,
			"turn", run.Turn, "reason", lost, "error", s.errorText(err))
		return conversation.ToolReturned{NoResult: lost}
	}
	text := s.opts.Secrets.Redact(err.Error())
	if failure, ok := errors.AsType[*mcp.Error](err); ok {
		if !errors.Is(ctx.Err(), context.Canceled) {
			s.log.Error("MCP server did not take a call", "tool", t.name, "turn", run.Turn, "error", s.errorText(err))
			s.opts.Metrics.Count(metrics.MCPUnavailable, 1)
		}
		text = fmt.Sprintf("%s was not run, because %s.", t.name, failure.Reason)
	}
	return s.cleanResult(mcp.Result{IsError: true, Result: tool.Text(text)})
}

// whyLost says why a failed call may have had its effect all the same, or returns "" if it plainly failed. People read
// the reason, so it has none of the tool's own words.
func whyLost(ctx context.Context, t *knownTool, err error) string {
	remote, isRemote := errors.AsType[*mcp.Error](err)
	_, crashed := errors.AsType[*panicked](err)
	switch {
	case isRemote && !remote.MayHaveRun:
		return ""
	case crashed:
		return "it crashed"
	case errors.Is(context.Cause(ctx), errTimedOut):
		return "it timed out after " + t.timeout.String()
	case ctx.Err() != nil:
		return "it was cancelled while it was running"
	case isRemote:
		return remote.Reason
	case outcomeUnknown(err):
		return "it could not tell whether it had worked"
	case unanswered(err):
		return "a request that it made got no answer"
	}
	return ""
}

// unanswered reports whether a Go tool's request may have reached its server. It covers for a tool's author who did
// not think of returning [tool.ErrUnknownOutcome].
func unanswered(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return false
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, syscall.ECONNRESET) {
		return true
	}
	request, isHTTP := errors.AsType[*url.Error](err)
	return isHTTP && (request.Timeout() || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF))
}

func outcomeUnknown(err error) bool { return errors.Is(err, tool.ErrUnknownOutcome) }
