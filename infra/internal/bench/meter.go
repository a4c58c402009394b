package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/baton-agent/baton/infra/internal/emulator"
)

// usage is what some requests add up to.
type usage struct {
	// requests leaves out those that are paid by the second, which timed counts.
	requests, timed int
	// writes and reads are requests to the table or the bucket, and queued those to the queue.
	writes, reads, queued   int
	writeUnits, readUnits   int
	bytesWritten, bytesRead int
}

// request is one request to AWS.
type request struct {
	op   string
	body []byte
	// checkpoint is set if the request appends one to a log.
	checkpoint bool
	usage
}

func total(requests []request) (u usage) {
	for _, r := range requests {
		u = usage{
			u.requests + r.requests, u.timed + r.timed, u.writes + r.writes, u.reads + r.reads, u.queued + r.queued,
			u.writeUnits + r.writeUnits, u.readUnits + r.readUnits,
			u.bytesWritten + r.bytesWritten, u.bytesRead + r.bytesRead,
		}
	}
	return u
}

// meter is a proxy for the emulator that works out what AWS would bill. It lets one request through at a time,
// so that it can read an item before and after a write.
type meter struct {
	emulator, table string
	client          *http.Client
	indexes         []index

	mu       sync.Mutex
	requests []request
	// last is when the latest request came. polled is when the request before the latest poll of a head came.
	last, polled time.Time
}

func newMeter(ctx context.Context, endpoint, table string) (*meter, error) {
	out, err := dynamodb.NewFromConfig(emulator.Config(endpoint)).DescribeTable(ctx,
		&dynamodb.DescribeTableInput{TableName: &table})
	if err != nil {
		return nil, err
	}
	m := &meter{emulator: endpoint, table: table, client: &http.Client{Transport: &http.Transport{}}}
	for _, x := range out.Table.GlobalSecondaryIndexes {
		m.indexes = append(m.indexes, index{
			[]string{*x.KeySchema[0].AttributeName, *x.KeySchema[1].AttributeName}, x.Projection.NonKeyAttributes,
		})
	}
	return m, nil
}

// take returns the requests since the last take.
func (m *meter) take() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests := m.requests
	m.requests = nil
	return requests
}

func (m *meter) count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.requests)
}

// input is what the meter needs of any request to DynamoDB.
type input struct {
	Key, Item        item
	UpdateExpression string
	RequestItems     map[string][]struct{ PutRequest, DeleteRequest input }
}

// written returns the keys of the items that a request writes.
func (in input) written() (keys []item) {
	for _, key := range []item{in.Key, in.Item.only("pk", "sk")} {
		if len(key) > 0 {
			keys = append(keys, key)
		}
	}
	for _, writes := range in.RequestItems {
		for _, w := range writes {
			keys = slices.Concat(keys, w.PutRequest.written(), w.DeleteRequest.written())
		}
	}
	return keys
}

func (m *meter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The caller has gone.
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx := context.WithoutCancel(r.Context())
	forward := func() ([]byte, error) { return m.forward(ctx, w, r, body) }
	service, op, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	made := request{op: op, body: body, usage: usage{requests: 1}}
	var answer []byte
	switch {
	case service == "AmazonSQS":
		made.queued = 1
		answer, err = forward()
	case service != "":
		answer, err = m.tableRequest(ctx, &made, forward)
	case r.Method == http.MethodGet:
		answer, err = forward()
		made.op = "S3 GET"
		made.reads = 1
		made.bytesRead = len(answer)
	default:
		made.op = "S3 " + r.Method
		made.writes = 1
		made.bytesWritten = len(body)
		answer, err = forward()
	}
	if err != nil {
		panic(fmt.Sprintf("meter: %s: %v", made.op, err)) // The server logs it, and the caller's request fails.
	}
	m.requests = append(m.requests, made)
	m.last = time.Now()
	_, _ = w.Write(answer)
}

func (m *meter) tableRequest(ctx context.Context, made *request, forward func() ([]byte, error)) ([]byte, error) {
	var in input
	if err := json.Unmarshal(made.body, &in); err != nil {
		return nil, err
	}
	if made.op == "GetItem" || made.op == "Query" {
		return m.read(in, made, forward)
	}
	if strings.Contains(in.UpdateExpression, "#epoch") { // A worker starts to poll when it takes the lease.
		m.polled = time.Now()
	}
	before, err := m.items(ctx, in.written())
	if err != nil {
		return nil, err
	}
	answer, err := forward()
	if err != nil {
		return nil, err
	}
	after, err := m.items(ctx, in.written())
	for i := range after {
		made.writeUnits += writeUnits(before[i], after[i], m.indexes)
		made.bytesWritten += after[i].size()
	}
	made.writes = 1
	made.checkpoint = strings.HasPrefix(in.Item.text("sk"), "log#") && in.Item.number("checkpoint") == 1
	return answer, err
}

func (m *meter) read(in input, made *request, forward func() ([]byte, error)) ([]byte, error) {
	answer, err := forward()
	if err != nil {
		return nil, err
	}
	var out struct {
		Item  item
		Items []item
	}
	err = json.Unmarshal(answer, &out)
	for _, it := range append(out.Items, out.Item) {
		made.bytesRead += it.size()
	}
	made.reads = 1
	made.readUnits = readUnits(made.bytesRead)
	if m.byTheSecond(in.Key) {
		made.usage = usage{timed: 1}
	}
	return answer, err
}

// byTheSecond recognises a read of the pause switch, and a poll for a stop that comes because a second has passed.
// The second is counted from the request before the previous poll, so that a slow machine cannot raise a count.
func (m *meter) byTheSecond(key item) bool {
	if key.text("sk") != "head" {
		return key.text("sk") == "settings"
	}
	previous := m.polled
	m.polled = m.last
	return m.leased() && time.Since(previous) >= time.Second
}

// leased tells a worker's read of a head from that of ingress, which comes before any lease is taken.
func (m *meter) leased() bool {
	return slices.ContainsFunc(m.requests, func(r request) bool { return r.op == "ChangeMessageVisibility" })
}

func (m *meter) items(ctx context.Context, keys []item) ([]item, error) {
	items := make([]item, len(keys))
	for i, key := range keys {
		var out struct{ Item item }
		if err := m.call(ctx, "GetItem", map[string]any{"TableName": m.table, "Key": key}, &out); err != nil {
			return nil, err
		}
		items[i] = out.Item
	}
	return items, nil
}

// call makes a request to DynamoDB that is not counted.
func (m *meter) call(ctx context.Context, op string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	header := http.Header{"X-Amz-Target": {"DynamoDB_20120810." + op}, "Content-Type": {"application/x-amz-json-1.0"}}
	status, _, answer, err := m.send(ctx, http.MethodPost, "/", header, body)
	if err != nil {
		return err
	}
	if status != http.StatusOK {
		return fmt.Errorf("%s: %s", op, answer)
	}
	return json.Unmarshal(answer, out)
}

func (m *meter) forward(ctx context.Context, w http.ResponseWriter, r *http.Request, body []byte) ([]byte, error) {
	status, header, answer, err := m.send(ctx, r.Method, r.URL.RequestURI(), r.Header, body)
	if err == nil {
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
	}
	return answer, err
}

func (m *meter) send(
	ctx context.Context, method, path string, header http.Header, body []byte,
) (int, http.Header, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, m.emulator+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, nil, err
	}
	req.Header = header
	resp, err := m.client.Do(req)
	if err != nil {
		return 0, nil, nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	return resp.StatusCode, resp.Header, answer, err
}
