// Package mcptest runs the Go SDK's own server on loopback, with a way to get between it and its client.
package mcptest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Interceptor stands in front of the server, which is next. The method is the request's JSON-RPC one, if any.
type Interceptor func(w http.ResponseWriter, r *http.Request, method string, next http.Handler)

// Server is a running MCP server.
type Server struct {
	*sdk.Server
	HTTP *httptest.Server
	// Runs counts the times that a tool ran, and Calls the times that one was asked to.
	Runs, Calls atomic.Int32

	interceptor atomic.Pointer[Interceptor]
}

// EachProtocol runs a test against a new server in each protocol version, and each form of response.
func EachProtocol(t *testing.T, test func(t *testing.T, s *Server)) {
	for name, opts := range map[string]sdk.StreamableHTTPOptions{
		"stateless SSE":  {Stateless: true},
		"stateless JSON": {Stateless: true, JSONResponse: true},
		"sessions SSE":   {},
		"sessions JSON":  {JSONResponse: true},
	} {
		t.Run(name, func(t *testing.T) { test(t, Start(t, &opts)) })
	}
}

// Start runs a server until the test ends. With nil options it keeps sessions.
func Start(t *testing.T, opts *sdk.StreamableHTTPOptions) *Server {
	s := &Server{
		Server: sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ServerOptions{PageSize: 2}),
	}
	next := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.Server }, opts)
	s.HTTP = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The server refuses a broken request itself.
		r.Body = io.NopCloser(bytes.NewReader(body))
		var message struct{ Method string }
		if json.Unmarshal(body, &message) == nil && message.Method == "tools/call" {
			s.Calls.Add(1)
		}
		if intercept := s.interceptor.Load(); intercept != nil {
			(*intercept)(w, r, message.Method, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.HTTP.Close)
	return s
}

// Intercept puts f in front of every later request.
func (s *Server) Intercept(f Interceptor) { s.interceptor.Store(&f) }

// InterceptCalls puts f in front of every later tool call.
func (s *Server) InterceptCalls(f func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	s.Intercept(func(w http.ResponseWriter, r *http.Request, method string, next http.Handler) {
		if method == "tools/call" {
			f(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// Add adds a tool. An empty schema takes any object.
func (s *Server) Add(name, schema string, handler sdk.ToolHandler) {
	if schema == "" {
		schema = `{"type": "object"}`
	}
	s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(schema)},
		func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			s.Runs.Add(1)
			return handler(ctx, req)
		})
}

// Echo is a tool that answers with its name and arguments.
func Echo(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	return Text(req.Params.Name + " " + string(req.Params.Arguments)), nil
}

// Text is a result that is only text.
func Text(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

// Fixed is a tool that always gives one result.
func Fixed(result *sdk.CallToolResult) sdk.ToolHandler {
	return func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		own := *result // The SDK writes to it.
		return &own, nil
	}
}

// RunAndHangUp lets a call run, and drops the connection in place of its answer.
func RunAndHangUp(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}
