package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton-agent/baton/pkg/tool"
)

// codeRejected is the code that the SDK gives a transport's failure, as if the server had answered with it.
const codeRejected = -32005

// Result is a server's answer to a call.
type Result struct {
	tool.Result
	IsError bool
}

// Error is a call that got no answer.
type Error struct {
	// MayHaveRun is false only if the call never left, or the server turned it away.
	MayHaveRun bool
	// Reason is in our own words, and fit for people: "its server answered HTTP 502".
	Reason string
	Err    error
}

func (e *Error) Error() string { return e.Reason + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Call runs a tool, under the server's name for it. Its error is an [*Error].
func (c *Client) Call(ctx context.Context, name string, args json.RawMessage) (Result, error) {
	result, again, err := c.try(ctx, name, args)
	if again && ctx.Err() == nil {
		result, _, err = c.try(ctx, name, args)
	}
	return result, err
}

// try sends a call once. It sets again only if the call surely did not run, and a new connection may help.
func (c *Client) try(ctx context.Context, name string, args json.RawMessage) (_ Result, again bool, _ error) {
	const unreachable = "its server could not be reached"
	conn, err := c.connection(ctx)
	if err != nil {
		return Result{}, false, &Error{Reason: unreachable, Err: err}
	}
	call, leaveGate := context.WithCancel(ctx)
	defer leaveGate()
	watched, a := watch(ctx)
	a.pass = c.gate.newPass(call)
	conn.unfinished.Add(1)
	answer, err := conn.CallTool(watched, &sdk.CallToolParams{Name: name, Arguments: args})
	if ctx.Err() == nil {
		conn.unfinished.Add(-1)
	}
	if err == nil {
		return convert(answer), false, nil
	}
	status := int(a.status.Load())
	refusal, answered := errors.AsType[*jsonrpc.Error](err)
	answered = answered && refusal.Code != codeRejected
	connectionWorks := answered && status == http.StatusOK
	if ctx.Err() == nil && !connectionWorks {
		c.retire(conn)
	}
	if neverLeft := a.withhold(); neverLeft {
		return Result{}, true, &Error{Reason: unreachable, Err: err}
	}
	switch {
	case status == http.StatusNotFound && a.inSession.Load():
		return Result{}, true, &Error{Reason: "its server keeps forgetting the session", Err: err}
	case status == http.StatusUnauthorized && c.bearer.Load() != nil:
		return Result{}, false, &Error{Reason: "its server answered HTTP 401", Err: conn.transport.explain(err)}
	case answered && (status == http.StatusOK || turnedAway(status)):
		return Result{
			IsError: true, Result: tool.Text("The server answered with an error: " + refusal.Message),
		}, false, nil
	case a.tooLarge.Load():
		reason := fmt.Sprintf("its answer was over the limit of %d MiB", maxResponseBytes>>20)
		return Result{}, false, &Error{MayHaveRun: true, Reason: reason, Err: err}
	case status > http.StatusOK:
		reason := fmt.Sprintf("its server answered HTTP %d", status)
		return Result{}, false, &Error{MayHaveRun: !turnedAway(status), Reason: reason, Err: err}
	default:
		return Result{}, false, &Error{MayHaveRun: true, Reason: "the connection to its server was lost", Err: err}
	}
}

// turnedAway reports whether a status proves that a request was not acted on. No 5xx does: a proxy sends those when
// it loses the server in the middle of a call.
func turnedAway(status int) bool {
	switch status {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect, http.StatusBadRequest, http.StatusUnauthorized,
		http.StatusPaymentRequired, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusNotAcceptable, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType,
		http.StatusUnprocessableEntity, http.StatusTooManyRequests:
		return true
	}
	return false
}
