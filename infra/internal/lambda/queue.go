package lambda

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const (
	// pollInterval stands in for a long poll, which kumo does not end when a delay or a visibility timeout does.
	pollInterval = 50 * time.Millisecond
	// errorInterval is the pause after the queue could not be read.
	errorInterval = time.Second
	// callLimit bounds one call to the queue.
	callLimit = 10 * time.Second
	// maxReceive is the most messages that SQS gives at once.
	maxReceive = 10
)

// EventSource feeds a queue to a function as Lambda does with a batch size of 1 and ReportBatchItemFailures.
// A message is deleted once it is handled. After any failure it returns when its visibility timeout ends.
type EventSource struct {
	Client   *sqs.Client
	QueueURL string
	Function *Function
	// Failed is told of each error of the queue or the function.
	Failed func(error)
}

// Run polls until the context ends. It never holds more messages than the function has instances.
func (s EventSource) Run(ctx context.Context) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	held := make(chan struct{}, s.Function.spec.Instances)
	for ctx.Err() == nil {
		messages, err := s.receive(ctx, cap(held)-len(held))
		for _, message := range messages {
			held <- struct{}{}
			handlers.Go(func() {
				defer func() { <-held }()
				s.report(ctx, s.handle(ctx, message))
			})
		}
		switch {
		case err != nil:
			s.report(ctx, err)
			pause(ctx, errorInterval)
		case len(messages) == 0:
			pause(ctx, pollInterval)
		}
	}
}

// Drain handles messages one at a time until none is visible, and returns how many there were.
func (s EventSource) Drain(ctx context.Context) (int, error) {
	for n := 0; ; n++ {
		messages, err := s.receive(ctx, 1)
		if err != nil || len(messages) == 0 {
			return n, err
		}
		if err := s.handle(ctx, messages[0]); err != nil {
			return n, err
		}
	}
}

func (s EventSource) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.Failed(err)
	}
}

func (s EventSource) receive(ctx context.Context, free int) ([]types.Message, error) {
	if free == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	out, err := s.Client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl:                    &s.QueueURL,
		MaxNumberOfMessages:         int32(min(free, maxReceive)),
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
	})
	if err != nil {
		return nil, fmt.Errorf("read the queue: %w", err)
	}
	return out.Messages, nil
}

func (s EventSource) handle(ctx context.Context, message types.Message) error {
	event, err := json.Marshal(events.SQSEvent{Records: []events.SQSMessage{{
		MessageId:     aws.ToString(message.MessageId),
		ReceiptHandle: aws.ToString(message.ReceiptHandle),
		Body:          aws.ToString(message.Body),
		Md5OfBody:     aws.ToString(message.MD5OfBody),
		Attributes:    message.Attributes,
		EventSource:   "aws:sqs",
		AWSRegion:     s.Client.Options().Region,
	}}})
	if err != nil {
		return err
	}
	raw, err := s.Function.Invoke(ctx, event)
	if err != nil {
		return err
	}
	var response events.SQSEventResponse
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &response); err != nil {
			return fmt.Errorf("%w: its answer is not a batch response: %w", ErrHandler, err)
		}
	}
	if len(response.BatchItemFailures) > 0 { // An unknown id fails the whole batch, so any id will do.
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	deletion := &sqs.DeleteMessageInput{QueueUrl: &s.QueueURL, ReceiptHandle: message.ReceiptHandle}
	if _, err := s.Client.DeleteMessage(ctx, deletion); err != nil {
		return fmt.Errorf("delete a handled message: %w", err)
	}
	return nil
}
