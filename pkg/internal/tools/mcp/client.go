// Package mcp talks to one MCP server over streamable HTTP. It never sends a call twice if the first may have run, and
// says of every failed call whether it may have.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/baton-agent/baton/pkg/internal/config"
	"github.com/baton-agent/baton/pkg/internal/secrets"
)

const (
	maxTools = 1000
	maxPages = 100
	// noticeTime is how long Close lets the SDK send its notice that a call is cancelled.
	noticeTime = 10 * time.Millisecond
)

// Tool is a tool as its server lists it.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	// ReadOnly is what the server claims. Nothing checks it.
	ReadOnly bool
}

// Client is a connection to a server, made when first needed and again when it breaks. It is safe for concurrent use.
type Client struct {
	server *config.Server
	vault  *secrets.Vault
	base   http.RoundTripper
	gate   *Gate
	bearer atomic.Pointer[string]

	// dialing lets one caller connect while the others wait for it, or for their contexts.
	dialing *semaphore.Weighted

	mu      sync.Mutex
	current *connection
	closed  bool
}

type connection struct {
	*sdk.ClientSession
	tools     []Tool
	transport *transport
	// unfinished counts the calls that are running or were cancelled.
	unfinished atomic.Int32
}

// New returns a client, and does no I/O. Of httpClient, which may be nil, only the transport is used.
func New(server *config.Server, vault *secrets.Vault, httpClient *http.Client, gate *Gate) *Client {
	c := &Client{
		server: server, vault: vault, base: http.DefaultTransport, gate: gate, dialing: semaphore.NewWeighted(1),
	}
	if httpClient != nil && httpClient.Transport != nil {
		c.base = httpClient.Transport
	}
	return c
}

// Tools lists the server's tools. The error for a secret that is not set wraps [secrets.ErrMissing].
func (c *Client) Tools(ctx context.Context) ([]Tool, error) {
	conn, err := c.connection(ctx)
	if err != nil {
		return nil, err
	}
	return conn.tools, nil
}

// Close ends the server's session. The SDK gives the server five seconds to answer.
func (c *Client) Close() {
	c.mu.Lock()
	conn := c.current
	c.current = nil
	c.closed = true
	c.mu.Unlock()
	if conn == nil {
		return
	}
	// The SDK sends its notice of cancellation in the background, and drops it if closing has begun.
	if conn.unfinished.Load() > 0 {
		time.Sleep(noticeTime)
	}
	_ = conn.Close() // A session that is not ended expires.
}

// retire makes the next call connect again. Calls in flight on the connection go on.
func (c *Client) retire(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == conn {
		c.current = nil
		go conn.Close()
	}
}

var errClosed = errors.New("the client is closed")

func (c *Client) connection(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, c.server.ConnectTimeout)
	defer cancel()
	if err := c.dialing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.dialing.Release(1)

	c.mu.Lock()
	conn, closed := c.current, c.closed
	c.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	if conn != nil {
		return conn, nil
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		go conn.Close()
		return nil, errClosed
	}
	c.current = conn
	return conn, nil
}

func (c *Client) dial(ctx context.Context) (*connection, error) {
	t, err := c.newTransport(ctx)
	if err != nil {
		return nil, err
	}
	t.bearer = &c.bearer
	t.handshake.Store(&ctx)
	client := sdk.NewClient(&sdk.Implementation{Name: "baton", Version: "1"}, &sdk.ClientOptions{
		Capabilities:   &sdk.ClientCapabilities{},
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true}, // It would send a call again by itself.
	})
	session, err := client.Connect(ctx, &sdk.StreamableClientTransport{
		Endpoint:             t.origin(), // The SDK's errors quote this, and the rest of the URL may be a secret.
		HTTPClient:           &http.Client{Transport: t, CheckRedirect: neverRedirect},
		DisableStandaloneSSE: true,
		MaxEventSize:         2 * maxResponseBytes, // The transport's limit comes first, and says so.
	}, nil)
	if err != nil {
		return nil, fmt.Errorf("connect: %w", t.explain(err))
	}
	// Listing is part of connecting, as the SDK needs a tool's schema to set a call's headers.
	tools, err := list(ctx, session)
	if err != nil {
		go session.Close()
		return nil, fmt.Errorf("list tools: %w", t.explain(err))
	}
	t.handshake.Store(nil)
	return &connection{ClientSession: session, tools: tools, transport: t}, nil
}

func (c *Client) newTransport(ctx context.Context) (*transport, error) {
	address, err := c.server.URL.Expand(ctx, c.vault)
	errs := []error{err}
	headers := http.Header{}
	for name, template := range c.server.Headers {
		value, err := template.Expand(ctx, c.vault)
		errs = append(errs, err)
		headers.Set(name, value)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return newTransport(c.base, address, headers)
}

func list(ctx context.Context, session *sdk.ClientSession) ([]Tool, error) {
	var tools []Tool
	cursor := ""
	for range maxPages {
		page, err := session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		for _, t := range page.Tools {
			schema, err := json.Marshal(t.InputSchema)
			if err != nil {
				return nil, err
			}
			readOnly := t.Annotations != nil && t.Annotations.ReadOnlyHint
			tools = append(tools, Tool{Name: t.Name, Description: t.Description, Schema: schema, ReadOnly: readOnly})
		}
		if len(tools) > maxTools {
			return nil, fmt.Errorf("the server has over %d tools", maxTools)
		}
		cursor = page.NextCursor
		if cursor == "" {
			return tools, nil
		}
	}
	return nil, fmt.Errorf("the list has over %d pages", maxPages)
}
