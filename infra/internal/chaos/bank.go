package main

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton-agent/baton/infra/internal/loopback"
)

// bank is an MCP server whose one tool is unsafe to repeat: every call that arrives counts.
type bank struct {
	url    string
	server *http.Server

	mu      sync.Mutex
	charged map[string]int
}

type charge struct {
	Order string `json:"order"`
}

func openBank(ctx context.Context) (*bank, error) {
	listener, err := loopback.Listen(ctx, loopback.AnyPort)
	if err != nil {
		return nil, err
	}
	b := &bank{url: "http://" + listener.Addr().String(), charged: map[string]int{}}
	server := mcp.NewServer(&mcp.Implementation{Name: "bank", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "charge", Description: "Charge for an order."}, b.charge)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server {
		return server
	}, &mcp.StreamableHTTPOptions{Stateless: true})
	b.server = loopback.Serve(listener, loopback.Guard(handler))
	return b, nil
}

// charge has its effect first and answers later, which is the worst order for a caller that dies.
func (b *bank) charge(_ context.Context, _ *mcp.CallToolRequest, in charge) (*mcp.CallToolResult, any, error) {
	b.mu.Lock()
	b.charged[in.Order]++
	b.mu.Unlock()
	time.Sleep(upTo(latency))
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "charged"}}}, nil, nil
}

func (b *bank) charges() map[string]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.charged)
}
