package world

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/heartbeat"
	"github.com/baton-agent/baton/pkg/ingress"
	"github.com/baton-agent/baton/pkg/internal/testing/memstore"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

// Origin is ingress's URL.
const Origin = "http://ingress.test"

// visibility is the most that the queue in memory can do. The template's is a minute longer.
const visibility = 15 * time.Minute

// poll is the queue's event source.
func (w *World) poll() {
	slots := make(chan struct{}, w.opts.Workers)
	for {
		select {
		case slots <- struct{}{}:
		case <-w.life.Done():
			return
		}
		m, err := w.Queue.Receive(w.life, visibility)
		if err != nil {
			return
		}
		Sleep(w.life, time.Microsecond) // So that no worker starts at the very moment that another starts or ends.
		w.Go(func(context.Context) {
			defer func() { <-slots }()
			if w.work(m) {
				w.Queue.Delete(m.Receipt)
			}
		})
	}
}

// work invokes a worker, and reports whether the message is to be deleted.
func (w *World) work(m memstore.Received) bool {
	var resp events.SQSEventResponse
	var err error
	lived := invoke(w, Worker, w.opts.Timeout, (*Process).bootWorker, func(c ctx, h lambda.Handler) {
		payload, _ := json.Marshal(events.SQSEvent{Records: []events.SQSMessage{{
			MessageId: m.ID, ReceiptHandle: m.Receipt, Body: m.Body,
			Attributes: map[string]string{"ApproximateReceiveCount": strconv.Itoa(m.Count)},
		}}}) // Strings always encode.
		if payload, err = h.Invoke(c, payload); err == nil {
			err = json.Unmarshal(payload, &resp)
		}
	})
	if err != nil {
		w.t.Errorf("a worker's error would slow the whole queue: %v", err)
	}
	return lived && len(resp.BatchItemFailures) == 0
}

// schedule runs the heartbeat each minute. It skips one that would find nothing, which makes long waits cheap.
func (w *World) schedule() {
	for Sleep(w.life, time.Minute) {
		w.mu.Lock()
		scheduled := len(w.opts.Config.Schedules) > 0 && time.Since(w.deployedAt) < 10*time.Minute
		w.mu.Unlock()
		if scheduled || w.due(wake.Horizon) {
			w.Go(func(context.Context) { _ = w.Beat() }) // The next one makes up for a failure.
		}
	}
}

// Beat runs the heartbeat once.
func (w *World) Beat() (err error) {
	boot := func(p *Process) (func(ctx) error, error) { return heartbeat.New(p.platform), nil }
	if !invoke(w, Heartbeat, 50*time.Second, boot, func(c ctx, beat func(ctx) error) { err = beat(c) }) {
		return errKilled
	}
	return err
}

// Invoke hands ingress a function URL request. A process that dies gives 502.
func (w *World) Invoke(req events.LambdaFunctionURLRequest) (resp events.LambdaFunctionURLResponse) {
	type handler = func(ctx, events.LambdaFunctionURLRequest) (events.LambdaFunctionURLResponse, error)
	boot := func(p *Process) (handler, error) { return ingress.New(p.platform) }
	var err error
	lived := invoke(w, Ingress, 10*time.Second, boot, func(c ctx, h handler) { resp, err = h(c, req) })
	if !lived || err != nil {
		return events.LambdaFunctionURLResponse{StatusCode: http.StatusBadGateway}
	}
	return resp
}

// URLRequest converts a request as a function URL does. JSON arrives as it is, and anything else in base64.
func URLRequest(r *http.Request) events.LambdaFunctionURLRequest {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body) // It is in memory.
	}
	req := events.LambdaFunctionURLRequest{
		RawPath: r.URL.EscapedPath(), RawQueryString: r.URL.RawQuery, Body: string(body), Headers: map[string]string{},
	}
	req.RequestContext.HTTP.Method, req.RequestContext.DomainName = r.Method, r.URL.Host
	for name, values := range r.Header {
		req.Headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	if r.Header.Get("Content-Type") != "application/json" {
		req.Body, req.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
	}
	return req
}

// Client reaches ingress, at [Origin].
func (w *World) Client() *http.Client {
	return &http.Client{Transport: Transport(func(r *http.Request) (*http.Response, error) {
		answer := make(chan events.LambdaFunctionURLResponse, 1)
		req := URLRequest(r)
		w.Go(func(c ctx) {
			Sleep(c, w.lag(hash(req.RawPath, req.RawQueryString, req.Body))) // Or two requests would race for an instance.
			answer <- w.Invoke(req)
		})
		select {
		case resp := <-answer:
			header := http.Header{"Set-Cookie": resp.Cookies}
			for name, value := range resp.Headers {
				header.Set(name, value)
			}
			return &http.Response{
				StatusCode: resp.StatusCode, Header: header, Body: io.NopCloser(strings.NewReader(resp.Body)), Request: r,
			}, nil
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	})}
}

// Deliver has Slack send events to ingress, with its retries, in the background.
func (w *World) Deliver(events ...batontest.SlackEvent) {
	w.Go(func(c ctx) { _ = w.Slack.Deliver(c, w.Client(), Origin, events...) }) // Slack tells nobody when it gives up.
}
