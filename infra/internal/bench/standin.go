package main

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton-agent/baton/pkg/model"
)

const (
	answer = "It is in the second drawer."
	// bytesPerToken is the stand-in model's own way of counting, which Baton's estimates do not know.
	bytesPerToken = 4
)

// script is what the stand-in model does in a turn. The zero value answers at once.
type script struct {
	// calls is how many times it calls the tool first, and bytes the size of each result.
	calls, bytes int
	tool         string
	thinks       time.Duration
	// echo makes it repeat the tickets that people have sent, which shows what an answer covers.
	echo bool
}

var ticket = regexp.MustCompile(`ticket-\d+-`)

// standInModel is the stand-in model.
type standInModel struct {
	script                    atomic.Pointer[script]
	called, summaries, widest atomic.Int64
}

func (m *standInModel) follow(s script) {
	m.script.Store(&s)
	m.called.Store(0)
}

func (m *standInModel) Generate(_ context.Context, req *model.Request, _ func(string)) (*model.Response, error) {
	s := m.script.Load()
	size := len(req.System)
	var tickets []string
	for _, message := range req.Messages {
		for _, p := range message.Parts {
			size += len(p.Text)
			if p.Result != nil {
				size += len(p.Result.Text)
			} else if s.echo && message.Role == model.User {
				tickets = append(tickets, ticket.FindAllString(p.Text, -1)...)
			}
		}
	}
	m.widest.Store(max(m.widest.Load(), int64(size/bytesPerToken)))
	time.Sleep(s.thinks)
	part := model.Part{Text: strings.Join(append(tickets, answer), " ")}
	if strings.HasPrefix(model.Text(req.Messages[0].Parts), "<transcript>") {
		m.summaries.Add(1)
	} else if n := m.called.Add(1); n <= int64(s.calls) {
		// Each call names another drawer, since the same call with the same result is stopped as a loop.
		input := fmt.Sprintf(`{"drawer": %d, "bytes": %d}`, n, s.bytes)
		part = model.Part{Call: &model.Call{ID: fmt.Sprint("call_", n), Name: "desk_" + s.tool, Input: input}}
	}
	return &model.Response{
		Parts: []model.Part{part}, Stop: model.Finished, Usage: model.Usage{Input: size / bytesPerToken, Output: 10},
	}, nil
}

type search struct {
	Drawer int `json:"drawer"`
	Bytes  int `json:"bytes"`
}

// desk is an MCP server. The config lets its tool "search" run at once, and "shred" only with an approval.
func desk() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "desk", Version: "1"}, nil)
	for _, name := range []string{"search", "shred"} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: "Goes through a drawer."},
			func(_ context.Context, _ *mcp.CallToolRequest, in search) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: prose(in.Bytes)}}}, nil, nil
			})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server {
		return server
	}, &mcp.StreamableHTTPOptions{Stateless: true})
}

func prose(bytes int) string {
	const sentence = "Nothing but pencils, a stapler and some old receipts. "
	return strings.Repeat(sentence, bytes/len(sentence)+1)[:bytes]
}
