package state_test

import (
	"context"
	"crypto/rand"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/sivchari/kumo"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/internal/testing/memstore"
	"github.com/baton-agent/baton/pkg/internal/testing/moto"
	"github.com/baton-agent/baton/pkg/internal/wake"
)

// fixture is a fresh store and queue.
type fixture struct {
	*testing.T
	state.Store
	ctx   context.Context
	queue wake.Queue
	// receive waits for a message.
	receive func() (body, receipt string)
}

// cases is the one suite that every implementation passes.
var cases = map[string]func(fixture){
	"lease": checkLease, "release": checkRelease, "back off": checkBackOff, "one winner": checkOneWinner, "due": checkDue,
	"mail": checkMail, "log": checkLog, "large log": checkLargeLog, "erase": checkErase, "settings": checkSettings,
	"rows": checkRows, "recent": checkRecent, "queue": checkQueue, "delay": checkDelay, "repeated tally": checkRepeatedTally,
}

func check(t *testing.T, open func(*testing.T) fixture) {
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := open(t)
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			f.T, f.ctx = t, ctx
			run(f)
		})
	}
}

func TestConformanceInMemory(t *testing.T) {
	check(t, func(t *testing.T) fixture {
		queue := memstore.NewQueue()
		return fixture{Store: memstore.NewStore(), queue: queue, receive: func() (string, string) {
			m, _ := queue.Receive(t.Context(), time.Minute)
			return m.Body, m.Receipt
		}}
	})
}

func TestConformanceOnKumo(t *testing.T) {
	server := kumo.NewServer()
	t.Cleanup(server.Close)
	check(t, onAWS(moto.Config(server.URL)))
}

func onAWS(cfg aws.Config) func(*testing.T) fixture {
	return func(t *testing.T) fixture {
		r, err := batontest.Provision(t.Context(), cfg, "t"+strings.ToLower(rand.Text()))
		if err != nil {
			t.Fatal(err)
		}
		client := sqs.NewFromConfig(cfg)
		return fixture{Store: state.NewAWS(cfg, r.Table, r.Bucket), queue: wake.NewSQS(cfg, r.QueueURL), receive: func() (string, string) {
			for range 60 {
				input := &sqs.ReceiveMessageInput{QueueUrl: &r.QueueURL, WaitTimeSeconds: 1, MaxNumberOfMessages: 1}
				out, err := client.ReceiveMessage(t.Context(), input)
				if err != nil {
					t.Fatal(err)
				}
				if len(out.Messages) > 0 {
					return *out.Messages[0].Body, *out.Messages[0].ReceiptHandle
				}
			}
			t.Fatal("no message came")
			return "", ""
		}}
	}
}

func (f fixture) is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got the error %v, want %v", err, want)
	}
}

func (f fixture) ok(err error) {
	f.Helper()
	f.is(err, nil)
}

func (f fixture) same(got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("got %+v\nwant %+v", got, want)
	}
}

// got unwraps a result that must not be an error.
func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
