package emulator

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	targetHeader = "X-Amz-Target"
	dynamoDB     = "DynamoDB_20120810."
	queues       = "AmazonSQS."
)

// request is a whole HTTP request to kumo. The journal stores it as JSON.
type request struct {
	Method string      `json:"method"`
	URI    string      `json:"uri"`
	Header http.Header `json:"header,omitempty"`
	Body   []byte      `json:"body,omitempty"`
}

// jsonRequest is a call of DynamoDB or SQS.
func jsonRequest(target string, input any) request {
	body, _ := json.Marshal(input) // Every input is made of strings, numbers and JSON that was decoded before.
	header := http.Header{"Content-Type": {"application/x-amz-json-1.0"}, targetHeader: {target}}
	return request{Method: http.MethodPost, URI: "/", Header: header, Body: body}
}

// target is the service and the operation. A request to S3 has none.
func (r request) target() string { return r.Header.Get(targetHeader) }

func (r request) onlyReads() bool {
	_, operation, _ := strings.Cut(r.target(), ".")
	for _, verb := range []string{"Get", "BatchGet", "TransactGet", "Query", "Scan", "List", "Describe"} {
		if strings.HasPrefix(operation, verb) {
			return true
		}
	}
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

type response struct {
	status int
	header http.Header
	body   []byte
}

func (r response) ok() bool { return r.status/100 == 2 }

// backend is kumo's own server.
type backend struct {
	url       string
	transport *http.Transport
}

func (b backend) send(ctx context.Context, r request) (response, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, b.url+r.URI, bytes.NewReader(r.Body))
	if err != nil {
		return response{}, err
	}
	if r.Header != nil {
		req.Header = r.Header
	}
	resp, err := b.transport.RoundTrip(req)
	if err != nil {
		return response{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header, body}, err
}

// sendOK sends a request that must succeed.
func (b backend) sendOK(ctx context.Context, r request) (response, error) {
	resp, err := b.send(ctx, r)
	if err == nil && !resp.ok() {
		err = fmt.Errorf("the emulator answered %d: %.200s", resp.status, resp.body)
	}
	return resp, err
}

// call runs an operation of DynamoDB or SQS.
func (b backend) call(ctx context.Context, target string, input, output any) error {
	resp, err := b.sendOK(ctx, jsonRequest(target, input))
	if err != nil {
		return err
	}
	return json.Unmarshal(resp.body, output)
}
